//! Toolchains that are laid out differently, or lack something.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};
use tempfile::TempDir;

use crate::project::{Outcome, Project};

/// A toolchain that compiles as the real one does, but names a sysroot of its own. Its LLVM is
/// outside that sysroot, as a distribution's is.
struct Toolchain(TempDir);

const LLVM: &str = "system libraries/libLLVM.so.0";

fn real(what: &str) -> PathBuf {
    let output = Command::new("rustc").args(["--print", what]).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    text.trim_end().into()
}

/// The real LLVM, with one function renamed.
fn llvm_without(function: &str) -> Vec<u8> {
    let files = real("sysroot").join("lib").read_dir().unwrap().flatten();
    let mut files = files.filter(|it| it.file_name().to_string_lossy().starts_with("libLLVM.so"));
    let mut bytes = fs::read(files.next().unwrap().path()).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let names = file.section_by_name(".dynstr").unwrap();
    let (start, _) = names.file_range().unwrap();
    let wanted = format!("\0{function}\0");
    let mut places = names.data().unwrap().windows(wanted.len());
    let at = places.position(|it| it == wanted.as_bytes()).unwrap();
    bytes[start as usize + at + 1] = b'_';
    bytes
}

impl Toolchain {
    /// Its LLVM is made of the C code `llvm`. With `None`, its rustc loads none.
    fn new(llvm: Option<&str>) -> Self {
        let this = Self(TempDir::new().unwrap());
        let library = this.path(LLVM);
        let libraries = library.parent().unwrap();
        for folder in [libraries, &this.path("bin"), &this.path("lib")] {
            fs::create_dir(folder).unwrap();
        }
        let sysroot = real("sysroot");
        symlink(sysroot.join("lib/rustlib"), this.path("lib/rustlib")).unwrap();

        let mut flags = Vec::new();
        if let Some(code) = llvm {
            let shared = ["-shared", "-fPIC", "-Wl,-soname,libLLVM.so.0"];
            this.compile(code, LLVM, &shared.map(String::from));
            flags.push(format!("-Wl,--no-as-needed,-rpath,{}", libraries.display()));
            flags.push(library.display().to_string());
        }
        this.compile("int main(void) { return 0; }", "bin/rustc", &flags);

        // cargo's own questions go to the real rustc, so that it rebuilds nothing but the program.
        let script = format!(
            "#!/bin/sh\n[ \"$1\" = --print=sysroot ] || exec '{}/bin/rustc' \"$@\"\necho '{}'\necho {}\n",
            sysroot.display(),
            this.0.path().display(),
            real("host-tuple").display()
        );
        fs::write(this.path("rustc"), script).unwrap();
        fs::set_permissions(this.path("rustc"), Permissions::from_mode(0o755)).unwrap();
        this
    }

    fn with_llvm(bytes: &[u8]) -> Self {
        let this = Self::new(Some(""));
        fs::write(this.path(LLVM), bytes).unwrap();
        this
    }

    fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(file)
    }

    fn compile(&self, code: &str, output: &str, flags: &[String]) {
        fs::write(self.path("source.c"), code).unwrap();
        let mut cc = Command::new("cc");
        cc.current_dir(&self.0).args(["source.c", "-o", output]);
        assert!(cc.args(flags).status().unwrap().success());
    }

    fn run(&self, project: &Project, targets: &str) -> Outcome {
        project.cargo(&format!(
            "RUSTC={} TERCET_DEVICE=cpu tercet run --offload-targets={targets}",
            self.path("rustc").display()
        ))
    }

    /// The start of the message about its file `part`.
    fn blames(&self, part: impl AsRef<Path>) -> String {
        format!("error: cannot use `{}`:", self.path(part).display())
    }
}

#[test]
fn an_llvm_of_another_version_is_refused_with_the_cure() {
    let project = Project::new();
    let version = |major| format!("void LLVMGetVersion(unsigned *major) {{ *major = {major}; }}");
    for (code, found, cure) in [
        (
            String::new(),
            "older than LLVM 16",
            "use Rust 1.90 or later",
        ),
        (version(19), "LLVM 19", "use Rust 1.90 or later"),
        (version(23), "LLVM 23", "install a newer cargo-tercet"),
    ] {
        let toolchain = Toolchain::new(Some(&code));
        toolchain.run(&project, "x86-64").failed_with(&format!(
            "{} it is {found}, and this cargo-tercet serves LLVM 20 to 22; {cure}",
            toolchain.blames(LLVM)
        ));
    }
}

#[test]
fn a_rustc_with_no_shared_llvm_is_refused() {
    let (project, toolchain) = (Project::new(), Toolchain::new(None));
    let message = toolchain.blames("bin/rustc") + " it loads no shared LLVM";
    toolchain.run(&project, "x86-64").failed_with(&message);
}

#[test]
fn a_missing_function_is_named() {
    let project = Project::new();
    let toolchain = Toolchain::with_llvm(&llvm_without("LLVMRunPasses"));
    let message = toolchain.blames(LLVM) + " it lacks the function `LLVMRunPasses`";
    toolchain.run(&project, "x86-64").failed_with(&message);
}

#[test]
fn a_missing_back_end_stops_only_its_targets_and_a_missing_linker_all() {
    let project = Project::new();
    let toolchain = Toolchain::with_llvm(&llvm_without("LLVMInitializeAMDGPUTarget"));
    let outcome = toolchain.run(&project, "x86-64,nvptx64").succeeded();
    assert!(outcome.stdout.starts_with("cpu ["), "{outcome:?}");
    let message = toolchain.blames(LLVM) + " it was built with no back end for `amdgcn-amd-amdhsa`";
    toolchain.run(&project, "gfx942").failed_with(&message);

    let own = Path::new("lib/rustlib").join(real("host-tuple"));
    fs::remove_file(toolchain.path("lib/rustlib")).unwrap();
    fs::create_dir_all(toolchain.path(&own)).unwrap();
    symlink(real("target-libdir"), toolchain.path(own.join("lib"))).unwrap();
    let message = toolchain.blames(own.join("bin/rust-lld")) + " this toolchain lacks the linker";
    toolchain.run(&project, "x86-64").failed_with(&message);
}

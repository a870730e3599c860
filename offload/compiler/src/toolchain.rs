//! The parts of the Rust toolchain that the compiler borrows.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, llvm};

/// A Rust toolchain whose LLVM is open.
#[derive(Clone, Debug)]
pub struct Toolchain {
    sysroot: PathBuf,
    /// The triple that rustc itself runs on.
    host: String,
    llvm: PathBuf,
}

impl Toolchain {
    /// Opens the toolchain that the command `rustc` belongs to.
    pub fn of(rustc: &Path) -> Result<Self, Error> {
        let printed = run(Command::new(rustc).args(["--print=sysroot", "--print=host-tuple"]))?;
        let mut lines = printed.lines();
        let sysroot = PathBuf::from(lines.next().unwrap_or_default());
        let host = lines.next().unwrap_or_default().to_owned();
        let llvm = find_llvm(&sysroot.join("lib"))?;
        llvm::load(&llvm)?;
        Ok(Self {
            sysroot,
            host,
            llvm,
        })
    }

    /// A string that changes when the toolchain's LLVM does.
    pub(crate) fn identity(&self) -> String {
        self.llvm.display().to_string()
    }

    /// The standard library's archives for `triple`.
    pub(crate) fn libraries(&self, triple: &str) -> Result<Vec<PathBuf>, Error> {
        let mut files = files_in(&self.rustlib(triple).join("lib"))?;
        files.retain(|file| file.extension() == Some(OsStr::new("rlib")));
        Ok(files)
    }

    /// Runs the toolchain's lld as an ELF linker, and returns the file that it makes of `objects`.
    pub(crate) fn link(&self, flags: &[&str], objects: &[&[u8]]) -> Result<Vec<u8>, Error> {
        let folder = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
        let mut lld = Command::new(self.rustlib(&self.host).join("bin/rust-lld"));
        lld.current_dir(&folder)
            .args(["-flavor", "gnu", "--threads=1", "-o", "out"])
            .args(flags);
        for (index, object) in objects.iter().enumerate() {
            let name = format!("{index}.o");
            let path = folder.path().join(&name);
            fs::write(&path, object).map_err(Error::io(&path))?;
            lld.arg(name);
        }
        run(&mut lld)?;
        let out = folder.path().join("out");
        fs::read(&out).map_err(Error::io(&out))
    }

    fn rustlib(&self, triple: &str) -> PathBuf {
        self.sysroot.join("lib/rustlib").join(triple)
    }
}

/// The toolchain also ships a linker script of nearly the same name, so take the largest file.
fn find_llvm(folder: &Path) -> Result<PathBuf, Error> {
    let is_llvm = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("libLLVM") && name.contains(".so")
    };
    let candidates = files_in(folder)?.into_iter().filter(is_llvm);
    let largest = candidates.max_by_key(|file| fs::metadata(file).map_or(0, |it| it.len()));
    largest.ok_or_else(|| Error::Toolchain {
        path: folder.to_owned(),
        reason: "it holds no libLLVM; Tercet needs a Linux toolchain from rustup".to_owned(),
    })
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).map_err(Error::io(folder))?;
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    Ok(files)
}

fn run(command: &mut Command) -> Result<String, Error> {
    let path = PathBuf::from(command.get_program());
    let reason = match command.output() {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(output) => format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        ),
        Err(error) => error.to_string(),
    };
    Err(Error::Toolchain { path, reason })
}

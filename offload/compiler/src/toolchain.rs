//! The parts of the Rust toolchain that the compiler borrows.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tercet_triple::{Target, Triple};

use crate::{Error, llvm};

/// A Rust toolchain whose LLVM is open.
#[derive(Clone, Debug)]
pub struct Toolchain {
    sysroot: PathBuf,
    /// The triple that rustc itself runs on.
    host: String,
    identity: String,
}

impl Toolchain {
    /// Opens the toolchain that the command `rustc` belongs to.
    pub fn of(rustc: &Path) -> Result<Self, Error> {
        let printed = run(Command::new(rustc).args(["--print=sysroot", "--print=host-tuple"]))?;
        let mut lines = printed.lines();
        let sysroot = PathBuf::from(lines.next().unwrap_or_default());
        let host = lines.next().unwrap_or_default().to_owned();
        let llvm = find_llvm(&sysroot.join("bin/rustc"))?;
        llvm::load(&llvm)?;
        // A distribution updates its library in place.
        let file = fs::metadata(&llvm).map_err(Error::io(&llvm))?;
        let identity = format!("{llvm:?} {} {:?}", file.len(), file.modified().ok());
        Ok(Self {
            sysroot,
            host,
            identity,
        })
    }

    /// Finds what it lacks to build a program for `host`, with kernels for `targets`.
    pub fn check(&self, host: &Triple, targets: &[Target]) -> Result<(), Error> {
        self.linker()?;
        let path = self.rustlib(&host.to_string()).join("lib");
        if !path.is_dir() {
            let reason = format!("there is no standard library; run `rustup target add {host}`");
            return Err(Error::Toolchain { path, reason });
        }
        (targets.iter()).try_for_each(|it| llvm::Machine::new(&it.info()).map(drop))
    }

    /// A string that changes when the toolchain's LLVM does.
    pub(crate) fn identity(&self) -> &str {
        &self.identity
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
        let mut lld = Command::new(self.linker()?);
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

    fn linker(&self) -> Result<PathBuf, Error> {
        let path = self.rustlib(&self.host).join("bin/rust-lld");
        if path.exists() {
            return Ok(path);
        }
        let reason =
            "this toolchain lacks the linker that kernels need; use one from rustup".into();
        Err(Error::Toolchain { path, reason })
    }

    fn rustlib(&self, triple: &str) -> PathBuf {
        self.sysroot.join("lib/rustlib").join(triple)
    }
}

/// The LLVM that the executable `rustc` runs with. As `ldd` does, this asks the dynamic loader: a
/// distribution keeps the library outside the sysroot, among those of other versions.
fn find_llvm(rustc: &Path) -> Result<PathBuf, Error> {
    let listing = run(Command::new(rustc).env("LD_TRACE_LOADED_OBJECTS", "1"))?;
    let found = listing.lines().find_map(|line| {
        let (_, place) = line.trim().strip_prefix("libLLVM")?.split_once(" => ")?;
        Some(place.rsplit_once(" (0x")?.0)
    });
    let found = Path::new(found.ok_or_else(|| {
        Error::Toolchain {
            path: rustc.to_owned(),
            reason: "it loads no shared LLVM to compile kernels with; use a toolchain from rustup"
                .to_owned(),
        }
    })?);
    fs::canonicalize(found).map_err(Error::io(found))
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

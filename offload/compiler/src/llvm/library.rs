//! Opening the Rust toolchain's LLVM at run time.
//!
//! Linking one toolchain's library by name would break at the next `rustup update`. So this crate
//! defines each C API function that it uses as a jump through a table, and fills the table here.

use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use inkwell::targets::{InitializationConfig, Target};

use super::{symbols, sys, version};
use crate::{Error, crash};

/// The file that the process took its LLVM from.
static PATH: OnceLock<PathBuf> = OnceLock::new();

/// Opens the library at `path`. A process has one LLVM: later calls repeat the first one's result.
pub(crate) fn load(path: &Path) -> Result<(), Error> {
    static LOADED: OnceLock<Result<(), String>> = OnceLock::new();
    let path = PATH.get_or_init(|| path.to_owned());
    LOADED.get_or_init(|| open(path)).clone().map_err(unusable)
}

/// The error for a library that cannot do what is asked of it.
pub(super) fn unusable(reason: String) -> Error {
    let path = PATH.get().cloned().unwrap_or_default();
    Error::Toolchain { path, reason }
}

fn open(path: &Path) -> Result<(), String> {
    // SAFETY: this is the library that rustc itself loads, and its initialisers need nothing of us.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| error.to_string())?;
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: only the address is taken. It is called with the signature that llvm-sys declares.
    let find = |name: &str| unsafe { library.get::<*mut ()>(name.as_bytes()) }.ok();
    for (name, slot) in symbols::TABLE {
        if let Some(address) = find(name) {
            slot.store(*address, Ordering::Release);
        }
    }
    check_version(find("LLVMGetVersion").map(|_| version::major()))?;
    llvm!(sys::error_handling::LLVMInstallFatalErrorHandler(Some(
        exit_on_fatal_error
    )));

    // A back end that was left out matters only to the targets that need it.
    let config = InitializationConfig {
        disassembler: false,
        ..Default::default()
    };
    for (name, initialize) in [
        ("AArch64", Target::initialize_aarch64 as fn(_)),
        ("AMDGPU", Target::initialize_amd_gpu),
        ("NVPTX", Target::initialize_nvptx),
        ("X86", Target::initialize_x86),
    ] {
        if find(&format!("LLVMInitialize{name}Target")).is_some() {
            initialize(&config);
        }
    }
    Ok(())
}

/// A library from before LLVM 16 cannot tell its version.
fn check_version(major: Option<u32>) -> Result<(), String> {
    let (oldest, newest) = version::SERVED.into_inner();
    let cure = match major {
        Some(major) if version::SERVED.contains(&major) => return Ok(()),
        Some(major) if major > newest => "install a newer cargo-tercet, or use an older Rust",
        _ => concat!("use Rust ", env!("CARGO_PKG_RUST_VERSION"), " or later"),
    };
    let found = major.map_or("older than LLVM 16".to_owned(), |it| format!("LLVM {it}"));
    Err(format!(
        "it is {found}, and this cargo-tercet serves LLVM {oldest} to {newest}; {cure}"
    ))
}

/// LLVM cannot go on after such an error, so the most that we can do is to say whose fault it is.
extern "C" fn exit_on_fatal_error(reason: *const c_char) {
    crash::exit_with(&llvm!(CStr::from_ptr(reason)).to_string_lossy())
}

/// Runs in place of a function that the library lacks, which has no way to return an error. Every
/// version lacks some that are in the table and never called, so `load` cannot demand them all.
pub(super) fn missing(function: &str) -> ! {
    crash::exit_after(&unusable(format!(
        "it lacks the function `{function}`; use a toolchain from rustup"
    )))
}

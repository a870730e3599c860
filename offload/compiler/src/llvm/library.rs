//! Opening the Rust toolchain's LLVM at run time.
//!
//! Linking one toolchain's library by name would break at the next `rustup update`. So this crate
//! defines each C API function that it uses as a jump through a table, and fills the table here.

use std::ffi::{CStr, c_char};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use inkwell::targets::{InitializationConfig, Target};

use super::{symbols, sys};
use crate::Error;

/// The major versions whose C API and IR this crate knows.
const VERSIONS: RangeInclusive<u32> = 20..=22;

/// Opens the library at `path`. A process has one LLVM: later calls repeat the first one's result.
pub(crate) fn load(path: &Path) -> Result<(), Error> {
    static LOADED: OnceLock<Result<(), (PathBuf, String)>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| open(path).map_err(|reason| (path.to_owned(), reason)));
    loaded
        .clone()
        .map_err(|(path, reason)| Error::Toolchain { path, reason })
}

/// The loaded library's major version.
pub(crate) fn version() -> u32 {
    let [mut major, mut minor, mut patch] = [0; 3];
    llvm!(sys::core::LLVMGetVersion(
        &mut major, &mut minor, &mut patch
    ));
    major
}

fn open(path: &Path) -> Result<(), String> {
    // SAFETY: this is the library that rustc itself loads, and its initialisers need nothing of us.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| error.to_string())?;
    for (name, slot) in symbols::TABLE {
        // SAFETY: only the address is taken. It is called with the signature that llvm-sys declares.
        if let Ok(address) = unsafe { library.get::<*mut ()>(name.as_bytes()) } {
            slot.store(*address, Ordering::Release);
        } else if *name == "LLVMGetVersion" {
            return Err("it is older than LLVM 16".to_owned());
        }
    }
    std::mem::forget(library);
    if !VERSIONS.contains(&version()) {
        let (found, oldest, newest) = (version(), VERSIONS.start(), VERSIONS.end());
        return Err(format!(
            "it is LLVM {found}, and this cargo-tercet serves LLVM {oldest} to {newest}"
        ));
    }
    llvm!(sys::error_handling::LLVMInstallFatalErrorHandler(Some(
        exit_on_fatal_error
    )));
    let config = InitializationConfig {
        disassembler: false,
        ..Default::default()
    };
    Target::initialize_x86(&config);
    Target::initialize_aarch64(&config);
    Target::initialize_nvptx(&config);
    Target::initialize_amd_gpu(&config);
    Ok(())
}

/// LLVM cannot go on after such an error, so the most that we can do is to say whose fault it is.
extern "C" fn exit_on_fatal_error(reason: *const c_char) {
    crate::crash::exit_with(&llvm!(CStr::from_ptr(reason)).to_string_lossy())
}

/// Stands in for a function until the library is open, and for good if the library lacks it.
pub(super) extern "C" fn missing() {
    eprintln!("error: this toolchain's LLVM lacks a function that Tercet's kernel compiler needs");
    std::process::exit(1);
}

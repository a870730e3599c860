//! Tercet's kernel compiler: the only crate that knows LLVM.
//!
//! It takes the unoptimised bitcode of a program's crates, all compiled for the host triple, and
//! makes one object file that holds the bundle and the native kernels.
//!
//! 1. `link` gathers what the kernels reach into one `Program`, but for those that are cached.
//! 2. `normalize` turns each kernel into code that belongs to no target, or refuses it.
//! 3. `lower` runs the passes that a target's `TargetInfo` lists, and `targets` emits the image.
//! 4. `package` wraps the images for the host's linker.
//!
//! The modules form layers, each of which imports only from those below it. `layers.rs` lists them.

mod analysis;
mod crash;
mod demangle;
mod diagnostic;
mod driver;
mod error;
mod files;
#[cfg(test)]
mod filetests;
mod kernel;
#[cfg(test)]
mod layers;
mod llvm;
mod passes;
mod pipeline;
mod targets;
#[cfg(test)]
mod testing;
mod toolchain;
mod transform;

pub use diagnostic::{Diagnostic, Location};
pub use driver::build::{Compiled, check, check_library, compile};
pub use driver::host_statics::share_host_statics;
pub use driver::link::{Code, Crate};
pub use driver::listing::{Language, Listing, list};
pub use driver::progress::Progress;
pub use driver::remarks::remarks;
pub use driver::request::Build;
pub use driver::workers::{map as parallel_map, use_jobserver};
pub use error::Error;
pub use toolchain::Toolchain;

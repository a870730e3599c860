//! A back end for any driver that is shaped like CUDA's. The CUDA and HIP back ends each implement
//! [`Driver`], and list their GPUs as [`Device`]s.
//!
//! - **It names no vendor**, and depends on no vendor's bindings.
//! - **A device uses its primary context**, which other libraries in the process share. It is made
//!   current on the calling thread by every call, and kept until the process ends.
//! - **A launch is the kernel and one pooled event.** Its report lives in host memory that the GPU
//!   can reach, so no command clears or fetches it.

mod context;
mod device;
mod driver;
mod error;
mod fence;
mod memory;
mod module;
mod parameters;
mod report;
mod stream;

pub use context::Hardware;
pub use device::Device;
pub use driver::{Address, Driver, Geometry, Handle, OFFSET_ALIGN};
pub use error::{Call, Code, Failure, written};
pub use parameters::Parameters;

//! Tercet's back end for NVIDIA's CUDA driver, which runs PTX.
//!
//! - **Nothing is linked.** The driver's library is opened by [`devices`], and every symbol is
//!   looked up before the first is called.
//! - **Only `driver`, `error` and `listing` name CUDA.** The rest calls through a table of
//!   functions that HIP has too.
//! - **A device uses its primary context**, which other CUDA libraries in the process share. It is
//!   made current on the calling thread by every call, and kept until the process ends.
//! - **A launch is the kernel and one pooled event.** Its report lives in host memory that the GPU
//!   can reach, so no command clears or fetches it.

mod context;
mod device;
mod driver;
mod error;
mod fence;
mod listing;
mod memory;
mod module;
mod report;
mod stream;

use std::sync::{Arc, OnceLock};

use tercet_hal::{Device, Result};

/// The GPUs, in the driver's order. Every call gives the same ones.
///
/// # Errors
/// [`NoDriver`](tercet_hal::Error::NoDriver) if there is no driver, or it finds no GPU.
pub fn devices() -> Result<Vec<Arc<dyn Device>>> {
    static DEVICES: OnceLock<Result<Vec<Arc<dyn Device>>>> = OnceLock::new();
    if let Some(Err(error)) = DEVICES.get() {
        return Err(error.clone());
    }
    driver::PROCESS.check()?;
    DEVICES.get_or_init(listing::list).clone()
}

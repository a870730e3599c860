//! The `cpu` device, which runs the bundle's native SIMD code on the host's thread pool.

mod cache;
mod level;
mod native;
mod pieces;
mod tuner;

use std::sync::Arc;

use tercet_backend_host::PoolDevice;
use tercet_hal::{Device, Error, Result};
use tercet_triple::Backend;

/// The one `cpu` device, at the processor's best SIMD level or the one `TERCET_CPU_LEVEL` names.
pub fn devices() -> Result<Vec<Arc<dyn Device>>> {
    let target = level::target()?;
    let backend = Backend::Cpu;
    (cache::CACHE_BYTES.clone()).map_err(|reason| Error::Unsupported { backend, reason })?;
    let capabilities = target.info().capabilities;
    let device = PoolDevice::<native::NativeKernel>::new(backend, Some(target), capabilities)?;
    Ok(vec![Arc::new(device)])
}

//! A device made of the thread pool and host memory.

use std::alloc::Layout;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::marker::PhantomData;
use std::sync::Arc;

use tercet_hal::{
    Code, Device, DeviceInfo, DeviceKind, Error, Group, Kernel, Memory, Result, Stream,
};
use tercet_triple::{Backend, Capabilities, Target};

use crate::pool::{Pool, Threads};
use crate::stream::PoolStream;
use crate::{HostMemory, Work};

/// A kernel that the pool can run.
pub trait Program: Kernel + Sized {
    /// One launch of it.
    type Launch: Work;

    /// Prepares `code`, unless it is of a form that this type does not run.
    fn load(code: Code) -> Option<Self>;

    /// Starts a launch with the argument block at `args`.
    fn launch(&self, args: *const u8, group: Option<Group>) -> Self::Launch;
}

/// A device that runs programs of type `P` on the shared pool.
pub struct PoolDevice<P> {
    info: DeviceInfo,
    threads: Threads,
    program: PhantomData<fn() -> P>,
}

impl<P: Program> PoolDevice<P> {
    /// Describes the device. No thread starts until it has a stream.
    pub fn new(
        backend: Backend,
        target: Option<Target>,
        capabilities: Capabilities,
    ) -> Result<Self> {
        let threads =
            Threads::from_env().map_err(|reason| Error::Unsupported { backend, reason })?;
        let code = target.as_ref().map_or("plain Rust", Target::processor);
        let info = DeviceInfo {
            backend,
            name: processor_name().unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH)),
            driver: format!("{code}, {threads}"),
            kind: DeviceKind::Cpu,
            target,
            capabilities,
            uses_host_memory: true,
            unusable: None,
        };
        Ok(Self {
            info,
            threads,
            program: PhantomData,
        })
    }
}

impl<P: Program> Device for PoolDevice<P> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, layout: Layout) -> Result<Arc<dyn Memory>> {
        let memory = HostMemory::new(layout).ok_or(Error::OutOfMemory {
            backend: self.info.backend,
            bytes: layout.size(),
        })?;
        Ok(Arc::new(memory))
    }

    fn load(&self, code: Code) -> Result<Arc<dyn Kernel>> {
        let program = P::load(code).ok_or_else(|| Error::Unsupported {
            backend: self.info.backend,
            reason: "the kernel's code is for another back end".into(),
        })?;
        Ok(Arc::new(program))
    }

    fn create_stream(&self) -> Result<Box<dyn Stream>> {
        let pool = Pool::shared(self.threads);
        Ok(Box::new(PoolStream::<P>::new(self.info.backend, pool)))
    }
}

fn processor_name() -> Option<String> {
    if cfg!(miri) {
        return None;
    }
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines();
    lines.map_while(std::io::Result::ok).find_map(|line| {
        let (_, name) = line.strip_prefix("model name")?.split_once(':')?;
        Some(name.trim().to_owned())
    })
}

//! A device made of the thread pool and host memory.

use std::alloc::Layout;
use std::ffi::c_void;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use tercet_hal::{
    Code, Device, DeviceInfo, DeviceKind, Error, Group, GroupLimits, HostMemory, Kernel,
    LentMemory, Limits, Memory, MemoryKind, NativeDevice, Result, Stream,
};
use tercet_triple::{Backend, Capabilities, Target};

use crate::pace::Pace;
use crate::pool::{Pool, Threads};
use crate::stream::PoolStream;
use crate::{Arguments, LOCAL_BYTES, Work};

/// A kernel that the pool can run.
pub trait Program: Kernel + Sized {
    /// One launch of the kernel.
    type Launch: Work;

    /// Prepares `code`, unless it is of a form that this type does not run.
    fn load(code: Code) -> Option<Self>;

    /// The atomic buffers that it updates without locks when they are private.
    fn tables(&self) -> &[tercet_bundle::Table];

    /// Starts a launch with `args`.
    fn launch(&self, args: Arguments, group: Option<Group>) -> Self::Launch;
}

/// A program, and how long its launches have taken.
pub(crate) struct Loaded<P> {
    pub(crate) program: P,
    pub(crate) pace: Arc<Pace>,
}

impl<P: Program> Loaded<P> {
    /// Starts `launch`, for a pool of so many `threads`.
    ///
    /// # Safety
    /// It is a launch of this kernel, whose arguments outlive its blocks.
    pub(crate) unsafe fn launch(
        &self,
        launch: &tercet_hal::Launch<'_>,
        threads: usize,
    ) -> P::Launch {
        // SAFETY: the tables are the kernel's, and the caller keeps the arguments alive.
        let args = unsafe { Arguments::new(launch, self.program.tables(), threads) };
        self.program.launch(args, launch.group)
    }
}

impl<P: Program> Kernel for Loaded<P> {
    fn limits(&self) -> GroupLimits {
        self.program.limits()
    }

    fn has_barriers(&self) -> bool {
        self.program.has_barriers()
    }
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
        let memory_bytes = installed_bytes();
        let info = DeviceInfo {
            backend,
            name: processor_name().unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH)),
            driver: format!("{code}, {threads}"),
            kind: DeviceKind::Cpu,
            target,
            capabilities,
            uses_host_memory: true,
            unusable: None,
            limits: Limits {
                memory_bytes,
                allocation_bytes: memory_bytes,
                compute_units: threads.total,
                group_items: tercet_bundle::MAX_GROUP_ITEMS,
                local_bytes: LOCAL_BYTES,
            },
            memory_kinds: &[MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared],
            offset_align: 1,
            stages_transfers: false,
            has_graphs: false,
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

    fn allocate(&self, layout: Layout, _: MemoryKind) -> Result<Arc<dyn Memory>> {
        let memory = HostMemory::new(layout).ok_or(Error::OutOfMemory {
            backend: self.info.backend,
            bytes: Some(layout.size()),
            cause: None,
        })?;
        Ok(Arc::new(memory))
    }

    fn load(&self, code: Code) -> Result<Arc<dyn Kernel>> {
        let program = P::load(code).ok_or_else(|| Error::Unsupported {
            backend: self.info.backend,
            reason: "the kernel's code is for another back end".into(),
        })?;
        let pace = Arc::new(Pace::new());
        Ok(Arc::new(Loaded { program, pace }))
    }

    fn create_stream(&self, is_timed: bool) -> Result<Box<dyn Stream>> {
        let pool = Pool::shared(self.threads);
        Ok(Box::new(PoolStream::<P>::new(
            self.info.backend,
            pool,
            is_timed,
        )))
    }

    fn native(&self) -> Result<NativeDevice> {
        Ok(NativeDevice {
            device: ptr::null_mut(),
            context: ptr::null_mut(),
        })
    }

    unsafe fn adopt_memory(&self, address: NonNull<c_void>, _: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(LentMemory::new(address.cast())))
    }

    unsafe fn adopt_stream(&self, _: *mut c_void) -> Result<Box<dyn Stream>> {
        self.create_stream(false)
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

/// The machine's memory, or where that is unknown, the most that can be allocated.
fn installed_bytes() -> u64 {
    #[cfg(all(target_os = "linux", not(miri)))]
    {
        // SAFETY: `sysconf` only reads.
        let read = |name| u64::try_from(unsafe { libc::sysconf(name) });
        if let (Ok(pages), Ok(size)) = (read(libc::_SC_PHYS_PAGES), read(libc::_SC_PAGESIZE)) {
            return pages.saturating_mul(size);
        }
    }
    isize::MAX as u64
}

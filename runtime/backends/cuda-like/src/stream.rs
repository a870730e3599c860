//! A stream of launches and copies.

use std::ffi::c_uint;
use std::mem::MaybeUninit;
use std::sync::Mutex;

use tercet_hal::driver::downcast;
use tercet_hal::{self as hal, Argument, Grid, Launch, Result};

use crate::context::Context;
use crate::driver::{Address, Driver, Geometry, Handle};
use crate::fence::{Fence, Scratch};
use crate::memory::Memory;
use crate::module::Kernel;
use crate::parameters::Parameters;
use crate::report::Report;

pub(crate) struct Stream {
    context: &'static Context,
    driver: &'static dyn Driver,
    raw: Handle,
    parameters: Parameters,
}

impl Stream {
    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        let driver = context.enter()?;
        Ok(Self {
            context,
            driver,
            // SAFETY: the context is current.
            raw: unsafe { driver.create_stream() }?,
            parameters: Parameters::default(),
        })
    }

    /// Gives one fence for all that `enqueue` adds to the stream.
    fn submit(
        &mut self,
        enqueue: impl FnOnce(&mut Self, &mut Scratch) -> Result<()>,
    ) -> Result<Box<dyn hal::Fence>> {
        let driver = self.context.enter()?;
        let mut fence = Fence::new(self.context)?;
        let mut scratch = Scratch::default();
        let submitted = enqueue(self, &mut scratch).and_then(|()| {
            // SAFETY: the event and the stream are of the current context.
            Ok(unsafe { driver.record_event(fence.event, self.raw) }?)
        });
        if let Err(error) = submitted {
            // SAFETY: the stream is ours, and nothing uses the scratch once it is empty.
            unsafe {
                if driver.wait_for_stream(self.raw).is_ok() {
                    scratch.finish(self.context);
                }
            }
            return Err(error);
        }
        fence.scratch = Mutex::new(scratch);
        Ok(Box::new(fence))
    }

    fn address(&self, (memory, offset): (&dyn hal::Memory, usize)) -> Result<Address> {
        Ok(downcast::<Memory>(self.driver.backend(), memory)?.address + offset as Address)
    }

    /// # Safety
    /// As for [`hal::Stream::launch`], and `kernel` is the launch's.
    unsafe fn launch_grid(
        &mut self,
        launch: &Launch<'_>,
        kernel: &Kernel,
        grid: &Grid,
        scratch: &mut Scratch,
    ) -> Result<()> {
        self.parameters.values.clear();
        for &param in &kernel.program.image.kernel.params {
            // SAFETY: the parameter is the kernel's, and the arguments outlive the launch.
            let value = unsafe { self.value(launch.argument(param, grid), kernel, scratch) }?;
            self.parameters.values.push(value);
        }
        let geometry = Geometry {
            groups: grid.groups.map(|groups| groups as c_uint),
            group: grid.group.map(|items| items as c_uint),
            local_bytes: launch.local_bytes() as c_uint,
        };
        // SAFETY: the context is current, and each of the kernel's parameters has its value.
        unsafe { (self.driver).launch(kernel.function, geometry, &mut self.parameters, self.raw) }?;
        Ok(())
    }

    /// Fills `scratch` with what the argument points to, unless an earlier grid did.
    ///
    /// # Safety
    /// The argument is one of `kernel`'s, and its bytes stay in place until the launch is over.
    unsafe fn value(
        &self,
        argument: Argument<'_>,
        kernel: &Kernel,
        scratch: &mut Scratch,
    ) -> Result<MaybeUninit<u64>> {
        let (context, program) = (self.context, &kernel.program);
        let address = match argument {
            Argument::Word(word) => return Ok(word),
            Argument::Buffer(it) => Some(self.address((&*it.memory, it.offset))?),
            Argument::Statics => kernel.statics.as_ref().map(|it| it.address),
            // The code names its local memory itself.
            Argument::Local(_) => None,
            Argument::Report => {
                if let (None, Some(layout)) = (&scratch.report, program.report) {
                    scratch.report = Some(Report::take(context, layout)?);
                }
                scratch.report.as_ref().map(|it| it.address)
            }
            Argument::Spilled(bytes) => {
                if let (None, Some(layout)) = (&scratch.spill, program.spill) {
                    let pooled = context.spills.take(layout);
                    let memory = pooled.map_or_else(|| Memory::new(context, layout), Ok)?;
                    let to = scratch.spill.insert((layout, memory)).1.address;
                    let (from, len) = (bytes.as_ptr().cast(), bytes.len());
                    // SAFETY: the copy has room for the whole block, and the bytes stay in place.
                    unsafe { self.driver.upload(to, from, len, self.raw) }?;
                }
                scratch.spill.as_ref().map(|(_, memory)| memory.address)
            }
        };
        Ok(MaybeUninit::new(address.unwrap_or_default()))
    }
}

impl hal::Stream for Stream {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<Box<dyn hal::Fence>> {
        let kernel: &Kernel = downcast(self.driver.backend(), launch.kernel)?;
        self.submit(|stream, scratch| {
            let mut grids = launch.grids(kernel.limits);
            // SAFETY: the caller's promise.
            grids.try_for_each(|grid| unsafe { stream.launch_grid(launch, kernel, &grid, scratch) })
        })
    }

    unsafe fn upload(
        &mut self,
        to: (&dyn hal::Memory, usize),
        from: *const u8,
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        let to = self.address(to)?;
        // SAFETY: the caller's promise.
        self.submit(|it, _| Ok(unsafe { it.driver.upload(to, from, len, it.raw) }?))
    }

    unsafe fn download(
        &mut self,
        to: *mut u8,
        from: (&dyn hal::Memory, usize),
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        let from = self.address(from)?;
        // SAFETY: the caller's promise.
        self.submit(|it, _| Ok(unsafe { it.driver.download(to, from, len, it.raw) }?))
    }

    unsafe fn copy(
        &mut self,
        to: (&dyn hal::Memory, usize),
        from: (&dyn hal::Memory, usize),
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        let (to, from) = (self.address(to)?, self.address(from)?);
        // SAFETY: the caller's promise.
        self.submit(|it, _| Ok(unsafe { it.driver.copy(to, from, len, it.raw) }?))
    }

    fn mark(&mut self) -> Result<Box<dyn hal::Fence>> {
        self.submit(|_, _| Ok(()))
    }

    fn native(&mut self) -> Result<*mut std::ffi::c_void> {
        self.context.enter().map(|_| self.raw.raw())
    }

    fn wait_for(&mut self, fence: &dyn hal::Fence) -> Result<()> {
        let fence: &Fence = downcast(self.driver.backend(), fence)?;
        let driver = self.context.enter()?;
        // SAFETY: the event has been recorded, and the stream is ours.
        Ok(unsafe { driver.hold_stream(self.raw, fence.event) }?)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.enter() {
            // SAFETY: the stream is ours, and its events stay valid without it.
            let _ = unsafe { driver.destroy_stream(self.raw) };
        }
    }
}

//! A stream of launches and copies.

use std::sync::{Arc, Mutex};

use opencl3::command_queue::{enqueue_barrier_with_wait_list, finish, flush};
use tercet_hal::driver::downcast;
use tercet_hal::{self as hal, Argument, Grid, Launch, Result};

use crate::context::Context;
use crate::error::{failed, unsupported};
use crate::fence::{Event, Fence, Scratch};
use crate::handle::Handle;
use crate::memory::Memory;
use crate::module::Kernel;
use crate::report::Report;
use crate::{BACKEND, PROCESS, exit};

pub(crate) struct Stream {
    context: &'static Context,
    queue: Arc<Handle>,
}

impl Stream {
    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        let queue = Arc::new(context.create_queue()?);
        exit::watch_queue(&queue);
        Ok(Self { context, queue })
    }

    /// Starts all that `enqueue` adds to the queue, and makes a fence of its last event.
    fn submit(
        &self,
        enqueue: impl FnOnce(&mut Scratch) -> Result<Event>,
    ) -> Result<Box<dyn hal::Fence>> {
        PROCESS.check()?;
        exit::watch_thread();
        let mut scratch = Scratch::default();
        let started = enqueue(&mut scratch).and_then(|event| {
            flush(self.queue.raw()).map_err(failed("clFlush"))?;
            Ok(event)
        });
        // Whatever was enqueued before a failure still uses the scratch and the caller's memory.
        let event = started.inspect_err(|_| _ = finish(self.queue.raw()))?;
        Ok(Box::new(Fence {
            context: self.context,
            event,
            scratch: Mutex::new(scratch),
        }))
    }

    /// # Safety
    /// As for [`hal::Stream::launch`], and `scratch` is kept until the event.
    unsafe fn launch_grids(&self, launch: &Launch<'_>, scratch: &mut Scratch) -> Result<Event> {
        let kernel: &Kernel = downcast(BACKEND, launch.kernel)?;
        if let Some(layout) = kernel.program.report {
            scratch.report = Some(Report::take(self.context, &self.queue, layout)?);
        }
        let mut last = None;
        for grid in launch.grids(kernel.limits) {
            // SAFETY: the caller's promise.
            last = Some(unsafe { self.launch_grid(launch, kernel, &grid, scratch) }?);
        }
        if let Some(report) = &scratch.report {
            // SAFETY: the caller keeps the report until the event that is returned.
            last = unsafe { report.peek(&self.queue) }?.or(last);
        }
        last.ok_or_else(|| unsupported("a launch has no items".into()))
    }

    /// # Safety
    /// As for [`launch_grids`](Self::launch_grids), and `kernel` is the launch's.
    unsafe fn launch_grid(
        &self,
        launch: &Launch<'_>,
        kernel: &Kernel,
        grid: &Grid,
        scratch: &mut Scratch,
    ) -> Result<Event> {
        let mut arguments = kernel.arguments();
        for &param in &kernel.program.image.kernel.params {
            // SAFETY: the parameter is the kernel's, and the device has memory of its own.
            match unsafe { launch.argument(param, grid) } {
                Argument::Word(word) => arguments.push_word(word),
                Argument::Buffer(it) => arguments.push_memory(Some(downcast(BACKEND, it)?)),
                Argument::Statics => arguments.push_memory(kernel.statics.as_ref()),
                Argument::Local(bytes) => arguments.push_local(bytes),
                Argument::Report => match &scratch.report {
                    Some(report) => report.pass(&mut arguments),
                    None => arguments.push_memory(None),
                },
                Argument::Spilled(bytes) => {
                    // SAFETY: the bytes are of the argument block, which stays in place.
                    unsafe { self.spill(kernel, bytes.as_ptr().cast(), bytes.len(), scratch) }?;
                    arguments.push_memory(scratch.spill.as_ref().map(|(_, memory)| memory))
                }
            }?;
        }
        // SAFETY: every parameter has its value, and the caller keeps what they point to.
        unsafe { arguments.enqueue(&self.queue, grid) }
    }

    /// Copies arguments to the device, unless an earlier grid did.
    ///
    /// # Safety
    /// `from` is `len` bytes of `kernel`'s argument block, in place until the launch is over.
    unsafe fn spill(
        &self,
        kernel: &Kernel,
        from: *const u8,
        len: usize,
        scratch: &mut Scratch,
    ) -> Result<()> {
        if let (None, Some(layout)) = (&scratch.spill, kernel.program.spill) {
            let pooled = self.context.spills.take(layout);
            let memory = pooled.map_or_else(|| Memory::new(self.context, layout), Ok)?;
            let (_, memory) = scratch.spill.insert((layout, memory));
            // SAFETY: the caller's promise, and the copy has room for the whole block.
            unsafe { memory.write(&self.queue, from, len) }?;
        }
        Ok(())
    }
}

impl hal::Stream for Stream {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<Box<dyn hal::Fence>> {
        // SAFETY: the caller's promise, and the fence keeps the scratch.
        self.submit(|scratch| unsafe { self.launch_grids(launch, scratch) })
    }

    unsafe fn upload(
        &mut self,
        to: &dyn hal::Memory,
        from: *const u8,
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        let to: &Memory = downcast(BACKEND, to)?;
        // SAFETY: the caller's promise.
        self.submit(|_| unsafe { to.write(&self.queue, from, len) })
    }

    unsafe fn download(
        &mut self,
        to: *mut u8,
        from: &dyn hal::Memory,
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        let from: &Memory = downcast(BACKEND, from)?;
        // SAFETY: the caller's promise.
        self.submit(|_| unsafe { from.read(&self.queue, to, len) })
    }

    fn wait_for(&mut self, fence: &dyn hal::Fence) -> Result<()> {
        PROCESS.check()?;
        let event = downcast::<Fence>(BACKEND, fence)?.event.handle.raw();
        // SAFETY: the event is of this context and its queue was flushed. The barrier's is new.
        unsafe {
            let barrier = enqueue_barrier_with_wait_list(self.queue.raw(), 1, &event);
            Event::new("clEnqueueBarrierWithWaitList", barrier).map(drop)
        }
    }
}

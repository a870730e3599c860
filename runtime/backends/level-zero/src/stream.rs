//! A stream of launches and copies.

use std::ptr;
use std::sync::Arc;

use tercet_hal::driver::downcast;
use tercet_hal::{self as hal, Argument, Grid, Launch, Result};
use tercet_level_zero_sys::*;

use crate::BACKEND;
use crate::context::Context;
use crate::driver::{Handle, call};
use crate::error::Failure;
use crate::event::Event;
use crate::fence::{Fence, Scratch};
use crate::memory::Memory;
use crate::module::Kernel;
use crate::report::Report;

pub(crate) struct Stream {
    context: &'static Context,
    list: Handle<ze_command_list_handle_t>,
    /// What the next command waits for: the one before it, and those of other streams.
    awaited: Vec<Arc<Event>>,
    /// The same as the driver takes them, kept here to save an allocation.
    handles: Vec<Handle<ze_event_handle_t>>,
}

/// How every append ends: the event to signal, and the number and address of those to wait for.
type Order = (ze_event_handle_t, u32, *mut ze_event_handle_t);

impl Stream {
    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        let loader = context.enter()?;
        let description = ze_command_queue_desc_t {
            stype: ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
            ordinal: context.hardware.queue_group,
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        let (owner, device, mut list) = (context.raw.0, context.hardware.raw.0, ptr::null_mut());
        // SAFETY: the call writes one handle.
        unsafe {
            call!(
                loader,
                zeCommandListCreateImmediate(owner, device, &description, &mut list)
            )
        }?;
        Ok(Self {
            context,
            list: Handle(list),
            awaited: Vec::new(),
            handles: Vec::new(),
        })
    }

    /// Gives one fence for all that `enqueue` appends.
    fn submit(
        &mut self,
        enqueue: impl FnOnce(&mut Self, &mut Scratch) -> Result<()>,
    ) -> Result<Box<dyn hal::Fence>> {
        self.context.enter()?;
        let mut scratch = Scratch::default();
        let enqueued = enqueue(self, &mut scratch);
        if enqueued.is_err() && scratch.last.is_some() {
            // A grid may have set it, and the copy that would show that was not appended.
            scratch.report.take_if(|it| it.is_remote());
        }
        // After a failure the fence is dropped, which waits for whatever was appended before it.
        let fence = Fence::new(self.context, scratch);
        enqueued.map(|()| Box::new(fence) as _)
    }

    /// Appends one command, after all that came before.
    fn append(
        &mut self,
        scratch: &mut Scratch,
        command: impl FnOnce(ze_command_list_handle_t, Order) -> Result<(), Failure>,
    ) -> Result<()> {
        let event = Arc::new(Event::take(self.context)?);
        self.handles.clear();
        self.handles.extend(self.awaited.iter().map(|it| it.raw));
        let (count, awaited) = match self.handles.len() {
            0 => (0, ptr::null_mut()),
            count => (count as u32, self.handles.as_mut_ptr().cast()),
        };
        command(self.list.0, (event.raw.0, count, awaited))?;
        scratch.awaited.append(&mut self.awaited);
        self.awaited.push(Arc::clone(&event));
        scratch.last = Some(event);
        Ok(())
    }

    /// # Safety
    /// Both sides hold `len` bytes, and stay in place until the command is over.
    unsafe fn copy(
        &mut self,
        scratch: &mut Scratch,
        to: *mut u8,
        from: *const u8,
        len: usize,
    ) -> Result<()> {
        let (loader, to, from) = (self.context.hardware.loader, to.cast(), from.cast());
        // SAFETY: the caller's promise, and the list is ours alone.
        self.append(scratch, |list, (signal, count, awaited)| unsafe {
            call!(
                loader,
                zeCommandListAppendMemoryCopy(list, to, from, len, signal, count, awaited)
            )
        })
    }

    /// # Safety
    /// As for [`hal::Stream::launch`], and `scratch` is kept until its last event.
    unsafe fn launch_grids(&mut self, launch: &Launch<'_>, scratch: &mut Scratch) -> Result<()> {
        let kernel: &Kernel = downcast(BACKEND, launch.kernel)?;
        if let Some(layout) = kernel.program.report {
            scratch.report = Some(Report::take(self.context, layout)?);
        }
        for grid in launch.grids(kernel.limits) {
            // SAFETY: the caller's promise.
            unsafe { self.launch_grid(launch, kernel, &grid, scratch) }?;
        }
        if let Some(report) = scratch.report.as_ref().filter(|it| it.is_remote()) {
            let (to, from) = (report.host.0, report.address.0);
            // SAFETY: both sides hold a word, and are never freed.
            unsafe { self.copy(scratch, to, from, 8) }?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`launch_grids`](Self::launch_grids), and `kernel` is the launch's.
    unsafe fn launch_grid(
        &mut self,
        launch: &Launch<'_>,
        kernel: &Kernel,
        grid: &Grid,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let mut arguments = kernel.arguments();
        for &param in &kernel.program.image.kernel.params {
            // SAFETY: the parameter is the kernel's, and the device has memory of its own.
            match unsafe { launch.argument(param, grid) } {
                Argument::Word(word) => arguments.push_word(word),
                Argument::Buffer(it) => arguments.push_address(Some(address(it)?)),
                Argument::Statics => {
                    arguments.push_address(kernel.statics.as_ref().map(|it| it.address.0))
                }
                Argument::Local(bytes) => arguments.push_local(bytes),
                Argument::Report => {
                    arguments.push_address(scratch.report.as_ref().map(|it| it.address.0))
                }
                Argument::Spilled(bytes) => {
                    // SAFETY: the bytes are of the argument block, which stays in place.
                    unsafe { self.spill(kernel, bytes.as_ptr().cast(), bytes.len(), scratch) }?;
                    arguments.push_address(scratch.spill.as_ref().map(|(_, it)| it.address.0))
                }
            }?;
        }
        let function = arguments.finish(grid.group)?;
        let groups = ze_group_count_t {
            groupCountX: grid.groups[0] as u32,
            groupCountY: grid.groups[1] as u32,
            groupCountZ: grid.groups[2] as u32,
        };
        let loader = self.context.hardware.loader;
        // SAFETY: every parameter has its value, the caller keeps what they point to, and the
        // kernel is locked until the driver has copied them.
        self.append(scratch, |list, (signal, count, awaited)| unsafe {
            call!(
                loader,
                zeCommandListAppendLaunchKernel(list, function.0, &groups, signal, count, awaited)
            )
        })
    }

    /// Copies arguments to the device, unless an earlier grid did.
    ///
    /// # Safety
    /// `from` is `len` bytes of `kernel`'s argument block, in place until the launch is over.
    unsafe fn spill(
        &mut self,
        kernel: &Kernel,
        from: *const u8,
        len: usize,
        scratch: &mut Scratch,
    ) -> Result<()> {
        if let (None, Some(layout)) = (&scratch.spill, kernel.program.spill) {
            let pooled = self.context.spills.take(layout);
            let memory = pooled.map_or_else(|| Memory::new(self.context, layout), Ok)?;
            let to = scratch.spill.insert((layout, memory)).1.address.0;
            // SAFETY: the caller's promise, and the copy has room for the whole block.
            unsafe { self.copy(scratch, to, from, len) }?;
        }
        Ok(())
    }
}

impl hal::Stream for Stream {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<Box<dyn hal::Fence>> {
        // SAFETY: the caller's promise, and the fence keeps the scratch.
        self.submit(|it, scratch| unsafe { it.launch_grids(launch, scratch) })
    }

    unsafe fn upload(
        &mut self,
        to: &dyn hal::Memory,
        from: *const u8,
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        // SAFETY: the caller's promise.
        self.submit(|it, scratch| unsafe { it.copy(scratch, address(to)?, from, len) })
    }

    unsafe fn download(
        &mut self,
        to: *mut u8,
        from: &dyn hal::Memory,
        len: usize,
    ) -> Result<Box<dyn hal::Fence>> {
        // SAFETY: the caller's promise.
        self.submit(|it, scratch| unsafe { it.copy(scratch, to, address(from)?, len) })
    }

    fn wait_for(&mut self, fence: &dyn hal::Fence) -> Result<()> {
        let event = downcast::<Fence>(BACKEND, fence)?.event()?;
        let is_new = |event: &Arc<Event>| !self.awaited.iter().any(|it| Arc::ptr_eq(it, event));
        let event = event.filter(is_new);
        self.awaited.extend(event);
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Ok(loader) = self.context.enter() {
            // SAFETY: the list is ours, and each of its fences has been waited for.
            let _ = unsafe { call!(loader, zeCommandListDestroy(self.list.0)) };
        }
    }
}

/// Copies on a stream of its own, so that it waits for no launch that it does not need.
///
/// # Safety
/// Both sides hold `len` bytes, at least one, and nothing else uses them meanwhile.
pub(crate) unsafe fn copy_and_wait(
    context: &'static Context,
    to: *mut u8,
    from: *const u8,
    len: usize,
) -> Result<()> {
    let mut stream = Stream::new(context)?;
    // SAFETY: the caller's promise, and the copy is over before this returns.
    let fence = stream.submit(|it, scratch| unsafe { it.copy(scratch, to, from, len) })?;
    fence.wait().map(drop)
}

fn address(memory: &dyn hal::Memory) -> Result<*mut u8> {
    Ok(downcast::<Memory>(BACKEND, memory)?.address.0)
}

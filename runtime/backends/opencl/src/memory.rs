//! Device memory.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr;

use opencl3::command_queue::{enqueue_read_buffer, enqueue_write_buffer};
use opencl3::memory::{
    CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, create_buffer,
    create_sub_buffer, release_mem_object, svm_alloc, svm_free,
};
use opencl3::types::{CL_NON_BLOCKING, cl_buffer_region, cl_mem_flags, cl_svm_mem_flags};
use tercet_hal::{self as hal, Result};

use crate::PROCESS;
use crate::context::Context;
use crate::error::{failed, failed_allocating, out_of_memory, unsupported};
use crate::fence::Event;
use crate::handle::Handle;

pub(crate) struct Memory {
    pub(crate) buffer: Handle,
    /// What an over-aligned buffer was cut from, in the order of release.
    _whole: Option<(Handle, Svm)>,
}

impl Memory {
    pub(crate) fn new(context: &'static Context, layout: Layout) -> Result<Self> {
        let hardware = &context.hardware;
        // The driver refuses a size of zero, and an empty slice still needs an address.
        let bytes = layout.size().max(1);
        if bytes as u64 > hardware.memory_bytes {
            return Err(out_of_memory(bytes));
        }
        if bytes as u64 > hardware.allocation_bytes {
            return Err(unsupported(format!(
                "a buffer of {bytes} bytes is over the device's limit of {} for one allocation",
                hardware.allocation_bytes
            )));
        }
        if layout.align() > hardware.base_align {
            return Self::over_aligned(context, bytes, layout.align());
        }
        Ok(Self {
            // SAFETY: no flag asks for a pointer.
            buffer: unsafe { buffer(context, 0, bytes, ptr::null_mut()) }?,
            _whole: None,
        })
    }

    /// A buffer's address is hidden, unless it is made over shared virtual memory.
    fn over_aligned(context: &'static Context, size: usize, align: usize) -> Result<Self> {
        if !context.hardware.has_svm {
            return Err(unsupported(format!(
                "a type is aligned to {align} bytes, and the device aligns memory only to {}",
                context.hardware.base_align
            )));
        }
        let svm = Svm::new(context, 0, size + align)?;
        let origin = svm.pointer.addr().wrapping_neg() % align;
        let region = cl_buffer_region { origin, size };
        // SAFETY: `svm` has the size given and outlives both buffers, and the region is within it.
        unsafe {
            let whole = buffer(context, CL_MEM_USE_HOST_PTR, size + align, svm.pointer)?;
            let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
            let part = create_sub_buffer(whole.raw(), CL_MEM_READ_WRITE, kind, region);
            let part = part.map_err(failed("clCreateSubBuffer"))?;
            Ok(Self {
                buffer: Handle::new(part, release_mem_object),
                _whole: Some((whole, svm)),
            })
        }
    }

    /// Enqueues a copy to the start of this memory.
    ///
    /// # Safety
    /// Both sides hold `len` bytes, and `from` stays as it is until the event.
    pub(crate) unsafe fn write(
        &self,
        queue: &Handle,
        from: *const u8,
        len: usize,
    ) -> Result<Event> {
        let (queue, to, from) = (queue.raw(), self.buffer.raw(), from.cast());
        // SAFETY: the caller's promise, and the event is new.
        unsafe {
            let raw =
                enqueue_write_buffer(queue, to, CL_NON_BLOCKING, 0, len, from, 0, ptr::null());
            Event::new("clEnqueueWriteBuffer", raw)
        }
    }

    /// Enqueues a copy from the start of this memory.
    ///
    /// # Safety
    /// Both sides hold `len` bytes, and nothing else uses `to` until the event.
    pub(crate) unsafe fn read(&self, queue: &Handle, to: *mut u8, len: usize) -> Result<Event> {
        let (queue, from, to) = (queue.raw(), self.buffer.raw(), to.cast());
        // SAFETY: the caller's promise, and the event is new.
        unsafe {
            let raw = enqueue_read_buffer(queue, from, CL_NON_BLOCKING, 0, len, to, 0, ptr::null());
            Event::new("clEnqueueReadBuffer", raw)
        }
    }
}

impl hal::Memory for Memory {}

/// # Safety
/// `host` is what `flags` call for.
unsafe fn buffer(
    context: &Context,
    flags: cl_mem_flags,
    bytes: usize,
    host: *mut c_void,
) -> Result<Handle> {
    // SAFETY: the caller's promise, and the buffer that is made is ours.
    unsafe {
        let raw = create_buffer(context.handle.raw(), CL_MEM_READ_WRITE | flags, bytes, host);
        let raw = raw.map_err(failed_allocating("clCreateBuffer", bytes))?;
        Ok(Handle::new(raw, release_mem_object))
    }
}

/// Shared virtual memory, which has one address on the host and on the device.
pub(crate) struct Svm {
    context: &'static Context,
    pub(crate) pointer: *mut c_void,
}

// SAFETY: it owns its memory, as a `Box` would, and never reads it.
unsafe impl Send for Svm {}
// SAFETY: as for `Send`.
unsafe impl Sync for Svm {}

impl Svm {
    pub(crate) fn new(
        context: &'static Context,
        flags: cl_svm_mem_flags,
        bytes: usize,
    ) -> Result<Self> {
        // SAFETY: the context is never released. An alignment of 0 asks for the widest type's.
        match unsafe { svm_alloc(context.handle.raw(), CL_MEM_READ_WRITE | flags, bytes, 0) } {
            Ok(pointer) => Ok(Self { context, pointer }),
            Err(_) => Err(out_of_memory(bytes)),
        }
    }
}

impl Drop for Svm {
    fn drop(&mut self) {
        if PROCESS.check().is_ok() {
            // SAFETY: the memory is ours, and no command uses it any more.
            let _ = unsafe { svm_free(self.context.handle.raw(), self.pointer) };
        }
    }
}

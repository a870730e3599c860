//! An opened device, and the objects that its launches reuse.

use std::ptr;

use opencl3::command_queue::{create_command_queue_with_properties, release_command_queue};
use opencl3::context::context::{create_context, release_context};
use opencl3::device::Device as RawDevice;
use tercet_hal::Result;
use tercet_hal::driver::Pool;

use crate::error::failed;
use crate::handle::Handle;
use crate::memory::Memory;
use crate::report::Report;

/// What is needed to open a device and to launch on it.
#[derive(Clone, Copy)]
pub(crate) struct Hardware {
    pub(crate) raw: RawDevice,
    /// The major and minor version of OpenCL.
    pub(crate) version: (u32, u32),
    /// The most items in a group along each axis.
    pub(crate) group: [usize; 3],
    /// The alignment of every buffer, in bytes.
    pub(crate) base_align: usize,
    pub(crate) memory_bytes: u64,
    pub(crate) allocation_bytes: u64,
    pub(crate) local_bytes: u64,
    pub(crate) parameter_bytes: usize,
    /// Whether it has memory whose device address the host knows.
    pub(crate) has_svm: bool,
    /// Whether the host can also read and write that memory in place.
    pub(crate) has_fine_svm: bool,
}

/// A context with one device. It is never released, so nothing has to outlive it.
pub(crate) struct Context {
    pub(crate) hardware: Hardware,
    pub(crate) handle: Handle,
    /// Word 0 of each is zero.
    pub(crate) reports: Pool<Report>,
    pub(crate) spills: Pool<Memory>,
}

impl Context {
    pub(crate) fn open(hardware: Hardware) -> Result<&'static Self> {
        let raw = create_context(&[hardware.raw.id()], ptr::null(), None, ptr::null_mut());
        let raw = raw.map_err(failed("clCreateContext"))?;
        Ok(Box::leak(Box::new(Self {
            hardware,
            // SAFETY: the context was just made.
            handle: unsafe { Handle::new(raw, release_context) },
            reports: Pool::default(),
            spills: Pool::default(),
        })))
    }

    /// A new in-order queue.
    pub(crate) fn create_queue(&self) -> Result<Handle> {
        let (context, device) = (self.handle.raw(), self.hardware.raw.id());
        // SAFETY: the device is the context's, and the queue that is made is ours.
        unsafe {
            let raw = create_command_queue_with_properties(context, device, ptr::null());
            let raw = raw.map_err(failed("clCreateCommandQueueWithProperties"))?;
            Ok(Handle::new(raw, release_command_queue))
        }
    }
}

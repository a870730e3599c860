//! An opened device, and the objects that its launches reuse.

use std::ptr;
use std::sync::Mutex;

use tercet_hal::Result;
use tercet_hal::driver::Pool;
use tercet_level_zero_sys::*;

use crate::PROCESS;
use crate::driver::{Handle, call};
use crate::event::Events;
use crate::memory::Memory;
use crate::report::Report;

/// What is needed to open a device and to launch on it.
#[derive(Clone, Copy)]
pub(crate) struct Hardware {
    pub(crate) loader: &'static Loader,
    pub(crate) driver: Handle<ze_driver_handle_t>,
    pub(crate) raw: Handle<ze_device_handle_t>,
    /// The group of queues that runs kernels.
    pub(crate) queue_group: u32,
    /// The most items in a group, all axes together.
    pub(crate) group_items: usize,
    /// The most items in a group along each axis.
    pub(crate) group: [usize; 3],
    /// The most groups along each axis.
    pub(crate) groups: [usize; 3],
    pub(crate) local_bytes: usize,
    pub(crate) parameter_bytes: usize,
    /// The largest allocation that needs no special request.
    pub(crate) allocation_bytes: u64,
    /// Whether a kernel's atomics can be relied on in host memory.
    pub(crate) has_host_atomics: bool,
}

/// A context that is used with one device. It is never destroyed, so nothing has to outlive it.
pub(crate) struct Context {
    pub(crate) hardware: Hardware,
    pub(crate) raw: Handle<ze_context_handle_t>,
    pub(crate) events: Mutex<Events>,
    /// Word 0 of each is zero.
    pub(crate) reports: Pool<Report>,
    pub(crate) spills: Pool<Memory>,
}

impl Context {
    pub(crate) fn open(hardware: Hardware) -> Result<&'static Self> {
        let (loader, driver) = (hardware.loader, hardware.driver.0);
        let description = ze_context_desc_t {
            stype: ZE_STRUCTURE_TYPE_CONTEXT_DESC,
            ..Default::default()
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes one handle.
        unsafe { call!(loader, zeContextCreate(driver, &description, &mut raw)) }?;
        Ok(Box::leak(Box::new(Self {
            hardware,
            raw: Handle(raw),
            events: Mutex::default(),
            reports: Pool::default(),
            spills: Pool::default(),
        })))
    }

    /// The loader, if this process may call it.
    pub(crate) fn enter(&self) -> Result<&'static Loader> {
        PROCESS.check().map(|()| self.hardware.loader)
    }
}

//! An opened device, and the objects that its launches reuse.

use std::ffi::c_int;
use std::sync::Mutex;

use tercet_hal::driver::Pool;
use tercet_hal::{GroupLimits, Limits, Result};

use crate::driver::{Driver, Handle};
use crate::memory::Memory;
use crate::report::Report;

/// What is needed to open a device and to launch on it.
#[derive(Clone, Copy)]
pub struct Hardware {
    /// Its driver.
    pub driver: &'static dyn Driver,
    /// The driver's number for it.
    pub raw: c_int,
    /// The most items in a group along each axis.
    pub group: [usize; 3],
    /// The most groups along each axis.
    pub groups: [usize; 3],
    /// The local memory that a group may have.
    pub local_bytes: usize,
    /// The most that a kernel can ask for instead, if that is more.
    pub most_local_bytes: usize,
}

impl Hardware {
    /// Its limits, given its memory, its multiprocessors and the most items in a group.
    pub fn limits(&self, memory_bytes: u64, compute_units: usize, group_items: usize) -> Limits {
        let group = self.group_limits(group_items);
        Limits {
            memory_bytes,
            allocation_bytes: memory_bytes,
            compute_units,
            group_items: group.items,
            local_bytes: group.local_bytes,
        }
    }

    /// The limits of a kernel that the driver allows `items` to a group.
    pub(crate) fn group_limits(&self, items: usize) -> GroupLimits {
        let local_bytes = self.local_bytes.max(self.most_local_bytes);
        GroupLimits::new(self.group[0].min(items), local_bytes)
    }
}

/// A device's primary context. It is never released, so nothing has to outlive it.
pub(crate) struct Context {
    pub(crate) hardware: Hardware,
    pub(crate) raw: Handle,
    pub(crate) events: Mutex<Vec<Handle>>,
    /// Word 0 of each is zero.
    pub(crate) reports: Pool<Report>,
    pub(crate) spills: Pool<Memory>,
}

impl Context {
    pub(crate) fn open(hardware: Hardware) -> Result<&'static Self> {
        // SAFETY: the device was listed.
        let raw = unsafe { hardware.driver.open_context(hardware.raw) }?;
        Ok(Box::leak(Box::new(Self {
            hardware,
            raw,
            events: Mutex::default(),
            reports: Pool::default(),
            spills: Pool::default(),
        })))
    }

    /// The driver, with this context current on the calling thread.
    ///
    /// It is set every time, because other code on the thread may have changed it.
    pub(crate) fn enter(&self) -> Result<&'static dyn Driver> {
        let driver = self.hardware.driver;
        driver.process().check()?;
        // SAFETY: the context is never released.
        unsafe { driver.set_context(self.raw) }?;
        Ok(driver)
    }
}

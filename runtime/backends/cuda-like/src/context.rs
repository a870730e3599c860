//! An opened device, and the objects that its launches reuse.

use std::ffi::c_int;
use std::sync::Mutex;

use tercet_hal::Result;
use tercet_hal::driver::Pool;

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

/// A device's primary context. It is never released, so nothing has to outlive it.
pub(crate) struct Context {
    pub(crate) hardware: Hardware,
    raw: Handle,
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

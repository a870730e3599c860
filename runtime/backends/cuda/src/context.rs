//! An opened device, and the objects that its launches reuse.

use std::ptr;
use std::sync::Mutex;

use tercet_hal::Result;
use tercet_hal::driver::Pool;

use crate::driver::{Driver, RawContext, RawDevice, RawEvent};
use crate::memory::Memory;
use crate::report::Report;

/// A driver's handle, which any thread may use.
#[derive(Clone, Copy)]
pub(crate) struct Handle<T>(pub(crate) T);

// SAFETY: the driver's functions are thread-safe, and a handle is only ever passed to them.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<*mut T> {}

/// What is needed to open a device and to launch on it.
#[derive(Clone, Copy)]
pub(crate) struct Hardware {
    pub(crate) driver: &'static Driver,
    pub(crate) raw: RawDevice,
    /// The most items in a group along each axis.
    pub(crate) group: [usize; 3],
    /// The most groups along each axis.
    pub(crate) groups: [usize; 3],
    /// The local memory that a group may have, and the most that a kernel can ask for instead.
    pub(crate) local_bytes: usize,
    pub(crate) most_local_bytes: usize,
}

/// A device's primary context. It is never released, so nothing has to outlive it.
pub(crate) struct Context {
    pub(crate) hardware: Hardware,
    raw: Handle<RawContext>,
    pub(crate) events: Mutex<Vec<Handle<RawEvent>>>,
    /// Word 0 of each is zero.
    pub(crate) reports: Pool<Report>,
    pub(crate) spills: Pool<Memory>,
}

impl Context {
    pub(crate) fn open(hardware: Hardware) -> Result<&'static Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes one handle.
        unsafe { hardware.driver.retain_context(&mut raw, hardware.raw) }?;
        Ok(Box::leak(Box::new(Self {
            hardware,
            raw: Handle(raw),
            events: Mutex::default(),
            reports: Pool::default(),
            spills: Pool::default(),
        })))
    }

    /// The driver, with this context current on the calling thread.
    ///
    /// It is set every time, because other code on the thread may have changed it.
    pub(crate) fn enter(&self) -> Result<&'static Driver> {
        let driver = self.hardware.driver;
        driver.process.check()?;
        // SAFETY: the context is never released.
        unsafe { driver.set_context(self.raw.0) }?;
        Ok(driver)
    }
}

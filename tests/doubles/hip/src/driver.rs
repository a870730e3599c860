//! The process's one runtime, and the way into it.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use tercet_double_gpu::Gpu;
use tercet_double_support::{Calls, Code, Injection, Result, require};

use crate::device::Device;
use crate::{DOUBLE, code};

/// The calls that use [`Driver::release`].
const RELEASES: [&str; 6] = [
    "hipFree",
    "hipGraphDestroy",
    "hipGraphExecDestroy",
    "hipHostFree",
    "hipModuleUnload",
    "hipStreamDestroy",
];

thread_local! {
    /// The real runtime starts each thread on device 0, which hides a mistake.
    pub(crate) static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

pub(crate) struct Driver {
    pub initialised: bool,
    pub devices: Vec<Device>,
    pub calls: Calls,
    injection: Option<Injection>,
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    Mutex::new(Driver {
        initialised: false,
        devices: Device::all(),
        calls: Calls::default(),
        injection: Injection::from_environment(&DOUBLE),
    })
});

/// The driver, locked.
pub(crate) fn lock() -> MutexGuard<'static, Driver> {
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the body of the exported function `call`.
pub(crate) fn enter(call: &'static str, body: impl FnOnce(&mut Driver) -> Result) -> Code {
    DOUBLE.settle(call, lock().run(call, body))
}

impl Driver {
    /// The calling thread's device, unless a sticky error has ruined it.
    pub fn device(&mut self) -> Result<&mut Device> {
        let device = self.current()?;
        device.gpu.check()?;
        Ok(device)
    }

    pub fn gpu(&mut self) -> Result<&mut Gpu> {
        Ok(&mut self.device()?.gpu)
    }

    /// Frees or destroys something. A ruined device gives its error, but counts the thing as gone,
    /// so that what a caller never tried to release still shows as a leak.
    pub fn release(&mut self, release: impl FnOnce(&mut Device) -> Result) -> Result {
        let device = self.current()?;
        release(device)?;
        device.gpu.check()
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Device> {
        self.devices.iter_mut()
    }

    fn current(&mut self) -> Result<&mut Device> {
        Ok(&mut self.devices[CURRENT.get().ok_or("no device is set on this thread")?])
    }

    fn run(&mut self, call: &'static str, body: impl FnOnce(&mut Self) -> Result) -> Result {
        self.calls.add(call);
        require(
            self.initialised || call == "hipInit",
            "hipInit must come first",
        )?;
        let Some(code) = self.injection.as_mut().and_then(|it| it.strikes(call)) else {
            return body(self);
        };
        if code::is_sticky(code) {
            // The error is that of the device being chosen, and a release is as on a ruined one.
            if call == "hipSetDevice" || RELEASES.contains(&call) {
                body(self)?;
            }
            if let Ok(device) = self.current() {
                device.gpu.ruin(code);
            }
        }
        Err(code.into())
    }
}

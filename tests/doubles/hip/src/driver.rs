//! The process's one runtime, and the way into it.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex, PoisonError};

use tercet_double_gpu::Gpu;
use tercet_double_support::{Code, Injection, Result, require};

use crate::device::Device;
use crate::{DOUBLE, code};

/// After one of these fails, a caller has no other way to learn that its work is over.
const WAITS: [&str; 4] = [
    "hipEventQuery",
    "hipEventSynchronize",
    "hipSetDevice",
    "hipStreamSynchronize",
];

thread_local! {
    /// The real runtime starts each thread on device 0, which hides a mistake.
    pub(crate) static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

pub(crate) struct Driver {
    pub initialised: bool,
    pub devices: Vec<Device>,
    injection: Option<Injection>,
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    Mutex::new(Driver {
        initialised: false,
        devices: Device::all(),
        injection: Injection::from_environment(&DOUBLE),
    })
});

/// Runs the body of the exported function `call`.
pub(crate) fn enter(call: &str, body: impl FnOnce(&mut Driver) -> Result) -> Code {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    DOUBLE.settle(call, driver.admit(call).and_then(|()| body(&mut driver)))
}

impl Driver {
    /// The calling thread's device, unless a sticky error has ruined it.
    pub fn device(&mut self) -> Result<&mut Device> {
        let device = &mut self.devices[CURRENT.get().ok_or("no device is set on this thread")?];
        device.gpu.check()?;
        Ok(device)
    }

    pub fn gpu(&mut self) -> Result<&mut Gpu> {
        Ok(&mut self.device()?.gpu)
    }

    fn admit(&mut self, call: &str) -> Result {
        require(
            self.initialised || call == "hipInit",
            "hipInit must come first",
        )?;
        let Some(code) = self.injection.as_mut().and_then(|it| it.strikes(call)) else {
            return Ok(());
        };
        if WAITS.contains(&call) {
            (self.devices.iter_mut()).try_for_each(|it| it.gpu.finish_all())?;
        }
        if let Some(current) = CURRENT.get().filter(|_| code::is_sticky(code)) {
            self.devices[current].gpu.ruin(code);
        }
        Err(code.into())
    }
}

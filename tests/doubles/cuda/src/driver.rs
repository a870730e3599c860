//! The process's one driver, and the way into it.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex, PoisonError};

use tercet_double_gpu::Gpu;
use tercet_double_support::{Code, Injection, Result, require};

use crate::context::Context;
use crate::{DOUBLE, code};

/// Each device's compute capability, as in `sm_90`.
pub(crate) const DEVICES: [u32; 2] = [90, 50];

/// After one of these fails, a caller has no other way to learn that its work is over.
const WAITS: [&str; 4] = [
    "cuCtxSetCurrent",
    "cuEventQuery",
    "cuEventSynchronize",
    "cuStreamSynchronize",
];

thread_local! {
    /// The device whose context is current.
    pub(crate) static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

pub(crate) struct Driver {
    pub initialised: bool,
    /// Each device's primary context, once it has been retained.
    pub contexts: [Option<Context>; DEVICES.len()],
    injection: Option<Injection>,
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    Mutex::new(Driver {
        initialised: false,
        contexts: Default::default(),
        injection: Injection::from_environment(&DOUBLE),
    })
});

/// Runs the body of the exported function `call`.
pub(crate) fn enter(call: &str, body: impl FnOnce(&mut Driver) -> Result) -> Code {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    DOUBLE.settle(call, driver.admit(call).and_then(|()| body(&mut driver)))
}

impl Driver {
    /// The calling thread's context, unless a sticky error has ruined it.
    pub fn context(&mut self) -> Result<&mut Context> {
        let context = self
            .current()
            .ok_or("no context is current on this thread")?;
        context.gpu.check()?;
        Ok(context)
    }

    pub fn gpu(&mut self) -> Result<&mut Gpu> {
        Ok(&mut self.context()?.gpu)
    }

    fn current(&mut self) -> Option<&mut Context> {
        self.contexts[CURRENT.get()?].as_mut()
    }

    fn admit(&mut self, call: &str) -> Result {
        let may_be_first = matches!(call, "cuInit" | "cuDriverGetVersion");
        require(self.initialised || may_be_first, "cuInit must come first")?;
        let Some(code) = self.injection.as_mut().and_then(|it| it.strikes(call)) else {
            return Ok(());
        };
        if WAITS.contains(&call) {
            (self.contexts.iter_mut().flatten()).try_for_each(|it| it.gpu.finish_all())?;
        }
        if let Some(context) = self.current().filter(|_| code::is_sticky(code)) {
            context.gpu.ruin(code);
        }
        Err(code.into())
    }
}

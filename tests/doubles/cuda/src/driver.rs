//! The process's one driver, and the way into it.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::NAME;
use crate::code::{self, Code, Failure, Result, require};
use crate::context::Context;
use crate::injection::Injection;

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
    let injection = Injection::from_environment();
    Mutex::new(Driver {
        initialised: false,
        contexts: Default::default(),
        injection: injection.unwrap_or_else(|failure| {
            settle("loading", failure);
            None
        }),
    })
});

/// Runs the body of the exported function `call`.
pub(crate) fn enter(call: &str, body: impl FnOnce(&mut Driver) -> Result) -> Code {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    match driver.admit(call).and_then(|()| body(&mut driver)) {
        Ok(()) => 0,
        Err(failure) => settle(call, failure),
    }
}

fn settle(call: &str, failure: Failure) -> Code {
    match failure {
        Failure::Code(code) => code,
        Failure::Misuse(rule) => {
            eprintln!("{NAME}: misuse in {call}: {rule}");
            std::process::abort()
        }
    }
}

impl Driver {
    /// The calling thread's context, unless a sticky error has ruined it.
    pub fn context(&mut self) -> Result<&mut Context> {
        let context = self
            .current()
            .ok_or("no context is current on this thread")?;
        context.check()?;
        Ok(context)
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
            (self.contexts.iter_mut().flatten()).try_for_each(Context::finish_all)?;
        }
        if let Some(context) = self.current().filter(|_| code::is_sticky(code)) {
            context.ruin(code);
        }
        Err(code.into())
    }
}

//! The runtime's library, opened once.

use tercet_hal::driver::ForkGuard;
use tercet_hal::{Error, Result};
use tercet_hip_sys::{Library, hipErrorInvalidDevice, hipErrorNoDevice};
use tercet_triple::Backend;

pub(crate) static PROCESS: ForkGuard = ForkGuard::new(Backend::Hip);

/// A loaded runtime.
pub(crate) struct Hip(pub(crate) Library);

/// Calls one of the runtime's functions, and names it in a failure.
macro_rules! call {
    ($hip:ident.$function:ident($($argument:expr),*)) => {{
        let code = $hip.0.functions.$function($($argument),*);
        tercet_cuda_like::Failure::check($hip, stringify!($function), code)
    }};
}
pub(crate) use call;

impl Hip {
    /// Loads and initialises the runtime, for the rest of the process's life.
    pub(crate) fn open() -> Result<&'static Self> {
        // SAFETY: a library is trusted to be what its name says.
        let library = unsafe { Library::open() };
        let library = library.map_err(|it| no_driver(format!("{it}; install or update ROCm")))?;
        let hip: &'static Self = Box::leak(Box::new(Self(library)));
        // SAFETY: the flags must be 0.
        match unsafe { call!(hip.hipInit(0)) } {
            Ok(()) => Ok(hip),
            Err(it) if [hipErrorNoDevice, hipErrorInvalidDevice].contains(&it.code()) => {
                Err(no_driver(format!("{NO_GPU} ({it})")))
            }
            Err(failure) => Err(no_driver(failure)),
        }
    }
}

pub(crate) const NO_GPU: &str = "the runtime finds no GPU, or may not open /dev/kfd and /dev/dri";

pub(crate) fn no_driver(reason: impl ToString) -> Error {
    Error::NoDriver {
        backend: Backend::Hip,
        reason: reason.to_string(),
    }
}

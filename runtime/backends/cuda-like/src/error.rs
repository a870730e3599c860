//! The driver's return codes.

use std::ffi::c_uint;
use std::fmt;

use tercet_hal::Error;

use crate::driver::Driver;

/// A return code. It is an integer because a driver may be newer than any list of them.
pub type Code = c_uint;

/// The result of a call to a driver.
pub type Call<T = ()> = Result<T, Failure>;

/// What a call writes through its pointer.
pub fn written<T: Default>(call: impl FnOnce(*mut T) -> Call) -> Call<T> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

// CUDA and HIP agree on these.
const OUT_OF_MEMORY: Code = 2;
const NOT_READY: Code = 600;

/// A call that did not succeed. Making one allocates nothing.
#[derive(Clone, Copy)]
pub struct Failure {
    driver: &'static dyn Driver,
    call: &'static str,
    code: Code,
}

impl Failure {
    /// The result of `call`, which returned `code`.
    pub fn check(driver: &'static dyn Driver, call: &'static str, code: Code) -> Call {
        match code {
            0 => Ok(()),
            code => Err(Self { driver, call, code }),
        }
    }

    /// What the call returned.
    pub fn code(self) -> Code {
        self.code
    }

    pub(crate) fn is_not_ready(self) -> bool {
        self.code == NOT_READY
    }

    /// The error of a call that asked for `bytes` of memory.
    pub(crate) fn allocating(self, bytes: usize) -> Error {
        let backend = self.driver.backend();
        match self.code {
            OUT_OF_MEMORY => Error::OutOfMemory { backend, bytes },
            _ => self.into(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (call, name, code) = (self.call, self.driver.explain(self.code), self.code);
        write!(f, "{call} failed with {name} ({code})")
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Driver {
            backend: failure.driver.backend(),
            call: failure.call,
            code: failure.code.into(),
            name: failure.driver.explain(failure.code),
        }
    }
}

//! The driver's return codes.

use std::ffi::c_uint;
use std::fmt;

use tercet_hal::Error;

use crate::driver::Driver;

/// A return code. It is an integer because a driver may be newer than any list of them.
pub(crate) type Code = c_uint;

const OUT_OF_MEMORY: Code = 2;
const STUB_LIBRARY: Code = 34;
const UNSUPPORTED_PTX_VERSION: Code = 222;
const NOT_READY: Code = 600;

/// A call that did not succeed. Making one allocates nothing.
#[derive(Clone, Copy)]
pub(crate) struct Failure {
    driver: &'static Driver,
    call: &'static str,
    code: Code,
}

impl Failure {
    pub(crate) fn check(
        driver: &'static Driver,
        call: &'static str,
        code: Code,
    ) -> Result<(), Self> {
        match code {
            0 => Ok(()),
            code => Err(Self { driver, call, code }),
        }
    }

    pub(crate) fn is_not_ready(self) -> bool {
        self.code == NOT_READY
    }

    /// The error of a call that asked for `bytes` of memory.
    pub(crate) fn allocating(self, bytes: usize) -> Error {
        let backend = self.driver.backend;
        match self.code {
            OUT_OF_MEMORY => Error::OutOfMemory { backend, bytes },
            _ => self.into(),
        }
    }

    /// The vendor's name for the code, and what follows from it.
    fn name(self) -> String {
        let name = self.driver.error_name(self.code);
        let consequence = match self.code {
            STUB_LIBRARY => ", because libcuda is the toolkit's stub and not a driver",
            UNSUPPORTED_PTX_VERSION => ", so update the driver or build for an older GPU",
            700 | 702 | 714..=719 => ", which loses the GPU until the process ends",
            _ => "",
        };
        name.unwrap_or_else(|| "an unknown error".into()) + consequence
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (call, name, code) = (self.call, self.name(), self.code);
        write!(f, "{call} failed with {name} ({code})")
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Driver {
            backend: failure.driver.backend,
            call: failure.call,
            code: failure.code.into(),
            name: failure.name(),
        }
    }
}

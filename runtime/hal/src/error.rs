//! What can go wrong in a back end.

use tercet_triple::Backend;

/// The result of a back-end call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A back end's failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The vendor's library is not installed, or reports no device.
    #[error("no {backend} driver: {reason}")]
    NoDriver {
        /// The back end that looked for it.
        backend: Backend,
        /// What was missing.
        reason: String,
    },
    /// A driver call failed.
    #[error("{backend}: {call} failed with {name} ({code})")]
    Driver {
        /// The back end that made the call.
        backend: Backend,
        /// The function.
        call: &'static str,
        /// Its return code.
        code: i64,
        /// The vendor's name for that code.
        name: String,
    },
    /// The driver refused an image.
    #[error("{backend}: the driver could not compile `{kernel}`: {log}")]
    Compile {
        /// The back end that loaded it.
        backend: Backend,
        /// The kernel's name.
        kernel: String,
        /// The driver's call, code and log.
        log: String,
    },
    /// An allocation did not fit.
    #[error("{backend}: out of memory allocating {bytes} bytes")]
    OutOfMemory {
        /// The back end that asked.
        backend: Backend,
        /// The size asked for.
        bytes: usize,
    },
    /// The device cannot do what was asked.
    #[error("{backend}: {reason}")]
    Unsupported {
        /// The back end that was asked.
        backend: Backend,
        /// The limit that was met.
        reason: String,
    },
}

//! An error, and whether the user has been given it.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;

static CLOCK: AtomicU64 = AtomicU64::new(0);

/// A number greater than any returned before.
pub(super) fn tick() -> u64 {
    CLOCK.fetch_add(1, Ordering::Relaxed) + 1
}

/// The error of one launch, shared with all those that it poisons.
pub(super) struct Failure {
    error: Error,
    /// When the failed launch was submitted.
    origin: u64,
    /// When the user was last given the error.
    reported: AtomicU64,
}

impl Failure {
    pub(super) fn new(error: Error, origin: u64) -> Self {
        Self {
            error,
            origin,
            reported: AtomicU64::new(0),
        }
    }

    pub(super) fn is_panic(&self) -> bool {
        self.error.as_panic().is_some()
    }

    /// Whether it is news for a launch submitted at `time`. It is for one that used a poisoned
    /// buffer after the user was told, since that is a new mistake.
    pub(super) fn is_news_for(&self, time: u64) -> bool {
        self.reported.load(Ordering::Relaxed) < time
    }

    /// The error, for the user. `launch` is when the launch that they asked about was submitted,
    /// or `None` if they asked about a buffer.
    pub(super) fn report(&self, launch: Option<u64>) -> Error {
        self.reported.fetch_max(tick(), Ordering::Relaxed);
        let mut error = self.error.clone();
        if let Error::Panic(panic) = &mut error {
            panic.inherited = launch != Some(self.origin);
        }
        error
    }
}

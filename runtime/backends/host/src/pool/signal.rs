//! Waiting for a change, by spinning and then by sleeping.

use std::hint;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use tercet_hal::driver::lock;
use tercet_hal::now;

/// How often a spinning thread polls between two readings of the clock.
const POLLS: usize = 32;

/// An event count. A thread reads the epoch, checks its condition, and then waits for a later epoch.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Signal {
    epoch: AtomicUsize,
    /// A sleeper sets this and then reads the epoch, and a notifier does the reverse, so at least
    /// one of them sees the other.
    has_sleepers: AtomicBool,
    mutex: Mutex<()>,
    changed: Condvar,
}

impl Signal {
    pub(super) fn epoch(&self) -> usize {
        self.epoch.load(SeqCst)
    }

    /// Starts a new epoch. It makes no system call unless a thread has gone to sleep since the last.
    pub(super) fn notify(&self) {
        self.epoch.fetch_add(1, SeqCst);
        if self.has_sleepers.load(SeqCst) {
            let guard = lock(&self.mutex);
            self.has_sleepers.store(false, SeqCst);
            drop(guard);
            self.changed.notify_all();
        }
    }

    /// Waits until the epoch is no longer `seen`.
    pub(super) fn wait(&self, seen: usize, spin: Duration) {
        if spin_until(spin, || self.epoch() != seen) {
            return;
        }
        let woken = self.changed.wait_while(lock(&self.mutex), |()| {
            self.epoch() == seen && {
                self.has_sleepers.store(true, SeqCst);
                self.epoch() == seen
            }
        });
        drop(woken.unwrap_or_else(PoisonError::into_inner));
    }
}

/// Spins for at most about `limit`, and returns whether `condition` came to hold.
pub(super) fn spin_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    if limit.is_zero() {
        return condition();
    }
    let mut deadline = None;
    loop {
        for _ in 0..POLLS {
            if condition() {
                return true;
            }
            hint::spin_loop();
        }
        let time = now();
        if time >= *deadline.get_or_insert(time + limit) {
            return false;
        }
    }
}

//! Waiting for a change, by spinning and then by sleeping.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{hint, thread};

use tercet_hal::driver::lock;
use tercet_hal::now;

/// How often a spinning thread polls between two readings of the clock.
const POLLS: usize = 32;
/// How long a thread spins before it first yields.
const PATIENCE: Duration = Duration::from_micros(4);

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

    /// Sleeps until the epoch is no longer `seen`.
    pub(super) fn sleep(&self, seen: usize) {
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
    spin(limit, false, condition)
}

/// Does the same, but soon lets other threads have the core, in case the one that it waits for needs it.
/// On a busy machine that gives up a time slice, so it is for a thread that nobody is waiting for.
pub(super) fn yield_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    spin(limit, true, condition)
}

fn spin(limit: Duration, may_yield: bool, condition: impl Fn() -> bool) -> bool {
    if limit.is_zero() {
        return condition();
    }
    let mut start = None;
    loop {
        for _ in 0..POLLS {
            if condition() {
                return true;
            }
            hint::spin_loop();
        }
        let time = now();
        match time - *start.get_or_insert(time) {
            spun if spun >= limit => return false,
            spun if may_yield && spun >= PATIENCE => thread::yield_now(),
            _ => {}
        }
    }
}

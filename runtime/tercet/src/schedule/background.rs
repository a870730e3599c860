//! Threads that block so that the user's need not. Each job has one to itself.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use tercet_hal::driver::generation;
use tercet_hal::exit::{self, Busy};

use crate::lock;

/// How long a thread waits for another job.
const LINGER: Duration = Duration::from_secs(1);
/// Host tasks run here, and kernels while a thread waits for the pool.
const STACK_BYTES: usize = 16 << 20;

type Job = Box<dyn FnOnce() + Send>;

struct Jobs {
    /// There is an idle or new thread for each.
    waiting: VecDeque<Job>,
    idle: usize,
    generation: u64,
}

static JOBS: Mutex<Jobs> = Mutex::new(Jobs {
    waiting: VecDeque::new(),
    idle: 0,
    generation: 0,
});
static ARRIVED: Condvar = Condvar::new();

thread_local! {
    /// Set while this is a background thread that may call a driver.
    static BUSY: RefCell<Option<Busy>> = const { RefCell::new(None) };
    /// The timeline whose task this thread is running the user's code for.
    static INSIDE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Runs `job` on another thread, or on this one where there can be no other.
pub(super) fn spawn(job: impl FnOnce() + Send + 'static) {
    if let Err(job) = try_spawn(Box::new(job)) {
        job();
    }
}

pub(super) fn try_spawn(job: Job) -> Result<(), Job> {
    exit::watch_thread();
    let mut jobs = lock(&JOBS);
    if jobs.generation != generation() {
        // These are the parent's, whose threads a forked child lacks.
        std::mem::forget(std::mem::take(&mut jobs.waiting));
        (jobs.idle, jobs.generation) = (0, generation());
    }
    if jobs.idle == jobs.waiting.len() {
        let builder = thread::Builder::new().name("tercet-queue".into());
        if builder.stack_size(STACK_BYTES).spawn(serve).is_err() {
            return Err(job);
        }
        jobs.idle += 1;
    }
    jobs.waiting.push_back(job);
    ARRIVED.notify_one();
    Ok(())
}

/// Runs code that calls no driver for us, and so need not hold up the end of the process.
pub(super) fn idle<R>(wait: impl FnOnce() -> R) -> R {
    let was_busy = BUSY.try_with(|busy| busy.take().is_some()) == Ok(true);
    let result = wait();
    if was_busy {
        BUSY.set(Some(Busy::enter()));
    }
    result
}

/// Runs the user's code for a task of `timeline`. It does not unwind.
pub(super) fn inside<R>(timeline: u64, code: impl FnOnce() -> R) -> thread::Result<R> {
    let outer = INSIDE.replace(Some(timeline));
    let result = idle(|| std::panic::catch_unwind(std::panic::AssertUnwindSafe(code)));
    INSIDE.set(outer);
    result
}

/// The timeline that this thread is [`inside`]. Any of its tasks may be waiting for the thread.
pub(super) fn current_timeline() -> Option<u64> {
    INSIDE.get()
}

fn serve() {
    let mut jobs = lock(&JOBS);
    loop {
        let waited = ARRIVED.wait_timeout_while(jobs, LINGER, |jobs| jobs.waiting.is_empty());
        jobs = waited.unwrap_or_else(PoisonError::into_inner).0;
        jobs.idle -= 1;
        let Some(job) = jobs.waiting.pop_front() else {
            return;
        };
        drop(jobs);
        BUSY.set(Some(Busy::enter()));
        job();
        BUSY.set(None);
        jobs = lock(&JOBS);
        jobs.idle += 1;
    }
}

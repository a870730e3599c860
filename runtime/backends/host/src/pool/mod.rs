//! The threads, and the queue of jobs that they work through.

mod signal;
#[cfg(test)]
mod tests;
mod threads;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockWriteGuard};
use std::thread;

use tercet_hal::driver::{generation, lock};

use crate::job::{Job, WAITER};
use signal::{Signal, spin_until, yield_until};
pub(crate) use threads::Threads;

/// The pool, and the fork generation of the process that started it. A child has none of its parent's
/// workers, and must not finish their jobs.
static SHARED: Mutex<Option<(u64, &Pool)>> = Mutex::new(None);

pub(crate) struct Pool {
    threads: Threads,
    /// How many workers the system allowed.
    workers: OnceLock<usize>,
    queue: Queue,
    /// Tells workers that the queue has a new head.
    started: Signal,
    /// Tells waiters that a job is done.
    retired: Signal,
}

#[derive(Default)]
#[repr(align(128))]
struct Queue {
    /// A thread reads this once for each job.
    jobs: RwLock<Jobs>,
    /// Whether there are any. It is cleared after the last is marked done.
    is_busy: AtomicBool,
}

#[derive(Default)]
struct Jobs {
    all: VecDeque<Arc<Job>>,
    /// How many of them are not known to be brief.
    long: usize,
}

impl Pool {
    /// The process's pool. The first call starts as many of its workers as the system allows.
    pub(crate) fn shared(threads: Threads) -> &'static Self {
        let mut known = lock(&SHARED);
        known.take_if(|known| known.0 != generation());
        let start = || (generation(), Self::start(threads));
        known.get_or_insert_with(start).1
    }

    /// The process's pool, if it has been started.
    pub(crate) fn running() -> Option<&'static Self> {
        let (owner, pool) = (*lock(&SHARED))?;
        (owner == generation()).then_some(pool)
    }

    fn start(threads: Threads) -> &'static Self {
        tercet_hal::stay_loaded();
        let pool: &Self = Box::leak(Box::new(Self {
            threads,
            workers: OnceLock::new(),
            queue: Queue::default(),
            started: Signal::default(),
            retired: Signal::default(),
        }));
        let spawn = |&number: &usize| {
            let builder = thread::Builder::new().name(format!("tercet-{number}"));
            builder.spawn(move || pool.serve(number)).is_ok()
        };
        (pool.workers).get_or_init(|| (1..=threads.workers).take_while(spawn).count());
        pool
    }

    /// The number of threads that a job is divided among.
    #[inline]
    pub(crate) fn threads(&self) -> usize {
        (self.workers.get()).map_or(1, |workers| self.threads.total.min(workers + 1))
    }

    /// Whether any thread but the caller's can run a job.
    #[inline]
    pub(crate) fn has_workers(&self) -> bool {
        self.workers.get().is_some_and(|&workers| workers > 0)
    }

    /// Whether every job so far is done.
    pub(crate) fn is_idle(&self) -> bool {
        !self.queue.is_busy.load(Ordering::Acquire)
    }

    /// Queues `job`. If it and all before it are brief, helps to finish them.
    pub(crate) fn submit(&self, job: &Arc<Job>) {
        if self.push(self.jobs(), job) {
            // A caller that stays ahead of the workers would never find the pool idle again, and so
            // never go back to running brief launches itself.
            self.wait(job);
        }
    }

    /// Runs `job` to its end, or returns `false` if it would have to wait for another.
    pub(crate) fn run_if_idle(&self, job: &Arc<Job>) -> bool {
        let jobs = self.jobs();
        if !jobs.all.is_empty() {
            return false;
        }
        self.push(jobs, job);
        self.wait(job);
        true
    }

    pub(crate) fn wait(&self, job: &Job) {
        while !job.is_done() {
            let (seen, head) = (self.retired.epoch(), self.head());
            // The head may by now be a later job, which is no business of a waiter.
            if !job.is_done()
                && !self.help(head, WAITER)
                && !spin_until(self.threads.spin, || self.retired.epoch() != seen)
            {
                self.retired.sleep(seen);
            }
        }
    }

    fn serve(&self, number: usize) {
        loop {
            let seen = self.started.epoch();
            if !self.help(self.head(), number)
                && !yield_until(self.threads.spin, || self.started.epoch() != seen)
            {
                self.started.sleep(seen);
            }
        }
    }

    /// Queues `job`, and returns whether all in the queue are brief.
    fn push(&self, mut jobs: RwLockWriteGuard<'_, Jobs>, job: &Arc<Job>) -> bool {
        jobs.all.push_back(Arc::clone(job));
        jobs.long += usize::from(!job.is_brief());
        self.queue.is_busy.store(true, Ordering::Release);
        let (is_head, are_brief) = (jobs.all.len() == 1, jobs.long == 0);
        drop(jobs);
        if is_head {
            self.started.notify();
        }
        are_brief
    }

    fn head(&self) -> Option<Arc<Job>> {
        if self.is_idle() {
            return None;
        }
        let jobs = (self.queue.jobs.read()).unwrap_or_else(PoisonError::into_inner);
        jobs.all.front().cloned()
    }

    /// Runs blocks of `head` as the thread of this `number`. If that finishes it, retires it and
    /// returns `true`.
    fn help(&self, head: Option<Arc<Job>>, number: usize) -> bool {
        let Some(job) = head.filter(|job| job.help(number)) else {
            return false;
        };
        let mut jobs = self.jobs();
        jobs.all.pop_front();
        jobs.long -= usize::from(!job.is_brief());
        job.mark_done();
        let is_busy = !jobs.all.is_empty();
        self.queue.is_busy.store(is_busy, Ordering::Release);
        drop(jobs);
        self.retired.notify();
        if is_busy {
            self.started.notify();
        }
        true
    }

    fn jobs(&self) -> RwLockWriteGuard<'_, Jobs> {
        (self.queue.jobs.write()).unwrap_or_else(PoisonError::into_inner)
    }
}

//! One command, shared by the threads that run it.

mod shares;
#[cfg(test)]
pub(crate) mod tests;

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tercet_bundle::Block;
use tercet_hal::stack::{LARGE_STACK_BYTES, with_stack};
use tercet_hal::{Outcome, now};

use crate::floats::in_default_environment;
use crate::load::Load;
use crate::pace::Pace;
use crate::partition::Partition;
use shares::Shares;

/// The number of a thread that helps while it waits. It owns the first share, and workers the others.
pub(crate) const WAITER: usize = 0;

/// What a job does with its blocks.
pub trait Work: Send + Sync + 'static {
    /// Runs one block without unwinding. `Break` abandons the later blocks that have not started.
    ///
    /// # Safety
    /// What the work points to is alive, and `block` holds items of it which no other call runs.
    unsafe fn run(&self, block: &Block) -> ControlFlow<()>;

    /// Ends this thread's part in a job. It follows the thread's last block.
    ///
    /// # Safety
    /// The thread has run a block that does not count as finished yet.
    unsafe fn leave(&self) {}

    /// The stack that a block's variables take, which is zero if that is unknown. It is `None` for
    /// work that runs no kernel, and so needs neither a stack nor a floating-point environment.
    fn stack_bytes(&self) -> Option<usize>;

    /// How the work ended, once no block is running.
    fn outcome(&self) -> Outcome;
}

/// Calls `run` on the stack and in the floating-point environment that `work` needs.
pub(crate) fn in_context<R>(work: &(impl Work + ?Sized), run: impl FnOnce() -> R) -> R {
    let Some(variables) = work.stack_bytes() else {
        return run();
    };
    with_stack(variables.saturating_add(LARGE_STACK_BYTES), || {
        in_default_environment(run)
    })
}

pub(crate) struct Job<W: ?Sized = dyn Work> {
    shares: Shares,
    is_brief: bool,
    /// Whether the first share's owner has come.
    has_waiter: AtomicBool,
    done: AtomicBool,
    /// Where its time is recorded, and for how many items.
    pace: Option<(Arc<Pace>, usize)>,
    /// The nanoseconds that threads have spent on it.
    busy: AtomicU64,
    /// When the job started and ended, if it is timed.
    times: Option<Box<[OnceLock<Duration>; 2]>>,
    work: W,
}

impl<W: Work> Job<W> {
    /// Creates a job for the items of `load` from `first` on.
    ///
    /// # Safety
    /// `work` has those items, and what it points to lives until the job is done. `first` is zero, or
    /// a cut of the [`Partition`] among as many `threads`, short of the end.
    pub(crate) unsafe fn new(work: W, load: &Load<'_>, threads: usize, first: usize) -> Self {
        Self {
            shares: Shares::new(Partition::new(load, threads), first),
            is_brief: load.is_brief && first == 0,
            has_waiter: AtomicBool::new(false),
            done: AtomicBool::new(false),
            pace: load.pace.map(|(pace, items)| (Arc::clone(pace), items)),
            busy: AtomicU64::new(0),
            times: None,
            work,
        }
    }

    /// Makes the job record its times. It has a `start` if its first items have run.
    pub(crate) fn time(&mut self, start: Option<Duration>) {
        let start = start.map_or_else(OnceLock::new, OnceLock::from);
        self.times = Some(Box::new([start, OnceLock::new()]));
    }
}

impl Job {
    /// Runs blocks as the thread of this `number`, until none is left to claim. Returns `true` to the
    /// thread that finishes last.
    pub(crate) fn help(&self, number: usize) -> bool {
        if number == WAITER {
            self.has_waiter.store(true, Ordering::Relaxed);
        }
        let mut shares = self.shares.visit(number).peekable();
        shares.peek().is_some() && in_context(&self.work, || self.run_shares(shares, number))
    }

    fn run_shares(&self, shares: impl Iterator<Item = usize>, number: usize) -> bool {
        // SAFETY: a claimed block is this thread's alone, and the job is not done until it is counted.
        let run = |block: &Block| unsafe { self.work.run(block) };
        let (start, mut finished) = (now(), 0);
        if let Some([first_start, _]) = self.times.as_deref() {
            first_start.get_or_init(|| start);
        }
        for at in shares {
            while let items @ 1.. = self.shares.advance(at, run) {
                finished += items;
                // If nobody waits, a panic among the first items must still stop the launch soon.
                if number == WAITER + 1 && at == number && !self.has_waiter.load(Ordering::Relaxed)
                {
                    finished += self.shares.advance(WAITER, run);
                }
            }
        }
        if finished == 0 {
            return false;
        }
        // SAFETY: this thread's blocks are counted only below.
        unsafe { self.work.leave() };
        let nanos = now().saturating_sub(start).as_nanos() as u64;
        self.busy.fetch_add(nanos, Ordering::Relaxed);
        let is_last = self.shares.count(finished);
        if is_last
            && let Some((pace, items)) = &self.pace
            && !self.shares.has_failed()
        {
            let busy = Duration::from_nanos(self.busy.load(Ordering::Relaxed));
            pace.record(*items, busy);
        }
        is_last
    }

    pub(crate) fn is_brief(&self) -> bool {
        self.is_brief
    }

    pub(crate) fn mark_done(&self) {
        if let Some([_, end]) = self.times.as_deref() {
            end.get_or_init(now);
        }
        self.done.store(true, Ordering::Release);
    }

    pub(crate) fn is_done(&self) -> bool {
        self.done.load(Ordering::Acquire)
    }

    pub(crate) fn outcome(&self) -> Outcome {
        self.work.outcome()
    }

    pub(crate) fn times(&self) -> Option<Range<Duration>> {
        let [start, end] = self.times.as_deref()?;
        Some(*start.get()?..*end.get()?)
    }
}

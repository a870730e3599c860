//! Jobs under many interleavings of their threads, and in chosen ones.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::{Mutex, atomic};

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, FailurePersistence, Runner};

use super::*;

thread_local!(static IN_MODEL: Cell<bool> = const { Cell::new(false) });

/// An atomic before each use of which shuttle may run another thread.
pub(super) struct AtomicUsize(atomic::AtomicUsize);

impl AtomicUsize {
    pub(super) fn new(value: usize) -> Self {
        Self(value.into())
    }
}

impl Deref for AtomicUsize {
    type Target = atomic::AtomicUsize;

    fn deref(&self) -> &Self::Target {
        if IN_MODEL.get() {
            shuttle::thread::sleep(Duration::ZERO);
        }
        &self.0
    }
}

/// The blocks of one row that have run, in the order in which they started.
pub(crate) type Log = Arc<Mutex<Vec<Range<usize>>>>;

/// Work that logs each block, and then calls a closure.
pub(crate) struct Logged<F>(pub(crate) Log, pub(crate) F);

impl<F: Fn(Range<usize>) -> ControlFlow<()> + Send + Sync + 'static> Work for Logged<F> {
    unsafe fn run(&self, block: &Block) -> ControlFlow<()> {
        let items = block.start[0]..block.end[0];
        self.0.lock().unwrap().push(items.clone());
        self.1(items)
    }

    fn stack_bytes(&self) -> Option<usize> {
        None
    }

    fn outcome(&self) -> Outcome {
        Outcome::Done
    }
}

/// A job over a row of `items`.
pub(crate) fn logged(
    items: usize,
    threads: usize,
    run: impl Fn(Range<usize>) -> ControlFlow<()> + Send + Sync + 'static,
) -> (Arc<Job>, Log) {
    let (log, load) = (Log::default(), Load::unknown([items, 1, 1]));
    // SAFETY: the work points to nothing.
    let job = unsafe { Job::new(Logged(log.clone(), run), &load, threads, 0) };
    (Arc::new(job), log)
}

/// How many items from 0 on have run, with no gap. None may have run twice.
pub(crate) fn prefix(log: &Log) -> usize {
    let mut blocks = log.lock().unwrap().clone();
    blocks.sort_by_key(|block| block.start);
    assert!(blocks.is_sorted_by(|a, b| a.end <= b.start), "{blocks:?}");
    (blocks.iter()).fold(
        0,
        |end, block| if block.start == end { block.end } else { end },
    )
}

fn failing_at(bad: &'static [usize]) -> impl Fn(Range<usize>) -> ControlFlow<()> {
    move |block| match bad.iter().any(|item| block.contains(item)) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    }
}

#[test]
fn in_any_interleaving_items_run_once_up_to_the_lowest_failure_and_one_thread_is_last() {
    let scenario = || {
        for (bad, reached) in [(&[][..], 23), (&[9, 17, 22][..], 10)] {
            let (job, log) = logged(23, 3, failing_at(bad));
            // There are two waiters, and a worker that has no share.
            let helpers = [WAITER, WAITER, 1, 2, 3].map(|number| {
                let (job, log) = (Arc::clone(&job), Arc::clone(&log));
                shuttle::thread::spawn(move || job.help(number).then(|| log.lock().unwrap().len()))
            });
            let last = Vec::from_iter(helpers.into_iter().flat_map(|one| one.join().unwrap()));
            assert_eq!(last, [log.lock().unwrap().len()]);
            assert!(prefix(&log) >= reached);
        }
    };
    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::None;
    IN_MODEL.set(true);
    Runner::new(RandomScheduler::new_from_seed(1, 150), config.clone()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(1, 3, 150), config).run(scenario);
    IN_MODEL.set(false);
}

#[test]
fn a_thread_runs_its_own_share_first_and_then_those_of_absent_threads() {
    let (threads, share) = (64, 4096);
    for number in [WAITER, 2, 37, 63] {
        let (job, log) = logged(threads * share, threads, failing_at(&[]));
        assert!(job.help(number));
        assert_eq!(prefix(&log), threads * share);
        let mut next = number * share;
        for block in log.lock().unwrap().iter() {
            assert_eq!(block.start, next);
            next = block.end % (threads * share);
        }
    }
}

#[test]
fn an_early_failure_stops_a_huge_job_soon_whether_or_not_a_thread_waits() {
    for (number, blocks) in [(WAITER, 1), (1, 2)] {
        let (job, log) = logged(usize::MAX / 2, 8, failing_at(&[5]));
        assert!(job.help(number));
        assert_eq!(log.lock().unwrap().len(), blocks);
    }
}

//! Pools with more threads than the machine may have cores.

use std::ops::{ControlFlow, Range};
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use super::*;
use crate::caller;
use crate::job::tests::{Log, Logged, logged, prefix};
use crate::load::Load;
use crate::pace::{BRIEF, Pace};

/// A pool whose threads sleep as soon as they are idle.
fn pool(threads: usize) -> &'static Pool {
    Pool::start(Threads::new(Some(threads), 1))
}

#[test]
fn jobs_from_several_threads_run_one_at_a_time_and_each_item_once() {
    static RUNNING: Mutex<(usize, usize)> = Mutex::new((0, 0));
    let pool = pool(16);
    let submit = |id: usize| {
        let items = 1 + id * 7919 % 3000;
        let (job, log) = logged(items, pool.threads(), move |block| {
            let (current, left) = &mut *lock(&RUNNING);
            if *left == 0 {
                (*current, *left) = (id, items);
            }
            if *current != id {
                return ControlFlow::Break(());
            }
            *left -= block.len();
            ControlFlow::Continue(())
        });
        pool.submit(&job);
        (job, log, items)
    };
    thread::scope(|scope| {
        for first in [0, 40, 80] {
            scope.spawn(move || {
                for id in (first..first + 40).step_by(2) {
                    let jobs = [submit(id), submit(id + 1)];
                    pool.wait(&jobs[1].0);
                    for (job, log, items) in jobs {
                        assert!(job.is_done());
                        assert_eq!(prefix(&log), items);
                    }
                }
            });
        }
    });
    assert_eq!(lock(&RUNNING).1, 0);
}

#[test]
fn each_launch_gives_a_thread_the_same_share() {
    let (threads, share) = (64, 1024);
    let pool = pool(threads);
    let owners = || {
        let owners = Arc::new(Mutex::new(vec![None; threads]));
        let (seen, all_started) = (Arc::clone(&owners), Barrier::new(threads));
        let (job, _) = logged(threads * share, threads, move |block| {
            if block.start % share == 0 {
                lock(&seen)[block.start / share] = Some(thread::current().id());
                // No thread gets as far as stealing before each has begun.
                all_started.wait();
            }
            ControlFlow::Continue(())
        });
        assert!(pool.run_if_idle(&job));
        lock(&owners).clone()
    };
    let first = owners();
    assert_eq!(first[0], Some(thread::current().id()));
    assert_eq!([owners(), owners()], [first.clone(), first]);
}

#[test]
fn others_finish_the_share_of_a_thread_that_is_stuck_and_nobody_need_wait() {
    let (pool, items) = (pool(8), 1 << 16);
    let left = AtomicUsize::new(items);
    let (job, log) = logged(items, 8, move |block| {
        left.fetch_sub(block.len(), Ordering::Relaxed);
        while block.start == items / 2 && left.load(Ordering::Relaxed) > 0 {
            thread::yield_now();
        }
        ControlFlow::Continue(())
    });
    pool.submit(&job);
    while !job.is_done() {
        thread::yield_now();
    }
    assert_eq!(prefix(&log), items);
}

#[test]
fn a_launch_that_proves_long_is_handed_to_the_pool_and_is_no_longer_brief() {
    let (pool, items, pace) = (pool(4), 5000, Arc::new(Pace::new()));
    pace.record(items, Duration::from_nanos(100));
    let mut load = Load::unknown([items, 1, 1]);
    (load.expected, load.pace) = (pace.expected(items), Some((&pace, items)));
    assert!(load.expected.unwrap() <= BRIEF);

    let log = Log::default();
    let work = Logged(log.clone(), |block: Range<usize>| {
        if block.start < 256 {
            thread::sleep(2 * BRIEF);
        }
        ControlFlow::Continue(())
    });
    // SAFETY: the work points to nothing.
    let first = unsafe { caller::run(&work, &load, Some(4)) }.unwrap();
    assert_eq!((first, prefix(&log)), (256, 256));
    assert!(pace.expected(items).unwrap() > BRIEF);

    // SAFETY: the work points to nothing, and `first` is where the caller stopped.
    let job: Arc<Job> = Arc::new(unsafe { Job::new(work, &load, 4, first) });
    assert!(pool.run_if_idle(&job));
    assert_eq!(prefix(&log), items);
}

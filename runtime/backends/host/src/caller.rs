//! Running a command on the thread that submits it.

use std::ops::ControlFlow;

use tercet_bundle::Block;
use tercet_hal::now;

use crate::job::in_context;
use crate::load::Load;
use crate::pace::BRIEF;
use crate::partition::{MAX_ITEMS, Partition};
use crate::{Work, arguments};

/// A launch that should be brief starts with this fraction of its items, to see whether it is.
const PROBE_FRACTION: usize = 32;
/// How many probes in a row must be slow. One may be so because the thread was interrupted.
const PROBES: usize = 2;

/// Runs the items of `load`. If a pool of so many `threads` could take over and they prove slow, it
/// stops, and returns the first that has not run.
///
/// # Safety
/// `work` has those items, what it points to is alive, and no other thread runs it.
pub(crate) unsafe fn run(
    work: &impl Work,
    load: &Load<'_>,
    threads: Option<usize>,
) -> Option<usize> {
    // SAFETY: the caller vouches for the work, which no other thread runs, and no two blocks below
    // overlap.
    let run = |block: &Block| unsafe { arguments::alone(|| work.run(block)) };
    in_context(work, || {
        let (Some(threads), Some((pace, weight))) = (threads, load.pace) else {
            let _ = run_all(load, run);
            return None;
        };
        // The time may depend on arguments or data, which earlier launches say nothing of.
        let (partition, start) = (Partition::new(load, threads), now());
        let items = partition.items();
        let (mut first, mut probe_start) = (0, start);
        for probe in 1..=PROBES {
            let (block, len) = partition.block_at(first, (items / PROBE_FRACTION).max(1));
            run(&block).continue_value()?;
            first += len;
            let time = now() - probe_start;
            if time <= BRIEF || first == items {
                break;
            }
            if probe == PROBES {
                pace.record(weight, time.mul_f32(items as f32 / len as f32));
                return Some(first);
            }
            probe_start += time;
        }
        run_from(&partition, first, run).continue_value()?;
        pace.record(weight, now() - start);
        None
    })
}

fn run_all(load: &Load<'_>, run: impl Fn(&Block) -> ControlFlow<()>) -> ControlFlow<()> {
    let (start, end) = ([0; 3], load.extent);
    match end.iter().product::<usize>() <= MAX_ITEMS {
        true => run(&Block { start, end }),
        false => run_from(&Partition::new(load, 1), 0, run),
    }
}

/// Runs the items from the cut `first` on, in as few blocks as may be.
fn run_from(
    partition: &Partition,
    mut first: usize,
    run: impl Fn(&Block) -> ControlFlow<()>,
) -> ControlFlow<()> {
    while first < partition.items() {
        let (block, items) = partition.block_at(first, MAX_ITEMS);
        run(&block)?;
        first += items;
    }
    ControlFlow::Continue(())
}

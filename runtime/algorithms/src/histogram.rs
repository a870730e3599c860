//! Counting the items of a chain by value. Runs of them are counted into tables, which are then added up.

use std::ops::Range;

use tercet::Result;
use tercet::atomic::Ordering::Relaxed;
use tercet::prelude::*;
use tercet::range::Gpus;

use crate::chain::{Input, ParIter, Read, Reader, Source};
use crate::partition::{GROUP, RUN, STREAMS, cpu_groups, gpu_groups, is_cpu, run_length, run_of};

/// The maximum number of bins that a group counts in local memory. Every device has room for twice that.
const LOCAL_BINS: usize = 4096;
/// The maximum number of bins that a CPU counts on its stack.
const BYTE_BINS: usize = 256;
/// The maximum number of items for one table, so that its counts cannot overflow.
const MAX_RUN: usize = 1 << 31;

impl<S: Source<Item = usize>> ParIter<'_, S> {
    /// Sets each element of `counts` to the number of items that equal its index. It is a kernel panic
    /// if one is beyond them.
    ///
    /// ```
    /// # use {tercet::prelude::*, tercet_algorithms::*};
    /// let (queue, x, mut counts) = (Queue::new()?, Buffer::from_slice(&[0.1, 0.7, 0.9]), Buffer::filled(2, 0));
    /// x.par_iter(&queue).map(|x| (2.0 * x) as usize).histogram(&mut counts)?;
    /// assert_eq!(counts.to_vec()?, [1, 2]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn histogram(self, counts: &mut Span<usize>) -> Result<Event> {
        let (queue, input) = (self.queue, Input(self.source));
        let (len, bins) = (self.source.positions()?, counts.len());
        if is_cpu(queue) && len <= RUN && bins > 0 {
            let views = (input, counts.chunks_mut(bins));
            return queue.parallel_for(cpu_groups(1), views, |_, (input, counts)| {
                counts.iter_mut().for_each(|count| *count = 0);
                input.visit(0..input.len(), |_, bin| {
                    bin.into_iter().for_each(|bin| counts[bin] += 1)
                });
            });
        }
        let is_global = !is_cpu(queue) && bins > LOCAL_BINS;
        let run = if is_global {
            MAX_RUN
        } else {
            run_length(queue, len, RUN.max(bins)).min(MAX_RUN)
        };
        let (runs, width) = (len.div_ceil(run), bins.max(1));
        let mut tables = Buffer::filled_on(queue, runs.saturating_mul(width), 0_u32)?;

        if is_global {
            queue.parallel_for(
                len.only_on::<Gpus>(),
                (input, tables.atomic()),
                move |at, (input, tables)| {
                    if let Some(bin) = input.get(at) {
                        tables[at / MAX_RUN * bins..][..bins][bin].fetch_add(1, Relaxed);
                    }
                },
            )?;
        } else if is_cpu(queue) {
            let views = (input, tables.chunks_mut(width));
            queue.parallel_for(cpu_groups(runs), views, move |group, (input, table)| {
                let (table, own) = (&mut table[..bins], run_of(group.id(), run, input.len()));
                if bins > BYTE_BINS {
                    return visit_streams(own, input, |_, bin| increment(&mut table[bin]));
                }
                // These tables have a constant size, so the bounds check of a `u8` bin folds away.
                // With one for each stream, equal items seldom form a dependency chain.
                let mut small = [[0; BYTE_BINS]; STREAMS];
                visit_streams(own, input, |stream, bin| {
                    assert!(bin < BYTE_BINS, "an item is beyond the counts: {bin}");
                    increment(&mut small[stream][bin])
                });
                for bin in 0..BYTE_BINS {
                    let count = small
                        .iter()
                        .fold(0, |sum: u32, counts| sum.wrapping_add(counts[bin]));
                    if count > 0 {
                        table[bin] = count;
                    }
                }
            })?;
        } else {
            let views = (
                input,
                tables.group_chunks_mut(width),
                local::atomic(bins, 0),
            );
            queue.parallel_for(
                gpu_groups(runs),
                views,
                move |group, (input, mut table, own)| {
                    for at in run_of(group.id(), run, input.len())
                        .skip(group.local_id())
                        .step_by(GROUP)
                    {
                        if let Some(bin) = input.get(at) {
                            own[bin].fetch_add(1, Relaxed);
                        }
                    }
                    group.barrier();
                    group.write(table.striped(), |stripe| {
                        stripe.for_each(|(bin, count)| {
                            *count = own.get(bin).map_or(0, |counter| counter.load(Relaxed))
                        });
                    });
                },
            )?;
        }
        sum_tables(queue, &tables, counts)
    }
}

/// Calls `count` on each item at the positions `own`, with the number of the stream that read it.
#[inline]
fn visit_streams(
    own: Range<usize>,
    input: Reader<impl Read<Item = usize>>,
    mut count: impl FnMut(usize, usize),
) {
    let own = own.start..own.end.min(input.len());
    let steps = own.len() / STREAMS;
    for at in own.start..own.start + steps {
        for stream in 0..STREAMS {
            // SAFETY: the streams lie in `own`, and that in the input.
            if let Some(bin) = unsafe { input.get_unchecked(at + stream * steps) } {
                count(stream, bin);
            }
        }
    }
    input.visit(own.start + STREAMS * steps..own.end, |_, bin| {
        bin.into_iter().for_each(|bin| count(0, bin))
    });
}

#[inline]
fn increment(count: &mut u32) {
    *count = count.wrapping_add(1);
}

fn sum_tables(queue: &Queue, tables: &Span<u32>, counts: &mut Span<usize>) -> Result<Event> {
    let bins = counts.len();
    let runs = tables.len() / bins.max(1);
    queue.parallel_for(
        bins,
        (tables, counts.each_mut()),
        move |bin, (tables, count)| {
            *count = (0..runs).map(|run| tables[run * bins + bin] as usize).sum();
        },
    )
}

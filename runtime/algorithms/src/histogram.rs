//! Counting the items of a chain by value. Runs of them are counted into tables, which are then added up.

use tercet::Result;
use tercet::atomic::Ordering::Relaxed;
use tercet::prelude::*;

use crate::chain::{Input, ParIter, Source};
use crate::style::{GROUP, RUN, STREAMS, groups, is_cpu, run_of, share};

/// The most bins that a group counts in local memory. Every device has twice the room.
const LOCAL_BINS: usize = 4096;
/// A table counts no more items than this, so cannot overflow.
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
        let is_global = !is_cpu(queue) && bins > LOCAL_BINS;
        let run = if is_global {
            MAX_RUN
        } else {
            share(queue, len, RUN.max(bins)).min(MAX_RUN)
        };
        let (runs, width) = (len.div_ceil(run), bins.max(1));
        let mut tables = Buffer::filled_on(queue, runs.saturating_mul(width), 0_u32)?;

        if is_global {
            queue.parallel_for(len, (input, tables.atomic()), move |at, (input, tables)| {
                if let Some(bin) = input.get(at) {
                    tables[at / MAX_RUN * bins..][..bins][bin].fetch_add(1, Relaxed);
                }
            })?;
        } else if is_cpu(queue) {
            let views = (input, tables.chunks_mut(width));
            queue.parallel_for(groups::<1>(runs), views, move |group, (input, table)| {
                let table = &mut table[..bins];
                let mut count = |bin: Option<usize>| {
                    bin.into_iter()
                        .for_each(|bin| table[bin] = table[bin].wrapping_add(1));
                };
                let own = run_of(group.id(), run, input.len());
                let steps = own.len() / STREAMS;
                for at in own.start..own.start + steps {
                    // SAFETY: the streams lie in the run.
                    (0..STREAMS)
                        .for_each(|it| count(unsafe { input.get_unchecked(at + it * steps) }));
                }
                input.visit(own.start + STREAMS * steps..own.end, |_, bin| count(bin));
            })?;
        } else {
            let views = (
                input,
                tables.group_chunks_mut(width),
                local::atomic(bins, 0),
            );
            queue.parallel_for(
                groups::<GROUP>(runs),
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
                            *count = own.get(bin).map_or(0, |it| it.load(Relaxed))
                        });
                    });
                },
            )?;
        }
        add_up(queue, &tables, counts)
    }
}

fn add_up(queue: &Queue, tables: &Span<u32>, counts: &mut Span<usize>) -> Result<Event> {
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

//! Reducing each run of a chain.
//!
//! Every device groups the terms in the same way. If the average segment is shorter than a *chunk*, each
//! is folded from left to right. Otherwise each chunk of a segment is reduced by a balanced tree, with the
//! identity for a missing item, and the chunks' totals are folded.

use std::ops::Range;

use tercet::prelude::*;
use tercet::range::Gpus;
use tercet::view::{Offset, Segments};
use tercet::{Error, Result};

use crate::chain::{Input, ParIter, Read, Reader, Source};
use crate::partition::{RUN, cpu_groups, is_cpu};

/// The length of a chunk, and the number of work-items that share one on a GPU.
const LANES: usize = 32;

impl<T: Element, S: Source<Item = T>> ParIter<'_, S> {
    /// [Reduces](Self::reduce) the items of each segment into an element of `to`. Segments count
    /// positions before any filter.
    ///
    /// A segment is the work of one thread or sub-group, so give a few very long ones to `reduce`.
    /// Floats have the same bits on every device.
    ///
    /// ```
    /// # use {tercet::{prelude::*, view::Segments}, tercet_algorithms::*};
    /// let (rows, mut sums) = (Segments::new(Buffer::from_slice(&[0_u32, 3, 3, 5]))?, Buffer::filled(3, 9));
    /// indices(&Queue::new()?, 5).reduce_segments(&rows, &mut sums, 0, |a, b| a + b)?;
    /// assert_eq!(sums.to_vec()?, [3, 0, 7]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn reduce_segments<O: Offset>(
        self,
        segments: &Segments<O>,
        to: &mut Span<T>,
        identity: T,
        combine: impl Fn(T, T) -> T + Element,
    ) -> Result<Event> {
        let (queue, input, offsets) = (self.queue, Input(self.source), segments.offsets());
        let (count, end, len) = (offsets.len() - 1, segments.end(), self.source.positions()?);
        if end > len {
            let reason = format!("they end at {end}, and the chain at {len}");
            return Err(Error::InvalidIndices {
                what: "segments",
                reason,
            });
        }
        if count != to.len() {
            return Err(Error::Lengths {
                first: count,
                second: to.len(),
            });
        }
        if end / LANES < count {
            return queue.parallel_for(
                count,
                (input, offsets, to.each_mut()),
                move |at, (input, offsets, to)| {
                    *to = input.fold(
                        offsets[at].widen()..offsets[at + 1].widen(),
                        identity,
                        combine,
                    );
                },
            );
        }
        if is_cpu(queue) {
            let each = RUN.div_ceil((end / count.max(1)).max(1));
            return queue.parallel_for(
                cpu_groups(count.div_ceil(each)),
                (input, offsets, to.chunks_mut(each)),
                move |group, (input, offsets, totals)| {
                    let bounds = offsets[group.id() * each..].windows(2);
                    for (total, bounds) in totals.iter_mut().zip(bounds) {
                        let positions = bounds[0].widen()..bounds[1].widen();
                        *total = reduce_chunks(input, positions, identity, combine);
                    }
                },
            );
        }
        let views = (input, offsets, to.per_sub_group_mut());
        queue.parallel_for(
            count.sub_groups::<LANES>().only_on::<Gpus>(),
            views,
            move |lanes, (input, offsets, to)| {
                let (mut next, end) =
                    (offsets[lanes.id()].widen(), offsets[lanes.id() + 1].widen());
                let mut total = identity;
                while next < end {
                    let at = next + lanes.lane();
                    let own = if at < end { input.get(at) } else { None };
                    total = combine(total, lanes.reduce(own.unwrap_or(identity), combine));
                    next += LANES;
                }
                if let Some(to) = to {
                    *to = total;
                }
            },
        )
    }
}

/// Reduces a segment on one thread, as the lanes of a sub-group would.
#[inline]
fn reduce_chunks<T: Element>(
    input: Reader<impl Read<Item = T>>,
    positions: Range<usize>,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> T {
    let (mut next, end) = (positions.start, positions.end.min(input.len()));
    let mut total = identity;
    while next < end {
        // SAFETY: each position is below `end`, and so in the input.
        let item = |lane| unsafe { input.get_unchecked(next + lane) }.unwrap_or(identity);
        let len = LANES.min(end - next);
        // The loop over a whole chunk has a constant length, so it needs no memory.
        let sum = if len == LANES {
            balanced_tree(item, combine)
        } else {
            let mut chunk = [identity; LANES];
            (0..len).for_each(|lane| chunk[lane] = item(lane));
            balanced_tree(|lane| chunk[lane], combine)
        };
        total = combine(total, sum);
        next += len;
    }
    total
}

/// Combines the terms of a chunk in pairs of neighbours, then those in pairs, and so on.
#[inline(always)]
fn balanced_tree<T: Copy>(term: impl Fn(usize) -> T, combine: impl Fn(T, T) -> T + Copy) -> T {
    #[inline(always)]
    fn pairs<T: Copy, const N: usize>(
        term: impl Fn(usize) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> [T; N] {
        std::array::from_fn(|pair| combine(term(2 * pair), term(2 * pair + 1)))
    }
    let level: [T; LANES / 2] = pairs(term, combine);
    let level: [T; LANES / 4] = pairs(|at| level[at], combine);
    let level: [T; LANES / 8] = pairs(|at| level[at], combine);
    let [left, right]: [T; LANES / 16] = pairs(|at| level[at], combine);
    combine(left, right)
}

//! The peers' loops, one for each way of calling a kernel's function.
//!
//! Under rayon, each task runs the same loop as the serial peer does, over its share of the output.
//! An `item` closure should be `#[inline(always)]`, so that it is compiled for each SIMD level.

use std::ops::{AddAssign, Range};

use rayon::prelude::*;

use super::race::{Peer, Race};
use crate::simd::widest;

/// The tasks for each of rayon's threads, so that they can even out their work.
const TASKS_PER_THREAD: usize = 4;

impl Race {
    /// The number of items, out of `items`, in one task.
    fn share(&self, items: usize) -> usize {
        items.div_ceil(rayon::current_num_threads() * TASKS_PER_THREAD)
    }

    /// Calls `task` with parts of `output`, each of whole `unit`s, and with the index of its first.
    fn split<T: Send>(&self, output: &mut [T], unit: usize, task: impl Fn(usize, &mut [T]) + Sync) {
        if self.peer == Peer::Loop {
            return task(0, output);
        }
        let units = self.share(output.len() / unit);
        let parts = output.par_chunks_mut(units * unit).enumerate();
        parts.for_each(|(number, part)| task(number * units, part));
    }

    /// Calls `item` with each element of `output`, and the one of `input` at the same index.
    pub fn zip<I: Sync, T: Send>(
        &self,
        input: &[I],
        output: &mut [T],
        item: impl Fn(&I, &mut T) + Sync,
    ) {
        self.split(output, 1, |first, part| {
            widest!(part, |part| {
                for (element, input) in part.iter_mut().zip(&input[first..]) {
                    item(input, element);
                }
            })
        });
    }

    /// Calls `item` with each element of `output`, and its index.
    pub fn each<T: Send>(&self, output: &mut [T], item: impl Fn(usize, &mut T) + Sync) {
        self.split(output, 1, |first, part| {
            widest!(part, |part| {
                for (index, element) in part.iter_mut().enumerate() {
                    item(first + index, element);
                }
            })
        });
    }

    /// Calls `item` with each row of `output`, and its index.
    pub fn rows<T: Send>(
        &self,
        output: &mut [T],
        width: usize,
        item: impl Fn(usize, &mut [T]) + Sync,
    ) {
        self.split(output, width, |first, part| {
            widest!(part, |part| {
                for (index, row) in part.chunks_mut(width).enumerate() {
                    item(first + index, row);
                }
            })
        });
    }

    /// Calls `item` with each cell of `output` that is at least `margin` from every edge.
    pub fn cells<T: Send>(
        &self,
        output: &mut [T],
        [height, width]: [usize; 2],
        margin: usize,
        item: impl Fn([usize; 2], &mut T) + Sync,
    ) {
        let inside = &mut output[margin * width..(height - margin) * width];
        self.rows(
            inside,
            width,
            #[inline(always)]
            |y, row| {
                for (x, cell) in row[margin..width - margin].iter_mut().enumerate() {
                    item([margin + y, margin + x], cell);
                }
            },
        );
    }

    /// Has `task` add ranges of `0..items` to accumulators, and combines those.
    pub fn fold<A: Clone + Send + Sync>(
        &self,
        items: usize,
        identity: A,
        combine: impl Fn(A, A) -> A + Send + Sync,
        task: impl Fn(Range<usize>, &mut A) + Sync,
    ) -> A {
        let run = |mut accumulator: A, range| {
            widest!(&mut accumulator, |accumulator| task(range, accumulator));
            accumulator
        };
        if self.peer == Peer::Loop {
            return run(identity, 0..items);
        }
        let share = self.share(items);
        let ranges = (0..items).into_par_iter().step_by(share);
        let ranges = ranges.map(|first| first..items.min(first + share));
        let partials = ranges.fold(|| identity.clone(), run);
        partials.reduce_with(combine).unwrap_or(identity)
    }

    /// Calls `item` with each row of `output`, its index and a running sum, and returns the total.
    pub fn sum_rows<T: Send>(
        &self,
        output: &mut [T],
        width: usize,
        item: impl Fn(usize, &mut [T], &mut f64) + Sync,
    ) -> f64 {
        let task = |first: usize, part: &mut [T]| {
            widest!(part, |part| {
                let mut sum = 0.0;
                for (index, row) in part.chunks_mut(width).enumerate() {
                    item(first + index, row, &mut sum);
                }
                sum
            })
        };
        if self.peer == Peer::Loop {
            return task(0, output);
        }
        let rows = self.share(output.len() / width);
        let parts = output.par_chunks_mut(rows * width).enumerate();
        parts.map(|(number, part)| task(number * rows, part)).sum()
    }

    /// Has `task` add ranges of `0..items` into `totals`, or under rayon into a copy for each thread.
    pub fn accumulate<T: Copy + Default + AddAssign + Send>(
        &self,
        items: usize,
        totals: &mut [T],
        task: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        if self.peer == Peer::Loop {
            return widest!(totals, |totals| task(0..items, totals));
        }
        let (share, len) = (items.div_ceil(rayon::current_num_threads()), totals.len());
        let copies = (0..items).into_par_iter().step_by(share).map(|first| {
            let (range, mut copy) = (first..items.min(first + share), vec![T::default(); len]);
            widest!(&mut *copy, |copy| task(range, copy));
            copy
        });
        for copy in copies.collect::<Vec<_>>() {
            for (total, part) in totals.iter_mut().zip(copy) {
                *total += part;
            }
        }
    }
}

//! Gathering the items of a chain into a new buffer.

use std::mem::{self, MaybeUninit};

use tercet::Result;
use tercet::prelude::*;
use tercet::range::{Cpus, DeviceClass, Gpus};

use crate::chain::{Input, ParIter, Source};
use crate::partition::{GROUP, RUN, is_cpu, run_of};
use crate::scan::offsets;

/// The number of positions that each work-item handles on a GPU.
const GPU_RUN: usize = 16;

impl<T: Element, S: Source<Item = T>> ParIter<'_, S> {
    /// Collects the items, in order, into a new buffer on the device. It waits for the result.
    ///
    /// ```
    /// # use {tercet::prelude::*, tercet_algorithms::*};
    /// let odd = indices(&Queue::new()?, 6).filter(|i| i % 2 == 1).collect()?;
    /// assert_eq!(odd.to_vec()?, [1, 3, 5]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn collect(self) -> Result<Buffer<T>> {
        if const { !S::FILTERS } {
            self.collect_all()
        } else if is_cpu(self.queue) {
            self.compact::<Cpus, 1, RUN>()
        } else {
            self.compact::<Gpus, GROUP, GPU_RUN>()
        }
    }

    /// Collects the items that satisfy `holds`, and the others, each in order. It waits for the result.
    pub fn partition(self, holds: impl Fn(&T) -> bool + Element) -> Result<(Buffer<T>, Buffer<T>)> {
        let side = |wanted: bool| self.filter(move |item| holds(item) == wanted).collect();
        Ok((side(true)?, side(false)?))
    }

    fn collect_all(self) -> Result<Buffer<T>> {
        let len = self.source.positions()?;
        // SAFETY: it is returned only once the kernel has written an item at each position.
        let mut all = unsafe { Buffer::<T>::unwritten_on(self.queue, len) }?;
        let views = (Input(self.source), all.unchecked());
        let written = self.queue.parallel_for(len, views, |at, (input, all)| {
            // SAFETY: the input and `all` are as long as the range, and only this item has the position `at`.
            unsafe {
                input
                    .get_unchecked(at)
                    .into_iter()
                    .for_each(|item| all.as_ptr().add(at).write(item))
            }
        });
        written?.wait().map(|()| all)
    }

    /// Counts the items of each run of `N` positions, and then writes them.
    fn compact<D: DeviceClass, const ITEMS: usize, const N: usize>(self) -> Result<Buffer<T>> {
        let (queue, runs) = (self.queue, self.source.positions()?.div_ceil(N));
        // One more run, which is empty, makes the last offset the total.
        let mut counts = match ITEMS {
            1 => Buffer::try_from_fn(runs + 1, |_| 0)?,
            _ => Buffer::filled_on(queue, runs + 1, 0)?,
        };
        let mut filled = counts.part_mut(..runs)?;
        let views = (Input(self.source), filled.each_mut().padded());
        let counted = queue.parallel_for(
            runs.groups(Fixed::<ITEMS>).only_on::<D>(),
            views,
            |group, (input, count)| {
                if let Some(count) = count {
                    let positions = run_of(group.global_id(), N, input.len());
                    *count =
                        input.fold(positions, 0, |count: u32, _| count.wrapping_add(1)) as usize;
                }
            },
        )?;
        drop(filled);
        let (offsets, total) = if const { ITEMS == 1 } {
            // A CPU has few runs, and their sum takes less time than a launch.
            counted.wait()?;
            let slots = counts.as_mut_slice()?.iter_mut();
            let total = slots.fold(0, |start, count| start + mem::replace(count, start));
            (counts, total)
        } else {
            let offsets = offsets(queue, &counts)?;
            let total = offsets.part(runs..)?.to_vec();
            (offsets, counted.wait().and(total)?[0])
        };

        // SAFETY: it is returned only once each run has filled its part.
        let mut kept = unsafe { Buffer::<T>::unwritten_on(queue, total) }?;
        let views = (Input(self.source), &offsets, kept.unchecked());
        let written = queue.parallel_for(
            runs.groups(Fixed::<ITEMS>).only_on::<D>(),
            views,
            |group, (input, offsets, kept)| {
                let run = group.global_id();
                let (Some(&start), Some(&end)) = (offsets.get(run), offsets.get(run + 1)) else {
                    return;
                };
                let (slots, mut next) = (kept.as_ptr().cast::<MaybeUninit<T>>(), start);
                input.visit(run_of(run, N, input.len()), |_, item: Option<T>| {
                    // A CPU writes whether or not there is an item, which saves a branch that it cannot predict.
                    if next < end && (ITEMS == 1 || item.is_some()) {
                        // SAFETY: the offsets rise to the buffer's length, so the slot is this run's.
                        unsafe {
                            slots
                                .add(next)
                                .write(item.map_or(MaybeUninit::uninit(), MaybeUninit::new))
                        };
                    }
                    next = next.wrapping_add(item.is_some().into());
                });
                assert!(next == end, "a filter gave two answers for one item");
            },
        );
        written?.wait().map(|()| kept)
    }
}

//! The form for GPUs. A group takes a tile, and each of its items a run.

use std::mem;

use tercet::Result;
use tercet::prelude::*;
use tercet::view::Unchecked;

use super::look_back::{LookBackItem, Records};
use super::{SIDE, Scan, terms, tile_len};
use crate::chain::{Dense, Input, ParIter, Read, Reader};
use crate::partition::{GROUP, gpu_groups};

/// The slots for a row: one for each run, and one for the row. The number is odd, to avoid bank conflicts.
const ROW_SLOTS: usize = SIDE + 1;

/// Whether a tile goes through local memory, so that loads and stores are coalesced. A run of larger
/// items fills whole sectors of memory by itself, and is read twice instead.
const fn is_staged<T>() -> bool {
    size_of::<T>() <= 16
}

/// The place in local memory of a tile's element `at`. A gap after two runs avoids bank conflicts.
#[inline]
const fn staged_at<T>(at: usize) -> usize {
    at + at / (2 * terms::<T>())
}

/// # Safety
/// As for [`ParIter::scan_tiles`].
pub(super) unsafe fn launch<T: Element, const INCLUSIVE: bool>(
    chain: ParIter<'_, impl Dense<Item = T>>,
    to: &mut Span<T>,
    scan: Scan<T, impl Fn(T, T) -> T + Element, INCLUSIVE>,
    records: &mut Records<T>,
    tiles: usize,
) -> Result<Event> {
    let staged_len = match is_staged::<T>() {
        true => staged_at::<T>(tile_len::<T>()),
        false => 1,
    };
    let scratch = [staged_len, SIDE * ROW_SLOTS].map(local::unchecked::<T>);
    chain.queue.parallel_for(
        gpu_groups(tiles),
        (Input(chain.source), to.unchecked(), records.view(), scratch),
        move |group, (input, to, look_back, scratch)| {
            // SAFETY: each group calls it once, with local arrays of those lengths. The caller guarantees
            // the records and the length of `to`.
            unsafe { scan.scan_tile(group, input, to, &look_back, scratch) }
        },
    )
}

impl<T: Element, F: Fn(T, T) -> T + Element, const INCLUSIVE: bool> Scan<T, F, INCLUSIVE> {
    /// # Safety
    /// Each group calls it once, the look-back has a record for each tile, and `to` is as long as `input`.
    /// `staged` and `totals` are local, and have the lengths that [`launch`] gives them.
    #[inline]
    unsafe fn scan_tile(
        self,
        group: &mut Group,
        input: Reader<impl Read<Item = T>>,
        to: Unchecked<'_, T>,
        look_back: &LookBackItem<'_, T>,
        [staged, totals]: [Unchecked<'_, T>; 2],
    ) {
        let (id, terms, Self { identity, combine }) = (group.local_id(), terms::<T>(), self);
        let taken = (id == 0).then(|| look_back.take_tiles(1) as u32);
        let tile = group.broadcast(taken.unwrap_or(0), 0) as usize;
        let item =
            |tile: usize, at: usize| input.get(tile * tile_len::<T>() + at).unwrap_or(identity);
        let run = || (0..terms).map(|term| id * terms + term);
        let stripe = || (0..terms).map(|term| term * GROUP + id);
        // SAFETY: between two barriers, each slot of local memory that is written belongs to one item.
        // The tile is this group's, and one item writes each of its results.
        unsafe {
            let own = |at| match is_staged::<T>() {
                true => staged.get(staged_at::<T>(at)),
                false => item(tile, at),
            };
            let write = |at: usize, result| {
                let at = tile * tile_len::<T>() + at;
                if at < input.len() {
                    to.set(at, result);
                }
            };
            if const { is_staged::<T>() } {
                for at in stripe() {
                    staged.set(staged_at::<T>(at), item(tile, at));
                }
                group.barrier();
            }
            let total = self.rake(group, totals, run().map(own).fold(identity, combine));
            let row = id / SIDE * ROW_SLOTS;
            let within = combine(totals.get(row + SIDE), totals.get(row + id % SIDE));
            let before = look_back.exclusive_prefix(
                group,
                totals,
                (tile, total),
                (identity, combine),
                |group, tile| {
                    let items = run().map(|at| item(tile, at));
                    self.rake(group, totals, items.fold(identity, combine))
                },
            );
            let (before, mut items) = (combine(before, within), identity);
            for at in run() {
                let result = combine(before, self.step(&mut items, own(at)));
                match is_staged::<T>() {
                    true => staged.set(staged_at::<T>(at), result),
                    false => write(at, result),
                }
            }
            if const { is_staged::<T>() } {
                group.barrier();
                for at in stripe() {
                    write(at, staged.get(staged_at::<T>(at)));
                }
            }
        }
    }

    /// Leaves in `totals` what precedes each run within its row, and each row within the tile, given the
    /// total of each item's `run`. Returns the tile's total to the first item.
    ///
    /// # Safety
    /// `totals` is local and has the slots of all rows, which no item has used since the last barrier.
    #[inline]
    unsafe fn rake(self, group: &mut Group, totals: Unchecked<'_, T>, run: T) -> T {
        let (id, Self { identity, combine }) = (group.local_id(), self);
        // SAFETY: between two barriers, each slot belongs to one item.
        unsafe {
            let scan = |first: usize, stride: usize| {
                let mut total = identity;
                for slot in (0..SIDE).map(|part| first + part * stride) {
                    let through = combine(total, totals.get(slot));
                    totals.set(slot, mem::replace(&mut total, through));
                }
                total
            };
            totals.set(id / SIDE * ROW_SLOTS + id % SIDE, run);
            group.barrier();
            if id < SIDE {
                totals.set(id * ROW_SLOTS + SIDE, scan(id * ROW_SLOTS, 1));
            }
            group.barrier();
            let total = if id == 0 { scan(SIDE, ROW_SLOTS) } else { run };
            group.barrier();
            total
        }
    }
}

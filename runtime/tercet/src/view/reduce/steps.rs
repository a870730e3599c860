//! What each of a launch's reductions does as a CPU [walks](super::chunks) its chunks.
//!
//! A reduction has three arrays. Its *tile* takes the items' accumulators, and its *subtotals* what is
//! left of each tile of a chunk. Those two are in the thread's scratch memory. Its *partials*, which all
//! threads share, take the total of each chunk.

use std::cell::Cell;

use super::Combine;
use super::slots::Slots;
use super::stage::RawStage;
use super::tree::{SIDE, TILE, is_exact};
use crate::Element;
use crate::shape::{Axes, count};

/// The scratch memory for each byte of a launch's accumulators.
pub(super) const SCRATCH_FACTOR: usize = 2 * TILE;
/// The most operands for which scalar code beats the vector code for a whole tile.
const MAX_SCALAR_LEN: usize = 64;

/// One step, which [`View::each_reduction`](crate::View::each_reduction) takes for each reduction.
pub trait Step: Copy {
    /// Takes it for `stage`, which follows accumulators of `before` bytes among the launch's views.
    ///
    /// # Safety
    /// The step's memory is sized for the launch's views, and it comes in the order of the walk.
    unsafe fn take<T: Element, F: Combine<T>>(self, stage: &RawStage<T, F>, before: usize);
}

/// A thread's scratch memory.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    pub(crate) start: *mut u8,
    /// Whether a tile's items run one after another, in order. An exact total then needs no array.
    pub(crate) runs_in_turn: bool,
}

impl Scratch {
    #[inline]
    fn tile<T: Element>(self, before: usize) -> Slots<T> {
        let start = (self.start).wrapping_add(before.wrapping_mul(SCRATCH_FACTOR));
        Slots::new(start, TILE)
    }

    #[inline]
    fn subtotals<T: Element>(self, before: usize) -> Slots<T> {
        let start = (self.start).wrapping_add(before.wrapping_mul(SCRATCH_FACTOR));
        Slots::new(start.wrapping_add(const { TILE * size_of::<T>() }), TILE)
    }

    /// Whether the tile's first slot holds the total of the items so far.
    #[inline]
    fn has_running_total<T: Element>(self) -> bool {
        is_exact::<T>() && self.runs_in_turn
    }
}

/// The memory that a launch's threads share, with a slot for each chunk. It is unused if there is one.
#[derive(Clone, Copy)]
pub(super) struct Shared {
    pub(super) start: *mut u8,
    /// The number of chunks along each axis.
    pub(super) chunks: Axes,
}

impl Shared {
    #[inline]
    fn partials<T: Element>(self, before: usize) -> Slots<T> {
        let len = count(self.chunks);
        Slots::new(self.start.wrapping_add(before.wrapping_mul(len)), len)
    }
}

/// Whether [`Slots::reduce_rows`] serves for `len` operands, of a `T` that is small.
#[inline]
fn suits_vectors<T: Element>(len: usize) -> bool {
    !is_exact::<T>() && len > MAX_SCALAR_LEN
}

/// The number of subtotals that a tile leaves.
#[inline]
fn subtotals_per_tile<T: Element>() -> usize {
    match Slots::<T>::IS_SMALL && !is_exact::<T>() {
        true => SIDE,
        false => 1,
    }
}

/// Sets the flag unless the reduction keeps a running total, and so needs no slot for each item.
#[derive(Clone, Copy)]
pub(super) struct NeedsSlots<'a>(pub(super) Scratch, pub(super) &'a Cell<bool>);

impl Step for NeedsSlots<'_> {
    #[inline]
    unsafe fn take<T: Element, F: Combine<T>>(self, _: &RawStage<T, F>, _: usize) {
        self.1.set(self.1.get() | !self.0.has_running_total::<T>());
    }
}

/// Prepares for a tile whose last item has the slot `len - 1`.
#[derive(Clone, Copy)]
pub(super) struct BeginTile {
    pub(super) scratch: Scratch,
    pub(super) len: usize,
    /// Whether some slots before that one have no item.
    pub(super) has_padding: bool,
    /// Whether the chunk's previous tile had items in the same slots.
    pub(super) is_repeat: bool,
}

impl Step for BeginTile {
    #[inline]
    unsafe fn take<T: Element, F: Combine<T>>(self, stage: &RawStage<T, F>, before: usize) {
        let tile = self.scratch.tile::<T>(before);
        // Only the scalar tree overwrites its operands.
        let keeps_padding = is_exact::<T>() || Slots::<T>::IS_SMALL && suits_vectors::<T>(self.len);
        // SAFETY: the tile is this thread's, and has at least `len` slots.
        unsafe {
            if self.scratch.has_running_total::<T>() {
                tile.set(0, stage.accumulator);
            } else if self.has_padding && !(self.is_repeat && keeps_padding) {
                tile.fill(0..self.len, stage.accumulator);
            }
        }
    }
}

/// Keeps the accumulator of an item that has run. It is taken on the item's own views.
#[derive(Clone, Copy)]
pub(crate) struct EndItem {
    pub(crate) scratch: Scratch,
    pub(crate) slot: usize,
}

impl Step for EndItem {
    #[inline]
    unsafe fn take<T: Element, F: Combine<T>>(self, stage: &RawStage<T, F>, before: usize) {
        let tile = self.scratch.tile::<T>(before);
        // SAFETY: the tile is this thread's and has the item's slot, and `BeginTile` set a running total.
        unsafe {
            match self.scratch.has_running_total::<T>() {
                true => tile.set(0, stage.combine.apply(tile.get(0), stage.accumulator)),
                false => tile.set(self.slot, stage.accumulator),
            }
        }
    }
}

/// Reduces the tile `index` of a chunk. Those from `skipped` up to it have no items.
#[derive(Clone, Copy)]
pub(super) struct EndTile {
    pub(super) scratch: Scratch,
    pub(super) len: usize,
    pub(super) skipped: usize,
    pub(super) index: usize,
}

impl Step for EndTile {
    #[inline]
    unsafe fn take<T: Element, F: Combine<T>>(self, stage: &RawStage<T, F>, before: usize) {
        let (scratch, len, combine) = (self.scratch, self.len, stage.combine);
        let (tile, subtotals) = (scratch.tile::<T>(before), scratch.subtotals::<T>(before));
        let each = subtotals_per_tile::<T>();
        let first = self.index.wrapping_mul(each);
        let own = subtotals.skip(first);
        // SAFETY: both arrays are this thread's, the items and `BeginTile` have set the tile's first
        // `len` slots, and a chunk has at most `SIDE` tiles.
        unsafe {
            subtotals.fill(self.skipped.wrapping_mul(each)..first, stage.accumulator);
            if const { Slots::<T>::IS_SMALL } {
                if is_exact::<T>() {
                    let mut total = tile.get(0);
                    if !scratch.runs_in_turn {
                        // LLVM turns this into vector accumulators, if the operation is commutative.
                        total = stage.accumulator;
                        for slot in 0..len {
                            total = combine.apply(total, tile.get(slot));
                        }
                    }
                    return own.set(0, total);
                }
                let is_transposed = stage.is_transposed();
                if is_transposed || suits_vectors::<T>(len) {
                    tile.fill(len..TILE, stage.accumulator);
                    if const { F::IS_SUM } && is_transposed {
                        return tile.reduce_columns(own, combine);
                    }
                    return tile.reduce_rows(own, combine);
                }
            }
            tile.reduce(len, combine);
            own.set(0, tile.get(0));
            own.fill(1..each, stage.accumulator);
        }
    }
}

/// Reduces the chunk `index`, whose last tile with items is `tiles - 1`.
#[derive(Clone, Copy)]
pub(super) struct EndChunk {
    pub(super) scratch: Scratch,
    pub(super) shared: Shared,
    pub(super) tiles: usize,
    pub(super) index: usize,
}

impl Step for EndChunk {
    #[inline]
    unsafe fn take<T: Element, F: Combine<T>>(self, stage: &RawStage<T, F>, before: usize) {
        let subtotals = self.scratch.subtotals::<T>(before);
        let mut len = self.tiles.wrapping_mul(subtotals_per_tile::<T>());
        // SAFETY: `EndTile` has set the first `len` subtotals, and only this thread runs the chunk.
        unsafe {
            if const { Slots::<T>::IS_SMALL } && suits_vectors::<T>(len) {
                subtotals.fill(len..TILE, stage.accumulator);
                subtotals.reduce_rows(subtotals, stage.combine);
                len = self.tiles;
            }
            subtotals.reduce(len, stage.combine);
            if count(self.shared.chunks) > 1 {
                (self.shared.partials(before)).set(self.index, subtotals.get(0));
            }
        }
    }
}

/// Writes the result. One thread takes it, after every chunk has ended.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub(super) scratch: Scratch,
    pub(super) shared: Shared,
}

impl Step for Finish {
    #[inline]
    unsafe fn take<T: Element, F: Combine<T>>(self, stage: &RawStage<T, F>, before: usize) {
        let partials = self.shared.partials::<T>(before);
        let [width, height, depth] = self.shared.chunks;
        // SAFETY: each chunk has set its partial, or the only one this thread's first subtotal. No other
        // thread reaches them now, or the result.
        unsafe {
            if count(self.shared.chunks) == 1 {
                return stage.store(0, self.scratch.subtotals(before).get(0));
            }
            // Each row's total goes to a slot of a row that is done with, and then each plane's.
            let (mut len, mut runs) = (width, height.wrapping_mul(depth));
            for axis in 0..3 {
                for run in 0..runs {
                    let operands = partials.skip(run.wrapping_mul(len));
                    operands.reduce(len, stage.combine);
                    partials.set(run, operands.get(0));
                }
                (len, runs) = if axis == 0 {
                    (height, depth)
                } else {
                    (depth, 1)
                };
            }
            stage.store(0, partials.get(0));
        }
    }
}

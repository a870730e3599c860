//! Arrays of accumulators on a CPU, and the loops that reduce them.
//!
//! The longer loops are not inlined, so that a kernel has one copy of each.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::Combine;
use super::tree::{SIDE, TILE, total_of_side};
use crate::Element;

/// The largest accumulator that is reduced in vectors.
const MAX_VECTOR_BYTES: usize = 32;
/// The most words of an accumulator that each get an array.
const MAX_PLANES: usize = 8;

/// A position in an array of `T`, of any alignment.
///
/// A small struct is split into words, each in an array of its own, so that neighbouring accumulators
/// load as vectors.
#[derive(Clone, Copy)]
pub(super) struct Slots<T> {
    start: *mut u8,
    /// The length of the whole array.
    capacity: usize,
    elements: PhantomData<T>,
}

/// Room for a `T`, at the start of a cache line.
#[repr(C, align(64))]
pub(super) struct Line<T>(MaybeUninit<T>);

impl<T> Line<T> {
    #[inline]
    pub(super) fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline]
    pub(super) fn start(&mut self) -> *mut u8 {
        (&raw mut self.0).cast()
    }
}

impl<T: Element> Slots<T> {
    /// Whether vectors of `T` are worth their code.
    pub(super) const IS_SMALL: bool = size_of::<T>() <= MAX_VECTOR_BYTES;
    const PLANES: usize = match size_of::<T>() / align_of::<T>() {
        words @ 2..=MAX_PLANES if Self::IS_SMALL => words,
        _ => 1,
    };
    const WORD_BYTES: usize = size_of::<T>() / Self::PLANES;

    /// The first slot of the array at `start`, which takes as many bytes as `[T; capacity]`.
    #[inline]
    pub(super) fn new(start: *mut u8, capacity: usize) -> Self {
        Self {
            start,
            capacity,
            elements: PhantomData,
        }
    }

    #[inline]
    pub(super) fn skip(self, slots: usize) -> Self {
        Self::new(self.word(0, slots), self.capacity)
    }

    #[inline]
    fn word(self, plane: usize, index: usize) -> *mut u8 {
        let word = plane.wrapping_mul(self.capacity).wrapping_add(index);
        (self.start).wrapping_add(word.wrapping_mul(Self::WORD_BYTES))
    }

    /// # Safety
    /// The slot has been set, and no other thread writes it.
    #[inline]
    pub(super) unsafe fn get(self, index: usize) -> T {
        // SAFETY: the caller guarantees that the slot holds a `T`, whose words are all copied.
        unsafe {
            if const { Self::PLANES == 1 } {
                return self.word(0, index).cast::<T>().read_unaligned();
            }
            let mut value = MaybeUninit::<T>::uninit();
            for plane in 0..Self::PLANES {
                let word =
                    (value.as_mut_ptr().cast::<u8>()).add(plane.wrapping_mul(Self::WORD_BYTES));
                word.copy_from_nonoverlapping(self.word(plane, index), Self::WORD_BYTES);
            }
            value.assume_init()
        }
    }

    /// # Safety
    /// The array has the slot, and no other thread reaches it.
    #[inline]
    pub(super) unsafe fn set(self, index: usize, value: T) {
        // SAFETY: the caller has the slot to itself, and each word is within `value`.
        unsafe {
            if const { Self::PLANES == 1 } {
                return self.word(0, index).cast::<T>().write_unaligned(value);
            }
            for plane in 0..Self::PLANES {
                let word =
                    ((&raw const value).cast::<u8>()).add(plane.wrapping_mul(Self::WORD_BYTES));
                word.copy_to_nonoverlapping(self.word(plane, index), Self::WORD_BYTES);
            }
        }
    }

    /// # Safety
    /// As for [`set`](Self::set), for each of `slots`.
    #[inline]
    pub(super) unsafe fn fill(self, slots: Range<usize>, value: T) {
        #[inline(never)]
        unsafe fn fill<T: Element>(start: *mut u8, capacity: usize, len: usize, value: T) {
            for index in 0..len {
                // SAFETY: the caller has these slots to itself.
                unsafe { Slots::new(start, capacity).set(index, value) };
            }
        }

        if slots.start < slots.end {
            let len = slots.end.wrapping_sub(slots.start);
            // SAFETY: the caller has these slots to itself.
            unsafe { fill(self.word(0, slots.start), self.capacity, len, value) }
        }
    }

    /// Leaves the total of the first `len` slots in the first, and overwrites the others.
    ///
    /// # Safety
    /// They have been set, and no other thread reaches them.
    #[inline]
    pub(super) unsafe fn reduce(self, len: usize, combine: impl Combine<T>) {
        #[inline(never)]
        unsafe fn reduce<T: Element>(
            start: *mut u8,
            capacity: usize,
            len: usize,
            combine: impl Combine<T>,
        ) {
            let (slots, mut run) = (Slots::<T>::new(start, capacity), 1_usize);
            while run < len {
                let mut right = run;
                while right < len {
                    let left = right.wrapping_sub(run);
                    // SAFETY: both slots are below `len`.
                    unsafe { slots.set(left, combine.apply(slots.get(left), slots.get(right))) };
                    right = right.wrapping_add(run.wrapping_mul(2));
                }
                run = run.wrapping_mul(2);
            }
        }

        if len > 1 {
            // SAFETY: the caller has these slots to itself, and has set them.
            unsafe { reduce(self.start, self.capacity, len, combine) }
        }
    }

    /// Sets [`SIDE`] slots of `to` to the totals of the rows of this tile.
    ///
    /// # Safety
    /// Both arrays have [`TILE`] slots, of which this one's are set, and no other thread reaches them.
    #[inline]
    pub(super) unsafe fn reduce_rows(self, to: Self, combine: impl Combine<T>) {
        #[inline(never)]
        unsafe fn reduce_rows<T: Element>(from: *mut u8, to: *mut u8, combine: impl Combine<T>) {
            let mut half = Line::<[T; TILE / 2]>::new();
            let mut quarter = Line::<[T; TILE / 4]>::new();
            let mut eighth = Line::<[T; TILE / 8]>::new();
            let half = Slots::<T>::new(half.start(), const { TILE / 2 });
            let quarter = Slots::new(quarter.start(), const { TILE / 4 });
            let eighth = Slots::new(eighth.start(), const { TILE / 8 });
            // SAFETY: each step reads just the slots that are set, and writes half as many.
            unsafe {
                Slots::new(from, TILE).pair_up(half, half.capacity, combine);
                half.pair_up(quarter, quarter.capacity, combine);
                quarter.pair_up(eighth, eighth.capacity, combine);
                eighth.pair_up(Slots::new(to, TILE), SIDE, combine);
            }
        }

        // SAFETY: the caller's guarantee is the same.
        unsafe { reduce_rows(self.start, to.start, combine) }
    }

    /// Sets [`SIDE`] slots of `to` to the totals of the columns of this tile.
    ///
    /// # Safety
    /// As for [`reduce_rows`](Self::reduce_rows), and the arrays do not overlap.
    #[inline]
    pub(super) unsafe fn reduce_columns(self, to: Self, combine: impl Combine<T>) {
        for column in 0..SIDE {
            // SAFETY: all of the tile's slots are set.
            let operand =
                |row: usize| unsafe { self.get(row.wrapping_mul(SIDE).wrapping_add(column)) };
            let total = total_of_side(operand, |a, b| combine.apply(a, b));
            // SAFETY: `to` has a slot for each column.
            unsafe { to.set(column, total) };
        }
    }

    /// # Safety
    /// The first `2 * pairs` slots are set, `to` has `pairs` others, and no other thread reaches them.
    #[inline]
    unsafe fn pair_up(self, to: Self, pairs: usize, combine: impl Combine<T>) {
        for pair in 0..pairs {
            let left = pair.wrapping_mul(2);
            // SAFETY: the caller vouches for all three slots.
            unsafe { to.set(pair, combine.apply(self.get(left), self.get(left | 1))) };
        }
    }
}

//! What one thread of a CPU does with a range of keys and their values.

use std::mem;
use std::ops::Range;

use tercet::Element;
use tercet::view::Unchecked;

use super::{DIGITS, RadixKey};

/// Increments the count of the key's digit, and returns its old value.
#[inline]
pub(super) fn post_increment(
    counts: &mut [usize; DIGITS],
    key: impl RadixKey,
    place: u32,
) -> usize {
    let count = &mut counts[usize::from(key.digit(place))];
    mem::replace(count, count.wrapping_add(1))
}

/// Keys and their values. It uses raw pointers, because on `host` each `get` and `set` calls the checker.
#[derive(Clone, Copy)]
pub(super) struct Side<'a, K, V>(pub(super) Unchecked<'a, K>, pub(super) Unchecked<'a, V>);

impl<K: RadixKey, V: Element> Side<'_, K, V> {
    /// # Safety
    /// As for [`Unchecked::get`].
    #[inline]
    pub(super) unsafe fn get(self, at: usize) -> (K, V) {
        // SAFETY: the caller guarantees that `at` is in both arrays, and that no other item writes it.
        unsafe { (self.key(at), self.1.as_ptr().add(at).read()) }
    }

    /// # Safety
    /// As for [`Unchecked::get`].
    #[inline]
    pub(super) unsafe fn key(self, at: usize) -> K {
        // SAFETY: the caller guarantees that `at` is in the array, and that no other item writes it.
        unsafe { self.0.as_ptr().add(at).read() }
    }

    /// # Safety
    /// As for [`Unchecked::set`].
    #[inline]
    pub(super) unsafe fn set(self, at: usize, (key, value): (K, V)) {
        // SAFETY: the caller guarantees that `at` is in both arrays, and that no other item uses it.
        unsafe {
            self.0.as_ptr().add(at).write(key);
            self.1.as_ptr().add(at).write(value);
        }
    }

    /// Counts the keys that have each digit.
    ///
    /// # Safety
    /// The range may be read.
    #[inline]
    pub(super) unsafe fn count(self, range: Range<usize>, place: u32) -> [usize; DIGITS] {
        let mut counts = [0; DIGITS];
        // SAFETY: `at` is in the range, which the caller may read.
        range.for_each(|at| _ = post_increment(&mut counts, unsafe { self.key(at) }, place));
        counts
    }

    /// Writes the pairs in the order of one digit, and turns `counts` into where each digit's pairs end.
    ///
    /// # Safety
    /// The counts are those of the range, and as many pairs of `to` may be written from `start` on.
    #[inline]
    pub(super) unsafe fn distribute(
        self,
        range: Range<usize>,
        place: u32,
        counts: &mut [usize; DIGITS],
        to: Self,
        start: usize,
    ) {
        (counts.iter_mut()).fold(start, |start, count| {
            start.wrapping_add(mem::replace(count, start))
        });
        for at in range {
            // SAFETY: the caller may read the range. The counts are the range's, so they give each pair
            // a slot of its own among those that the caller may write.
            unsafe {
                let pair = self.get(at);
                to.set(post_increment(counts, pair.0, place), pair);
            }
        }
    }

    /// # Safety
    /// The range may be read, and as many pairs of `to` written from `start` on.
    #[inline]
    pub(super) unsafe fn copy(self, range: Range<usize>, to: Self, start: usize) {
        for step in 0..range.len() {
            // SAFETY: `step` is below the range's length, so the caller may make both accesses.
            unsafe { to.set(start + step, self.get(range.start + step)) };
        }
    }
}

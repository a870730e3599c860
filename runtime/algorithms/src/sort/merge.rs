//! Merge sort. Each work-item writes a chunk of a merge, whose start it finds by bisection.

use std::cmp::Ordering;
use std::mem;

use tercet::Result;
use tercet::prelude::*;

use crate::style::{GROUP, is_cpu, run_of};

/// Runs of this many are sorted by insertion.
const FIRST_WIDTH: usize = 8;

/// Sorts `elements` by a total order. Equal ones keep their order. It does not wait.
///
/// If `compare` is no total order, or panics, some elements may be lost and others repeated.
///
/// ```
/// # use {tercet::prelude::*, tercet_algorithms::*};
/// let mut x = Buffer::from_slice(&[(1, 'a'), (2, 'b'), (1, 'c')]);
/// sort_by(&Queue::new()?, &mut x, |a, b| b.0.cmp(&a.0))?;
/// assert_eq!(x.to_vec()?, [(2, 'b'), (1, 'a'), (1, 'c')]);
/// # Ok::<(), tercet::Error>(())
/// ```
pub fn sort_by<T: Element>(
    queue: &Queue,
    elements: &mut Span<T>,
    compare: impl Fn(&T, &T) -> Ordering + Element,
) -> Result<Event> {
    let is_less = move |a: &T, b: &T| compare(a, b).is_lt();
    match is_cpu(queue) {
        true => sort_in_chunks::<T, 1, 4096>(queue, elements, is_less),
        false => sort_in_chunks::<T, GROUP, FIRST_WIDTH>(queue, elements, is_less),
    }
}

/// `CHUNK` is a power of two, so a chunk lies in one merge or holds whole ones.
fn sort_in_chunks<T: Element, const ITEMS: usize, const CHUNK: usize>(
    queue: &Queue,
    elements: &mut Span<T>,
    is_less: impl Fn(&T, &T) -> bool + Element,
) -> Result<Event> {
    let len = elements.len();
    // SAFETY: the copy writes every element before any is read.
    let mut spare = unsafe { Buffer::unwritten_on(queue, len) }?;
    let mut event = queue.copy(elements, &mut spare)?;
    let widths = std::iter::successors(Some(FIRST_WIDTH), |it| it.checked_mul(2));
    let widths = widths.take_while(|&it| it < len);
    // Both have the elements, so the sort can start in whichever makes it end in the caller's.
    let (mut from, mut to) = (elements, &mut *spare);
    if widths.clone().count() % 2 == 0 {
        mem::swap(&mut from, &mut to);
    }
    for width in [0].into_iter().chain(widths) {
        let range = len.div_ceil(CHUNK).groups(Fixed::<ITEMS>);
        let views = (&*from, to.chunks_mut(CHUNK).padded());
        event = queue.parallel_for(range, views, move |group, (from, chunk)| {
            let (Some(chunk), start) = (chunk, group.global_id() * CHUNK) else {
                return;
            };
            let piece = (2 * width).clamp(FIRST_WIDTH, CHUNK);
            for (at, to) in chunk.chunks_mut(piece).enumerate() {
                let start = start + at * piece;
                if width == 0 {
                    insert(&from[start..], to, is_less);
                    continue;
                }
                let pair = start >> (width.trailing_zeros() + 1);
                let side = |run| &from[run_of(run, width, from.len())];
                merge(
                    side(2 * pair),
                    side(2 * pair + 1),
                    start & (2 * width - 1),
                    to,
                    is_less,
                );
            }
        })?;
        mem::swap(&mut from, &mut to);
    }
    Ok(event)
}

#[inline]
fn insert<T: Copy>(from: &[T], to: &mut [T], is_less: impl Fn(&T, &T) -> bool) {
    for (mut at, element) in from[..to.len()].iter().enumerate() {
        while at > 0 && is_less(element, &to[at - 1]) {
            to[at] = to[at - 1];
            at -= 1;
        }
        to[at] = *element;
    }
}

/// Writes the merge of `left` and `right`, less its first `skipped` elements.
#[inline]
fn merge<T: Copy>(
    left: &[T],
    right: &[T],
    skipped: usize,
    to: &mut [T],
    is_less: impl Fn(&T, &T) -> bool,
) {
    let (mut low, mut high) = (skipped.saturating_sub(right.len()), skipped.min(left.len()));
    while low < high {
        let middle = low + (high - low) / 2;
        match is_less(&right[skipped - 1 - middle], &left[middle]) {
            true => high = middle,
            false => low = middle + 1,
        }
    }
    let (mut i, mut j) = (low, skipped - low);
    for slot in to {
        let takes_right;
        (*slot, takes_right) = match (left.get(i), right.get(j)) {
            (Some(a), Some(b)) => {
                let takes_right = is_less(b, a);
                (
                    std::hint::select_unpredictable(takes_right, *b, *a),
                    takes_right,
                )
            }
            (Some(a), None) => (*a, false),
            (None, _) => (right[j], true),
        };
        (i, j) = (i + usize::from(!takes_right), j + usize::from(takes_right));
    }
}

//! Merge sort. Each work-item writes a chunk of a merge, whose start it finds by bisection.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::mem;

use tercet::Result;
use tercet::prelude::*;

use crate::style::{GROUP, is_cpu, run_of};

/// Runs of this many are sorted by counting.
const FIRST_WIDTH: usize = 8;

/// Sorts `elements` by a total order. Equal ones keep their order. It does not wait.
///
/// If `compare` is no total order, that is a kernel panic, or else some elements may be lost and others
/// repeated. Compare floats with `total_cmp`.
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
                    place_by_rank(&from[start..], to, is_less);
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

/// It takes no branch that depends on the elements.
#[inline]
fn place_by_rank<T: Copy>(from: &[T], to: &mut [T], is_less: impl Fn(&T, &T) -> bool) {
    let (from, mut ranks) = (&from[..to.len()], [0_usize; FIRST_WIDTH]);
    for later in 1..FIRST_WIDTH {
        for earlier in 0..later {
            let swaps = later < from.len() && is_less(&from[later], &from[earlier]);
            ranks[earlier] += usize::from(swaps);
            ranks[later] += usize::from(!swaps);
        }
    }
    for (at, rank) in ranks.into_iter().enumerate() {
        if let Some(element) = from.get(at) {
            to[rank] = *element;
        }
    }
}

/// How many of the first `count` elements of a merge come from `left`.
#[inline]
fn bisect<T>(left: &[T], right: &[T], count: usize, is_less: impl Fn(&T, &T) -> bool) -> usize {
    let (mut low, mut high) = (count.saturating_sub(right.len()), count.min(left.len()));
    while low < high {
        let middle = low + (high - low) / 2;
        match is_less(&right[count - 1 - middle], &left[middle]) {
            true => high = middle,
            false => low = middle + 1,
        }
    }
    low
}

/// Writes the merge of `left` and `right`, less its first `skipped` elements. It works from both ends,
/// since each step at one end must wait for the last.
#[inline]
fn merge<T: Copy>(
    left: &[T],
    right: &[T],
    skipped: usize,
    mut to: &mut [T],
    is_less: impl Fn(&T, &T) -> bool,
) {
    let through = skipped + to.len();
    let (start, end) = (
        bisect(left, right, skipped, &is_less),
        bisect(left, right, through, &is_less),
    );
    check_order(start <= end && end - start <= to.len());
    let (mut left, mut right) = (&left[start..end], &right[skipped - start..through - end]);
    while !left.is_empty() && !right.is_empty() {
        // No end can use up a side in this many steps.
        let steps = left.len().min(right.len());
        let (front, rest) = to.split_at_mut(steps);
        let (middle, back) = rest.split_at_mut(rest.len() - steps);
        let ([mut i, mut j], [mut k, mut l]) = ([0, 0], [left.len(), right.len()]);
        for (front, back) in front.iter_mut().zip(back.iter_mut().rev()) {
            // SAFETY: each index has moved fewer than `steps` places from its end of its side.
            let [a, b, c, d] = unsafe {
                [
                    left.get_unchecked(i),
                    right.get_unchecked(j),
                    left.get_unchecked(k - 1),
                    right.get_unchecked(l - 1),
                ]
            };
            let (takes_b, takes_c) = (is_less(b, a), is_less(d, c));
            *front = select_unpredictable(takes_b, *b, *a);
            *back = select_unpredictable(takes_c, *c, *d);
            (i, j) = (i + usize::from(!takes_b), j + usize::from(takes_b));
            (k, l) = (k - usize::from(takes_c), l - usize::from(!takes_c));
        }
        check_order(i <= k && j <= l);
        (left, right, to) = (&left[i..k], &right[j..l], middle);
    }
    let rest = if left.is_empty() { right } else { left };
    to.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
}

#[inline]
fn check_order(is_consistent: bool) {
    assert!(
        is_consistent,
        "the comparator of `sort_by` is not a total order"
    );
}

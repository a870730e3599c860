//! Merge sort. Each work-item writes a chunk of a merge, whose start is found by bisection.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::mem;

use tercet::Result;
use tercet::prelude::*;
use tercet::range::{Cpus, DeviceClass, Gpus};

use crate::partition::{GROUP, is_cpu, run_of};

/// The length of the initial runs, which are sorted by ranking.
const FIRST_WIDTH: usize = 8;

/// Sorts `elements` by a total order. Equal ones keep their order. It does not wait.
///
/// Every element is kept, whatever `compare` does. If it is not a total order, as `partial_cmp` is not over
/// NaNs, their order is unspecified, or the sort is a kernel panic. After any panic they are as they
/// were, once [`clear_error`](Span::clear_error) lets them be read.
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
        true => sort_in_chunks::<T, Cpus, 1, 4096>(queue, elements, is_less),
        false => sort_in_chunks::<T, Gpus, GROUP, FIRST_WIDTH>(queue, elements, is_less),
    }
}

/// Sorts with `CHUNK` elements for each work-item. The first launch sorts each chunk. Its length
/// is a power of two, so it then lies in one merge.
fn sort_in_chunks<T: Element, D: DeviceClass, const ITEMS: usize, const CHUNK: usize>(
    queue: &Queue,
    elements: &mut Span<T>,
    is_less: impl Fn(&T, &T) -> bool + Element,
) -> Result<Event> {
    let (len, chunks) = (elements.len(), elements.len().div_ceil(CHUNK));
    let range = || chunks.groups(Fixed::<ITEMS>).only_on::<D>();
    // SAFETY: each pass writes every element of its output, or else poisons it.
    let [mut from, mut to] = unsafe {
        [
            Buffer::unwritten_on(queue, len)?,
            Buffer::unwritten_on(queue, len)?,
        ]
    };
    // SAFETY: a pass reads `splits` only after it has written every element.
    let mut splits: Buffer<usize> = unsafe { Buffer::unwritten_on(queue, chunks) }?;

    let views = (
        &*elements,
        from.chunks_mut(CHUNK).padded(),
        to.chunks_mut(CHUNK).padded(),
    );
    queue.parallel_for(range(), views, move |group, (from, chunk, spare)| {
        if let (Some(chunk), Some(spare)) = (chunk, spare) {
            let from = &from[group.global_id() * CHUNK..];
            if const { CHUNK == FIRST_WIDTH } {
                place_by_rank(from, chunk, is_less);
            } else {
                sort_chunk(from, chunk, spare, is_less);
            }
        }
    })?;
    let widths = std::iter::successors(Some(CHUNK), |width| width.checked_mul(2));
    for width in widths.take_while(|&width| width < len) {
        // Each split is found once, so neighbours agree on it even if the comparator is inconsistent.
        queue.parallel_for(
            chunks.only_on::<D>(),
            (&from, splits.each_mut()),
            move |chunk, (from, split)| {
                let (left, right, skipped) = merge_at(from, width, chunk * CHUNK);
                *split = bisect(left, right, skipped, is_less);
            },
        )?;
        let views = (&from, &splits, to.chunks_mut(CHUNK).padded());
        queue.parallel_for(range(), views, move |group, (from, splits, to)| {
            let (Some(to), index) = (to, group.global_id()) else {
                return;
            };
            let (left, right, skipped) = merge_at(from, width, index * CHUNK);
            let (start, through) = (splits[index], skipped + to.len());
            let is_last = through == left.len() + right.len();
            let end = if is_last {
                left.len()
            } else {
                splits[index + 1]
            };
            check_order(start <= end && end - start <= to.len());
            merge(
                &left[start..end],
                &right[skipped - start..through - end],
                to,
                is_less,
            );
        })?;
        mem::swap(&mut from, &mut to);
    }
    // Only this launch writes the caller's elements. It cannot fail, and does not run after one that has.
    queue.parallel_for(
        len.only_on::<D>(),
        (from.each(), elements.each_mut()),
        |_, (from, to)| *to = *from,
    )
}

/// Fills `sorted` with the first of `elements`, in order. The merges go back and forth between it and
/// `spare`, which is as long, so they stay in the cache.
#[inline]
fn sort_chunk<T: Copy>(
    elements: &[T],
    sorted: &mut [T],
    spare: &mut [T],
    is_less: impl Fn(&T, &T) -> bool + Copy,
) {
    let runs = sorted.len().div_ceil(FIRST_WIDTH);
    let passes = runs.next_power_of_two().trailing_zeros();
    let (mut from, mut to) = match passes % 2 {
        0 => (sorted, spare),
        _ => (spare, sorted),
    };
    for (run, to) in from.chunks_mut(FIRST_WIDTH).enumerate() {
        place_by_rank(&elements[run * FIRST_WIDTH..], to, is_less);
    }
    for width in (0..passes).map(|pass| FIRST_WIDTH << pass) {
        for (pair, to) in from.chunks(2 * width).zip(to.chunks_mut(2 * width)) {
            let (left, right) = pair.split_at(width.min(pair.len()));
            merge(left, right, to, is_less);
        }
        mem::swap(&mut from, &mut to);
    }
}

/// The two runs of `width` whose merge has the element `position`, and how many come before it there.
#[inline]
fn merge_at<T>(elements: &[T], width: usize, position: usize) -> (&[T], &[T], usize) {
    let pair = position >> (width.trailing_zeros() + 1);
    let side = |run| &elements[run_of(run, width, elements.len())];
    (
        side(2 * pair),
        side(2 * pair + 1),
        position & (2 * width - 1),
    )
}

/// Sorts a short run by counting the rank of each element, with no data-dependent branch.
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
    // Two elements share a rank only if the comparator is not a total order. Then all stay in place.
    let taken = ranks.iter().fold(0, |taken, rank| taken | 1 << rank);
    let is_order = taken == (1 << FIRST_WIDTH) - 1;
    for (at, rank) in ranks.into_iter().enumerate() {
        if let Some(element) = from.get(at) {
            to[if is_order { rank } else { at }] = *element;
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

/// Writes the merge of `left` and `right`, which fill `to`. It works from both ends, since the steps at
/// one end form a dependency chain.
#[inline]
fn merge<T: Copy>(
    mut left: &[T],
    mut right: &[T],
    mut to: &mut [T],
    is_less: impl Fn(&T, &T) -> bool,
) {
    while !left.is_empty() && !right.is_empty() {
        // Neither end can exhaust a side in this many steps.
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

//! A CPU's form. All threads split the keys by their most significant digits, until each bucket fits
//! a core's cache. Then one thread sorts each bucket there, from the least significant.

use std::mem;
use std::ops::Range;

use tercet::Result;
use tercet::prelude::*;
use tercet::view::Unchecked;

use super::{DIGITS, Pairs, RadixKey};
use crate::scan::offsets;
use crate::style::{RUN, groups, run_of, share};

/// The most bytes of a bucket that is not split.
const CACHED_BYTES: usize = 1 << 20;
/// Fewer keys than this are sorted by insertion.
const FEW: usize = 48;

/// Pairs that differ only in the lowest `places` digits of their keys.
#[derive(Clone, Copy)]
struct Bucket {
    start: usize,
    end: usize,
    places: u32,
    /// Whether they are on the second side.
    is_away: bool,
}

/// Sorts the first side, with the second as room.
pub(super) fn sort<K: RadixKey, V: Element>(
    queue: &Queue,
    mut sides: [Pairs<'_, K, V>; 2],
) -> Result<Event> {
    let (end, places) = (sides[0].0.len(), size_of::<K>() as u32);
    let largest = share(queue, end, RUN).min(CACHED_BYTES / size_of::<(K, V)>());
    let (mut large, mut small) = (
        vec![Bucket {
            start: 0,
            end,
            places,
            is_away: false,
        }],
        Vec::new(),
    );
    while let Some(bucket) = large.pop() {
        match bucket.end - bucket.start > largest && bucket.places > 0 {
            true => large.extend(split(queue, &mut sides, bucket)?),
            false => small.push(bucket),
        }
    }
    small.reverse();
    let buckets = Buffer::from_slice(&small);
    let [home, away] = sides.map(|(keys, values)| (keys.unchecked(), values.unchecked()));
    queue.parallel_for(
        groups::<1>(small.len()),
        (buckets.each(), home, away),
        |_, (&bucket, home, away)| {
            // SAFETY: buckets are apart, and each one's pairs are on the side that it names.
            unsafe { finish(bucket, Side(home.0, home.1), Side(away.0, away.1)) }
        },
    )
}

/// Makes a bucket for each value of the highest digit in which the keys may differ.
fn split<K: RadixKey, V: Element>(
    queue: &Queue,
    [home, away]: &mut [Pairs<'_, K, V>; 2],
    bucket: Bucket,
) -> Result<Vec<Bucket>> {
    let (from, to) = if bucket.is_away {
        (away, home)
    } else {
        (home, away)
    };
    let (range, place) = (bucket.start..bucket.end, bucket.places - 1);
    let (keys, values) = (from.0.part(range.clone())?, from.1.part(range.clone())?);
    let run = share(queue, keys.len(), RUN);
    let runs = keys.len().div_ceil(run);
    let offsets = offsets(queue, &count(queue, place, &keys, run)?)?;

    let starts = offsets
        .as_slice()?
        .iter()
        .step_by(runs)
        .map(|it| bucket.start + it);
    let mut edges = Vec::from_iter(starts.chain([bucket.end]));
    edges.dedup();
    let moves = edges.len() > 2;
    if moves {
        let mut new = (to.0.part_mut(range.clone())?, to.1.part_mut(range)?);
        let views = (keys, values, &offsets, new.0.unchecked(), new.1.unchecked());
        queue.parallel_for(
            groups::<1>(runs),
            views,
            move |group, (keys, values, offsets, new_keys, new_values)| {
                let (id, mut next) = (group.id(), [0; DIGITS]);
                // SAFETY: the offsets come from these keys, so each pair has a slot of its own.
                unsafe {
                    for (digit, next) in next.iter_mut().enumerate() {
                        *next = *offsets.get_unchecked(digit * runs + id);
                    }
                    for at in run_of(id, run, keys.len()) {
                        let key = *keys.get_unchecked(at);
                        Side(new_keys, new_values).set(
                            take(&mut next, key, place),
                            (key, *values.get_unchecked(at)),
                        );
                    }
                }
            },
        )?;
    }
    let is_away = bucket.is_away != moves;
    let part = |it: &[usize]| Bucket {
        start: it[0],
        end: it[1],
        places: place,
        is_away,
    };
    Ok(edges.windows(2).map(part).collect())
}

fn count<K: RadixKey>(
    queue: &Queue,
    place: u32,
    keys: &Span<K>,
    run: usize,
) -> Result<Buffer<usize>> {
    let runs = keys.len().div_ceil(run);
    // SAFETY: each run writes its column.
    let mut table = unsafe { Buffer::unwritten_on(queue, DIGITS * runs) }?;
    queue.parallel_for(
        groups::<1>(runs),
        (keys, table.unchecked()),
        move |group, (keys, table)| {
            let mut counts = [0; DIGITS];
            for &key in &keys[run_of(group.id(), run, keys.len())] {
                take(&mut counts, key, place);
            }
            for (digit, &count) in counts.iter().enumerate() {
                // SAFETY: the column is this run's.
                unsafe { table.set(digit * runs + group.id(), count) };
            }
        },
    )?;
    Ok(table)
}

/// Gives the number that `counts` has for the key's digit, and adds one to it.
#[inline]
fn take(counts: &mut [usize; DIGITS], key: impl RadixKey, place: u32) -> usize {
    let count = &mut counts[usize::from(key.digit(place))];
    mem::replace(count, count.wrapping_add(1))
}

/// Sorts a bucket, and leaves it at `home`.
///
/// # Safety
/// Its range of both sides is the caller's alone, and its pairs are where it says.
#[inline]
unsafe fn finish<'a, K: RadixKey, V: Element>(
    bucket: Bucket,
    home: Side<'a, K, V>,
    away: Side<'a, K, V>,
) {
    let Bucket {
        start,
        end,
        places,
        mut is_away,
    } = bucket;
    let is_few = end - start < FEW;
    // SAFETY: the caller's promise, and a pass writes all of the range.
    unsafe {
        for place in 0..if is_few { 0 } else { places } {
            let (from, to) = if is_away { (away, home) } else { (home, away) };
            is_away ^= pass(start..end, place, from, to);
        }
        if is_away {
            (start..end).for_each(|at| home.set(at, away.get(at)));
        }
        for mut at in start..if is_few { end } else { start } {
            let pair = home.get(at);
            while at > start && pair.0.precedes(home.0.get(at - 1)) {
                home.set(at, home.get(at - 1));
                at -= 1;
            }
            home.set(at, pair);
        }
    }
}

/// Moves the pairs into the order of one digit, unless all have the same, and says whether it did.
///
/// # Safety
/// `range` of both sides is the caller's alone, is not empty, and is written in `from`.
#[inline]
unsafe fn pass<K: RadixKey, V: Element>(
    range: Range<usize>,
    place: u32,
    from: Side<'_, K, V>,
    to: Side<'_, K, V>,
) -> bool {
    let mut next = [0; DIGITS];
    // SAFETY: the caller's promise, and the counts give each pair a slot of its own in the range.
    unsafe {
        range
            .clone()
            .for_each(|at| _ = take(&mut next, from.0.get(at), place));
        if next[usize::from(from.0.get(range.start).digit(place))] == range.len() {
            return false;
        }
        next.iter_mut().fold(range.start, |start, it| {
            start.wrapping_add(mem::replace(it, start))
        });
        for at in range {
            let pair = from.get(at);
            to.set(take(&mut next, pair.0, place), pair);
        }
    }
    true
}

#[derive(Clone, Copy)]
struct Side<'a, K, V>(Unchecked<'a, K>, Unchecked<'a, V>);

impl<K: Element, V: Element> Side<'_, K, V> {
    /// # Safety
    /// As for [`Unchecked::get`].
    #[inline]
    unsafe fn get(self, at: usize) -> (K, V) {
        // SAFETY: the caller's promise.
        unsafe { (self.0.get(at), self.1.get(at)) }
    }

    /// # Safety
    /// As for [`Unchecked::set`].
    #[inline]
    unsafe fn set(self, at: usize, (key, value): (K, V)) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.set(at, key);
            self.1.set(at, value);
        }
    }
}

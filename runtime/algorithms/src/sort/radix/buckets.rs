//! The form for CPUs. All threads split the keys by their most significant digits, until each bucket fits
//! a core's cache. Then one thread sorts each bucket there, from the least significant.

use std::mem;

use tercet::Result;
use tercet::prelude::*;

use super::side::{Side, post_increment};
use super::{DIGITS, Pairs, RadixKey};
use crate::partition::{RUN, cpu_groups, run_length, run_of};
use crate::scan::offsets;

/// The maximum size in bytes of a bucket that is not split.
const CACHED_BYTES: usize = 1 << 20;
/// A split sorts this many bytes in the cache, and then copies each digit's run. Scattering to all the
/// digits' places in memory at once takes three times as long.
const STAGED_BYTES: usize = 128 << 10;
/// Fewer keys than this are sorted by insertion.
const INSERTION_SORT_LEN: usize = 48;

/// Pairs that differ only in the lowest `places` digits of their keys.
#[derive(Clone, Copy)]
struct Bucket {
    start: usize,
    end: usize,
    places: u32,
    /// Whether they are in the scratch buffers.
    is_in_scratch: bool,
}

/// Sorts the first side, with the second as scratch space.
pub(super) fn sort<K: RadixKey, V: Element>(
    queue: &Queue,
    mut sides: [Pairs<'_, K, V>; 2],
) -> Result<Event> {
    let (end, places) = (sides[0].0.len(), size_of::<K>() as u32);
    let largest = run_length(queue, end, RUN).min(CACHED_BYTES / size_of::<(K, V)>());
    let (mut large, mut small) = (
        vec![Bucket {
            start: 0,
            end,
            places,
            is_in_scratch: false,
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
    let [primary, scratch] = sides.map(|(keys, values)| (keys.unchecked(), values.unchecked()));
    queue.parallel_for(
        cpu_groups(small.len()),
        (buckets.each(), primary, scratch),
        |_, (&bucket, primary, scratch)| {
            // SAFETY: buckets are disjoint, and each one's pairs are on the side that it names.
            unsafe {
                finish(
                    bucket,
                    Side(primary.0, primary.1),
                    Side(scratch.0, scratch.1),
                )
            }
        },
    )
}

/// Makes a bucket for each value of the highest digit in which the keys may differ.
fn split<K: RadixKey, V: Element>(
    queue: &Queue,
    [primary, scratch]: &mut [Pairs<'_, K, V>; 2],
    bucket: Bucket,
) -> Result<Vec<Bucket>> {
    let (from, to) = if bucket.is_in_scratch {
        (scratch, primary)
    } else {
        (primary, scratch)
    };
    let (range, place) = (bucket.start..bucket.end, bucket.places - 1);
    let (mut keys, mut values) = (
        from.0.part_mut(range.clone())?,
        from.1.part_mut(range.clone())?,
    );
    let run = run_length(queue, keys.len(), RUN);
    let runs = keys.len().div_ceil(run);
    let offsets = offsets(queue, &count(queue, place, &keys, run)?)?;

    let starts = offsets
        .as_slice()?
        .iter()
        .step_by(runs)
        .map(|offset| bucket.start + offset);
    let mut edges = Vec::from_iter(starts.chain([bucket.end]));
    edges.dedup();
    let moves = edges.len() > 2;
    if moves {
        let new = (
            &mut *to.0.part_mut(range.clone())?,
            &mut *to.1.part_mut(range)?,
        );
        scatter(queue, place, run, &offsets, [(&mut keys, &mut values), new])?;
    }
    let is_in_scratch = bucket.is_in_scratch != moves;
    let part = |bounds: &[usize]| Bucket {
        start: bounds[0],
        end: bounds[1],
        places: place,
        is_in_scratch,
    };
    Ok(edges.windows(2).map(part).collect())
}

/// Moves the pairs to the second side, where `offsets` says that each run's keys of each digit go.
fn scatter<K: RadixKey, V: Element>(
    queue: &Queue,
    place: u32,
    run: usize,
    offsets: &Span<usize>,
    [from, to]: [Pairs<'_, K, V>; 2],
) -> Result<Event> {
    let (runs, stage_len) = (
        from.0.len().div_ceil(run),
        STAGED_BYTES.div_ceil(size_of::<(K, V)>()).min(run),
    );
    // SAFETY: only what has just been staged is read.
    let mut stage = unsafe {
        (
            Buffer::unwritten_on(queue, runs * stage_len)?,
            Buffer::unwritten_on(queue, runs * stage_len)?,
        )
    };
    let sides = [from, (&mut stage.0, &mut stage.1), to]
        .map(|side| (side.0.unchecked(), side.1.unchecked()));
    queue.parallel_for(
        cpu_groups(runs),
        (offsets, sides),
        move |group, (offsets, sides)| {
            let ([from, stage, to], id) = (sides.map(|side| Side(side.0, side.1)), group.id());
            let (own, mut next) = (run_of(id, run, from.0.len()), [0; DIGITS]);
            // SAFETY: each run has its own part of the stage. The offsets come from these keys, so each
            // pair has a slot of its own.
            unsafe {
                for (digit, next) in next.iter_mut().enumerate() {
                    *next = *offsets.get_unchecked(digit * runs + id);
                }
                for start in own.clone().step_by(stage_len) {
                    let range = start..own.end.min(start + stage_len);
                    let mut ends = from.count(range.clone(), place);
                    from.distribute(range, place, &mut ends, stage, id * stage_len);
                    let mut start = id * stage_len;
                    for (next, end) in next.iter_mut().zip(&ends) {
                        stage.copy(start..*end, to, *next);
                        *next += end - mem::replace(&mut start, *end);
                    }
                }
            }
        },
    )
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
        cpu_groups(runs),
        (keys, table.unchecked()),
        move |group, (keys, table)| {
            let mut counts = [0; DIGITS];
            for &key in &keys[run_of(group.id(), run, keys.len())] {
                post_increment(&mut counts, key, place);
            }
            for (digit, &count) in counts.iter().enumerate() {
                // SAFETY: the column is this run's.
                unsafe { table.set(digit * runs + group.id(), count) };
            }
        },
    )?;
    Ok(table)
}

/// Sorts a bucket, and leaves it in `primary`.
///
/// # Safety
/// Its range of both sides is the caller's alone, and its pairs are where it says.
#[inline]
unsafe fn finish<'a, K: RadixKey, V: Element>(
    bucket: Bucket,
    primary: Side<'a, K, V>,
    scratch: Side<'a, K, V>,
) {
    let Bucket {
        start,
        end,
        places,
        mut is_in_scratch,
    } = bucket;
    let is_short = end - start < INSERTION_SORT_LEN;
    // SAFETY: the caller owns the bucket's range on both sides. Each read is from the side that holds
    // the pairs, since a pass writes all of the range.
    unsafe {
        for place in 0..if is_short { 0 } else { places } {
            let (from, to) = if is_in_scratch {
                (scratch, primary)
            } else {
                (primary, scratch)
            };
            let mut counts = from.count(start..end, place);
            if counts[usize::from(from.key(start).digit(place))] < end - start {
                from.distribute(start..end, place, &mut counts, to, start);
                is_in_scratch = !is_in_scratch;
            }
        }
        if is_in_scratch {
            scratch.copy(start..end, primary, start);
        }
        for mut at in start..if is_short { end } else { start } {
            let pair = primary.get(at);
            while at > start && pair.0.precedes(primary.key(at - 1)) {
                primary.set(at, primary.get(at - 1));
                at -= 1;
            }
            primary.set(at, pair);
        }
    }
}

//! Radix sort, a byte at a time from the least significant.
//!
//! A pass counts each digit in each tile, into a table with a row for each digit. The prefix sums of
//! that table say where each tile's keys of each digit go.

use std::mem;

use tercet::atomic::Ordering::Relaxed;
use tercet::prelude::*;
use tercet::{Error, Result};

use super::RadixKey;
use super::rank::{self, Ranker, TILE};
use crate::scan::offsets;
use crate::style::{GROUP, RUN, groups, is_cpu, run_of, share};

const DIGITS: usize = 256;
const _: () = assert!(
    DIGITS == GROUP,
    "each item of a group looks after one digit"
);

/// Sorts `keys` into rising order. It does not wait.
pub fn sort<K: RadixKey>(queue: &Queue, keys: &mut Span<K>) -> Result<Event> {
    sort_pairs(queue, keys, &mut Buffer::filled_on(queue, keys.len(), ())?)
}

/// Sorts `keys`, and moves each of `values` with its key. Equal keys keep their order.
///
/// ```
/// # use {tercet::prelude::*, tercet_algorithms::*};
/// let (mut keys, mut values) = (Buffer::from_slice(&[2.5, -1.0, 2.5]), Buffer::from_slice(b"abc"));
/// sort_pairs(&Queue::new()?, &mut keys, &mut values)?;
/// assert_eq!((keys.to_vec()?, values.as_slice()?), (vec![-1.0, 2.5, 2.5], &b"bac"[..]));
/// # Ok::<(), tercet::Error>(())
/// ```
pub fn sort_pairs<K: RadixKey, V: Element>(
    queue: &Queue,
    keys: &mut Span<K>,
    values: &mut Span<V>,
) -> Result<Event> {
    let (len, second) = (keys.len(), values.len());
    if len != second {
        return Err(Error::Lengths { first: len, second });
    }
    // SAFETY: the first pass writes every element before any is read, and cannot panic.
    let mut spare = unsafe {
        (
            Buffer::unwritten_on(queue, len)?,
            Buffer::unwritten_on(queue, len)?,
        )
    };
    let (mut from, mut to) = ((keys, values), (&mut *spare.0, &mut *spare.1));
    let mut place = 0;
    loop {
        let pass = if is_cpu(queue) {
            pass_in_runs
        } else {
            pass_in_tiles
        };
        let event = pass(queue, place, (from.0, from.1), (to.0, to.1))?;
        mem::swap(&mut from, &mut to);
        place += 1;
        if size_of::<K>() == 1 {
            let keys = queue.copy(from.0, to.0)?;
            return queue.after([&keys]).copy(from.1, to.1);
        } else if place as usize == size_of::<K>() {
            return Ok(event);
        }
    }
}

fn pass_in_runs<K: RadixKey, V: Element>(
    queue: &Queue,
    place: u32,
    (keys, values): (&Span<K>, &Span<V>),
    (new_keys, new_values): (&mut Span<K>, &mut Span<V>),
) -> Result<Event> {
    let run = share(queue, keys.len(), RUN);
    let runs = keys.len().div_ceil(run);
    let offsets = offsets(queue, &count_in_runs(queue, place, keys, run)?)?;
    let views = (
        keys,
        values,
        &offsets,
        new_keys.unchecked(),
        new_values.unchecked(),
    );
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
                    let next = &mut next[usize::from(key.digit(place))];
                    let slot = mem::replace(next, next.wrapping_add(1));
                    new_keys.set(slot, key);
                    new_values.set(slot, *values.get_unchecked(at));
                }
            }
        },
    )
}

fn count_in_runs<K: RadixKey>(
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
            let mut counts = [0_usize; DIGITS];
            for key in &keys[run_of(group.id(), run, keys.len())] {
                let count = &mut counts[usize::from(key.digit(place))];
                *count = count.wrapping_add(1);
            }
            for (digit, &count) in counts.iter().enumerate() {
                // SAFETY: the column is this run's.
                unsafe { table.set(digit * runs + group.id(), count) };
            }
        },
    )?;
    Ok(table)
}

/// A group sorts its tile's positions by digit, so that neighbouring items write side by side.
fn pass_in_tiles<K: RadixKey, V: Element>(
    queue: &Queue,
    place: u32,
    (keys, values): (&Span<K>, &Span<V>),
    (new_keys, new_values): (&mut Span<K>, &mut Span<V>),
) -> Result<Event> {
    let tiles = keys.len().div_ceil(TILE);
    let offsets = offsets(queue, &count_in_tiles(queue, place, keys)?)?;
    let new = (new_keys.unchecked(), new_values.unchecked());
    let views = (
        keys,
        values,
        &offsets,
        new,
        Ranker::new(),
        local::unchecked::<usize>(DIGITS),
    );
    queue.parallel_for(
        groups::<GROUP>(tiles),
        views,
        move |group, (keys, values, offsets, new, ranker, bases)| {
            let (id, tile) = (group.local_id(), group.id());
            let own = run_of(tile, TILE, keys.len());
            let stripe = || {
                (0..rank::TERMS)
                    .map(|term| term * GROUP + id)
                    .filter(|&at| at < own.len())
            };
            // SAFETY: positions are in the tile, and the offsets come from these keys, so each pair has a
            // slot of its own. One item finds where a digit starts.
            unsafe {
                // What lies past the end stays last.
                let key = |at| keys.get(own.start + at);
                ranker.sort(group, |at| key(at).map_or(u8::MAX, |key| key.digit(place)));
                for at in stripe() {
                    let (digit, _) = ranker.get(at);
                    if at == 0 || ranker.get(at - 1).0 != digit {
                        bases.set(
                            digit,
                            offsets.get_unchecked(digit * tiles + tile).wrapping_sub(at),
                        );
                    }
                }
                group.barrier();
                for at in stripe() {
                    let (digit, from) = ranker.get(at);
                    let slot = bases.get(digit).wrapping_add(at);
                    new.0.set(slot, *keys.get_unchecked(own.start + from));
                    new.1.set(slot, *values.get_unchecked(own.start + from));
                }
            }
        },
    )
}

fn count_in_tiles<K: RadixKey>(queue: &Queue, place: u32, keys: &Span<K>) -> Result<Buffer<usize>> {
    let tiles = keys.len().div_ceil(TILE);
    // SAFETY: each tile writes its column.
    let mut table = unsafe { Buffer::unwritten_on(queue, DIGITS * tiles) }?;
    let views = (keys, table.unchecked(), local::atomic(DIGITS, 0_u32));
    queue.parallel_for(
        groups::<GROUP>(tiles),
        views,
        move |group, (keys, table, counts)| {
            let (id, counts) = (group.local_id(), &counts[..DIGITS]);
            for term in 0..rank::TERMS {
                if let Some(key) = keys.get(group.id() * TILE + term * GROUP + id) {
                    counts[usize::from(key.digit(place))].fetch_add(1, Relaxed);
                }
            }
            group.barrier();
            // SAFETY: the column is this group's, and the row this item's.
            unsafe { table.set(id * tiles + group.id(), counts[id].load(Relaxed) as usize) };
        },
    )?;
    Ok(table)
}

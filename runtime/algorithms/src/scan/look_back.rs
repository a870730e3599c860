//! Decoupled look-back: how each group of a scan finds the prefix of its tile.
//!
//! A group records its tile's total, and later its inclusive prefix. It finds the nearest earlier
//! prefix, and adds the totals since, from left to right. So the result is that of a serial
//! sum of the tiles' totals, whichever record it found. If a total is late, the group computes it
//! itself, so it needs no other group to make progress, and outlives one that panics.

use tercet::Result;
use tercet::atomic::AtomicView;
use tercet::atomic::Ordering::{Acquire, Relaxed, Release};
use tercet::prelude::*;
use tercet::view::{Unchecked, UncheckedView};

/// The state of a tile whose total is published. A state is also the number of values in the record.
pub(super) const HAS_TOTAL: u32 = 1;
/// The state of a tile whose inclusive prefix is published too.
pub(super) const HAS_PREFIX: u32 = 2;
/// The number of times to poll for a total. On a CPU that takes a few times as long as computing it.
const SPIN_LIMIT: usize = 1 << 15;

pub(super) struct Records<T> {
    /// The next tile to take, and then each tile's state.
    pub(super) states: Buffer<u32>,
    pub(super) values: Buffer<[T; 2]>,
}

#[derive(View)]
pub(super) struct LookBack<'a, T: Element> {
    states: AtomicView<'a, u32>,
    values: UncheckedView<'a, [T; 2]>,
}

impl<T: Element> Records<T> {
    pub(super) fn new(queue: &Queue, tiles: usize) -> Result<Self> {
        let states = Buffer::filled_on(queue, tiles + 1, 0)?;
        // SAFETY: a value is read only once its state says that it is written.
        let values = unsafe { Buffer::unwritten_on(queue, tiles) }?;
        Ok(Self { states, values })
    }

    /// No records, for a group that has every tile.
    pub(super) fn none() -> Self {
        let (states, values) = (Buffer::from_slice(&[]), Buffer::from_slice(&[]));
        Self { states, values }
    }

    pub(super) fn view(&mut self) -> LookBack<'_, T> {
        LookBack {
            states: self.states.atomic(),
            values: self.values.unchecked(),
        }
    }
}

impl<T: Element> LookBackItem<'_, T> {
    #[inline]
    pub(super) fn has_records(&self) -> bool {
        !self.states.is_empty()
    }

    /// Claims the next `count` tiles, and returns the first. Tiles are claimed in order, so the earlier
    /// ones have at least started.
    #[inline]
    pub(super) fn take_tiles(&self, count: usize) -> usize {
        self.states[0].fetch_add(count as u32, Relaxed) as usize
    }

    /// Returns the total of all tiles before `tile`, for a group of one item.
    #[inline]
    pub(super) fn serial_prefix(
        &self,
        tile: usize,
        (identity, combine): (T, impl Fn(T, T) -> T),
        total_of: impl Fn(usize) -> T,
    ) -> T {
        let mut next = tile;
        while next > 0 && self.states[next].load(Relaxed) != HAS_PREFIX {
            next -= 1;
        }
        let known = (next > 0).then(|| self.read(next - 1, HAS_PREFIX));
        (next..tile).fold(known.flatten().unwrap_or(identity), |before, earlier| {
            let total = self.read(earlier, HAS_TOTAL);
            combine(before, total.unwrap_or_else(|| total_of(earlier)))
        })
    }

    /// Publishes the `total` of `tile`, and returns the total of all earlier tiles. Only the first item's
    /// `total` and result of `total_of` count.
    ///
    /// # Safety
    /// The group took `tile`, and calls this once. `window` is local, and has a slot for each item.
    #[inline]
    pub(super) unsafe fn exclusive_prefix(
        &self,
        group: &mut Group,
        window: Unchecked<'_, T>,
        (tile, total): (usize, T),
        (identity, combine): (T, impl Fn(T, T) -> T),
        total_of: impl Fn(&mut Group, usize) -> T,
    ) -> T {
        let (id, items) = (group.local_id(), group.items());
        if id == 0 {
            // SAFETY: only this group has `tile`, and only its first item publishes this state, once.
            unsafe { self.publish(tile, HAS_TOTAL, total) };
        }
        let mut next = self.after_nearest_prefix(group, tile);
        // Only the first item keeps it.
        let known = (id == 0 && next > 0).then(|| self.read(next - 1, HAS_PREFIX));
        let mut before = known.flatten().unwrap_or(identity);
        while next < tile {
            let wanted = items.min(tile - next);
            let own = (id < wanted)
                .then(|| self.read(next + id, HAS_TOTAL))
                .flatten();
            // SAFETY: the slot is this item's, and the reduction has barriers.
            unsafe { window.set(id, own.unwrap_or(identity)) };
            let ready =
                group.reduce(if own.is_some() { items } else { id } as u32, u32::min) as usize;
            group.barrier();
            if id == 0 {
                for at in 0..ready {
                    // SAFETY: each item wrote its slot before that barrier, and does again after the next.
                    before = combine(before, unsafe { window.get(at) });
                }
            }
            group.barrier();
            if ready == 0 {
                before = combine(before, total_of(group, next));
            }
            next += ready.max(1);
        }
        if id == 0 {
            // SAFETY: only this group has `tile`, and only its first item publishes this state, once.
            unsafe { self.publish(tile, HAS_PREFIX, combine(before, total)) };
        }
        group.broadcast(before, 0)
    }

    /// The tile after the last before `tile` that has its prefix, or else 0.
    #[inline]
    fn after_nearest_prefix(&self, group: &mut Group, mut tile: usize) -> usize {
        let (id, items) = (group.local_id(), group.items());
        loop {
            let is_found = tile <= id || self.states[tile - id].load(Relaxed) == HAS_PREFIX;
            let passed = group.reduce(if is_found { id } else { items } as u32, u32::min) as usize;
            tile -= passed;
            if passed < items {
                return tile;
            }
        }
    }

    /// # Safety
    /// Only the caller gives `tile` this state, and only once.
    #[inline]
    pub(super) unsafe fn publish(&self, tile: usize, state: u32, value: T) {
        let flag = &self.states[tile + 1];
        // SAFETY: the tile has a record, which nothing reads before the store below.
        unsafe { self.slot(tile, state).write(value) };
        flag.store(state, Release);
    }

    #[inline]
    fn read(&self, tile: usize, state: u32) -> Option<T> {
        let flag = &self.states[tile + 1];
        let mut polls = 0;
        while polls < SPIN_LIMIT && flag.load(Relaxed) < state {
            polls += 1;
        }
        // SAFETY: the value was written before its state was released, and never changes.
        (flag.load(Acquire) >= state).then(|| unsafe { self.slot(tile, state).read() })
    }

    /// A raw pointer to a record's value. It bypasses the race checker, which knows only barriers' ordering.
    #[inline]
    fn slot(&self, tile: usize, state: u32) -> *mut T {
        let record = self.values.as_ptr().wrapping_add(tile);
        record.cast::<T>().wrapping_add(state as usize - 1)
    }
}

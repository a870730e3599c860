//! Handing out a job's blocks without a lock.

use std::ops::{ControlFlow, Deref};
#[cfg(not(test))]
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use tercet_bundle::Block;

#[cfg(test)]
use super::tests::AtomicUsize;
use crate::partition::Partition;

/// A range of items for each thread. Its owner takes blocks from its front, as does any thread
/// that has run out of its own. Until then, no two threads write to one cache line.
pub(super) struct Shares {
    partition: Partition,
    shares: Box<[Padded<Share>]>,
    /// The start of the lowest block that has failed. Later blocks are abandoned and earlier ones are
    /// not, so the lowest item that fails is always reached.
    failed: AtomicUsize,
    /// The items that have not been [counted](Self::count).
    unfinished: Padded<AtomicUsize>,
}

struct Share {
    /// The first item that no thread has claimed.
    next: AtomicUsize,
    end: usize,
}

/// A value with a cache line to itself. Alignment would do the same, but is slow to allocate.
#[repr(C)]
struct Padded<T>([u64; 7], T, [u64; 7]);

impl Shares {
    /// Shares out the items from the cut `first` on, of which there is at least one.
    pub(super) fn new(partition: Partition, first: usize) -> Self {
        let shares = partition.shares().map(|share| {
            Padded::new(Share {
                next: AtomicUsize::new(share.start.max(first)),
                end: share.end,
            })
        });
        Self {
            shares: shares.collect(),
            failed: AtomicUsize::new(usize::MAX),
            unfinished: Padded::new(AtomicUsize::new(partition.items() - first)),
            partition,
        }
    }

    /// The shares that have items left, starting with that of the thread of this `number`.
    pub(super) fn visit(&self, number: usize) -> impl Iterator<Item = usize> {
        let (own, len) = (number.min(self.shares.len()), self.shares.len());
        let has_items = |&at: &usize| self.shares[at].next.load(Relaxed) < self.shares[at].end;
        (own..len).chain(0..own).filter(has_items)
    }

    /// Claims the next block of a share and runs it, or abandons the rest of the share. Returns the
    /// number of those items, which is zero if none was left.
    pub(super) fn advance(&self, at: usize, run: impl Fn(&Block) -> ControlFlow<()>) -> usize {
        let Share { next, end } = &*self.shares[at];
        let mut first = next.load(Relaxed);
        while first < *end {
            if first > self.failed.load(Relaxed) {
                return end - next.swap(*end, Relaxed);
            }
            let (block, items) = self.partition.next_block(first..*end);
            if let Err(now) = next.compare_exchange(first, first + items, Relaxed, Relaxed) {
                first = now;
                continue;
            }
            if run(&block).is_break() {
                self.failed.fetch_min(first, Relaxed);
            }
            return items;
        }
        0
    }

    /// Counts `items`, at least one, that this thread has run or abandoned. Returns `true` if they
    /// were the last, and then all that other threads did before they counted theirs is visible.
    pub(super) fn count(&self, items: usize) -> bool {
        self.unfinished.fetch_sub(items, AcqRel) == items
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed) != usize::MAX
    }
}

impl<T> Padded<T> {
    fn new(value: T) -> Self {
        Self([0; 7], value, [0; 7])
    }
}

impl<T> Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

//! The stacks of coroutines, which all threads share.

use std::io;
use std::sync::{Condvar, Mutex, PoisonError};

use corosensei::stack::{DefaultStack, StackPointer};
use tercet_hal::driver::lock;

/// The size of an item's stack. Only the pages that it touches take memory.
const STACK_BYTES: usize = 1 << 20;
/// The most stacks in use at once. Each takes two of the 65,530 mappings that Linux allows a
/// process by default.
const MAX_STACKS: usize = 16 << 10;

/// The distance between the tops of successive stacks within a page: an odd number of cache lines.
const STAGGER_BYTES: usize = 7 * 64;
const PAGE_BYTES: usize = 4096;

/// A stack that starts some way below its top. If all started at the same place in a page, a group's
/// frames would compete for a few sets of the cache.
pub(super) struct Stack {
    memory: DefaultStack,
    skipped: usize,
}

// SAFETY: it is the inner stack, without an aligned part of its first page.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        let top = self.memory.base();
        StackPointer::new(top.get() - self.skipped).unwrap_or(top)
    }

    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.memory.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, limit: usize, guaranteed_bytes: usize) {
        self.memory.update_teb_fields(limit, guaranteed_bytes);
    }
}

struct Store {
    idle: Vec<Stack>,
    lent: usize,
}

static STORE: Mutex<Store> = Mutex::new(Store {
    idle: Vec::new(),
    lent: 0,
});
static RETURNED: Condvar = Condvar::new();

/// Stacks on loan, and how many were borrowed.
pub(super) struct Stacks(pub(super) Vec<Stack>, usize);

impl Stacks {
    /// Takes `count` stacks, and waits while other threads have too many.
    pub(super) fn take(count: usize) -> io::Result<Self> {
        let waited = RETURNED.wait_while(lock(&STORE), |store| store.lent + count > MAX_STACKS);
        let mut store = waited.unwrap_or_else(PoisonError::into_inner);
        store.lent += count;
        let keep = store.idle.len().saturating_sub(count);
        let mut stacks = Self(store.idle.split_off(keep), count);
        drop(store);
        while stacks.0.len() < count {
            stacks.0.push(Stack {
                memory: DefaultStack::new(STACK_BYTES + PAGE_BYTES)?,
                // Windows commits only the first page of a new stack.
                skipped: if cfg!(windows) {
                    0
                } else {
                    stacks.0.len() * STAGGER_BYTES % PAGE_BYTES
                },
            });
        }
        Ok(stacks)
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut store = lock(&STORE);
        store.idle.append(&mut self.0);
        store.lent -= self.1;
        RETURNED.notify_all();
    }
}

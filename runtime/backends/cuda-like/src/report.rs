//! Reports, in pinned host memory that the GPU writes in place.

use std::alloc::Layout;
use std::slice;
use std::sync::Arc;

use tercet_hal::driver::Pool;
use tercet_hal::{MemoryKind, Outcome, Result};

use crate::context::Context;
use crate::driver::Address;
use crate::memory::Memory;

/// Pinning is slow, so small reports are cut from blocks of this size.
const SLAB: Layout = Layout::new::<[u64; 8 << 10]>();

/// One launch's report, which owns its part of a slab.
pub(crate) struct Report {
    slab: Arc<Memory>,
    offset: usize,
    pub(crate) layout: Layout,
}

impl Report {
    /// A report of at least one word, the first of which is zero.
    pub(crate) fn take(
        context: &'static Context,
        pool: &Pool<Self>,
        layout: Layout,
    ) -> Result<Self> {
        if let Some(report) = pool.take(layout) {
            return Ok(report);
        }
        let whole = if layout.size() > SLAB.size() {
            layout
        } else {
            SLAB
        };
        let slab = Arc::new(Memory::new(context, whole, MemoryKind::Host)?);
        // SAFETY: the memory is new, on the host, and of this size.
        unsafe { slab.host().write_bytes(0, whole.size()) };
        let cut = |index: usize| Self {
            slab: slab.clone(),
            offset: index * layout.size(),
            layout,
        };
        (1..whole.size() / layout.size()).for_each(|index| pool.give(layout, cut(index)));
        Ok(cut(0))
    }

    pub(crate) fn address(&self) -> Address {
        self.slab.address + self.offset as Address
    }

    /// Reads it, and makes its first word zero again.
    ///
    /// # Safety
    /// No kernel uses it any more.
    pub(crate) unsafe fn take_outcome(&mut self) -> Outcome {
        let start = self.slab.host().wrapping_add(self.offset).cast::<u64>();
        // SAFETY: the words are ours, aligned and initialised, and nothing else touches them now.
        let words = unsafe { slice::from_raw_parts_mut(start, self.layout.size() / 8) };
        let outcome = match words[0] {
            0 => Outcome::Done,
            _ => Outcome::Report(words.to_vec()),
        };
        words[0] = 0;
        outcome
    }
}

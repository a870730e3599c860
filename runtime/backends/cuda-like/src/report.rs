//! Reports, in pinned host memory that the GPU writes in place.

use std::alloc::Layout;
use std::slice;

use tercet_hal::{Outcome, Result};

use crate::context::Context;
use crate::driver::Address;

/// Pinning is slow, so small reports are cut from blocks of this size.
const SLAB_BYTES: usize = 64 << 10;

/// One launch's report. Its memory is never freed.
pub(crate) struct Report {
    host: *mut u64,
    pub(crate) address: Address,
    layout: Layout,
}

// SAFETY: it owns its part of the slab, as a `Box` would.
unsafe impl Send for Report {}

impl Report {
    /// A report of at least one word, the first of which is zero.
    pub(crate) fn take(context: &Context, layout: Layout) -> Result<Self> {
        if let Some(report) = context.reports.take(layout) {
            return Ok(report);
        }
        let count = (SLAB_BYTES / layout.size()).max(1);
        let (host, address) = pin_zeroed(context, count * layout.size())?;
        let cut = |offset: usize| Self {
            host: host.wrapping_byte_add(offset),
            address: address + offset as Address,
            layout,
        };
        (1..count).for_each(|index| context.reports.give(layout, cut(index * layout.size())));
        Ok(cut(0))
    }

    /// Reads the report and puts it back in the pool.
    ///
    /// # Safety
    /// No kernel uses it any more.
    pub(crate) unsafe fn finish(self, context: &Context) -> Outcome {
        // SAFETY: the words are ours and initialised, and nothing else touches them now.
        let words = unsafe { slice::from_raw_parts_mut(self.host, self.layout.size() / 8) };
        let outcome = match words[0] {
            0 => Outcome::Done,
            _ => Outcome::Report(words.to_vec()),
        };
        words[0] = 0;
        context.reports.give(self.layout, self);
        outcome
    }
}

/// The host's and the device's address of new memory.
fn pin_zeroed(context: &Context, bytes: usize) -> Result<(*mut u64, Address)> {
    let driver = context.enter()?;
    // SAFETY: the context is current, and the first call makes `bytes` bytes at `host`.
    unsafe {
        let host = (driver.allocate_host(bytes)).map_err(|failure| failure.allocating(bytes))?;
        host.cast::<u8>().write_bytes(0, bytes);
        Ok((host.cast(), driver.map_host(host)?))
    }
}

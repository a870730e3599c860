//! Reports, which a kernel writes in the host's memory where the device allows.

use std::alloc::Layout;
use std::{mem, slice};

use tercet_hal::{Outcome, Result};

use crate::context::Context;
use crate::driver::Handle;
use crate::memory::Memory;
use crate::stream::copy_and_wait;

/// Allocating is slow and takes whole pages, so small reports are cut from blocks like this.
const SLAB: Layout = Layout::new::<[u64; 8 << 10]>();

/// One launch's report. It owns its part of each slab, and no slab is ever freed.
pub(crate) struct Report {
    /// Where the host reads it.
    pub(crate) host: Handle<*mut u8>,
    /// Where the kernel writes it.
    pub(crate) address: Handle<*mut u8>,
    layout: Layout,
}

impl Report {
    /// A report of at least one word, the first of which is zero.
    pub(crate) fn take(context: &'static Context, layout: Layout) -> Result<Self> {
        if let Some(report) = context.reports.take(layout) {
            return Ok(report);
        }
        let slab = if layout.size() < SLAB.size() {
            SLAB
        } else {
            layout
        };
        let count = slab.size() / layout.size();
        let (host, address) = zeroed_slabs(context, slab)?;
        let cut = |offset: usize| Self {
            host: Handle(host.wrapping_add(offset)),
            address: Handle(address.wrapping_add(offset)),
            layout,
        };
        (1..count).for_each(|index| context.reports.give(layout, cut(index * layout.size())));
        Ok(cut(0))
    }

    /// Whether it is in the device's memory, so that its word 0 must be copied after the kernel.
    pub(crate) fn is_remote(&self) -> bool {
        self.host.0 != self.address.0
    }

    /// Reads the report and puts it back in the pool.
    ///
    /// # Safety
    /// No command uses it any more.
    pub(crate) unsafe fn finish(self, context: &'static Context) -> Result<Outcome> {
        let (host, address, bytes) = (self.host.0, self.address.0, self.layout.size());
        let words = host.cast::<u64>();
        let mut outcome = Outcome::Done;
        // SAFETY: both sides hold the bytes, the host's are initialised, and they are ours alone.
        unsafe {
            if words.read() != 0 {
                if self.is_remote() {
                    copy_and_wait(context, host, address, bytes)?;
                }
                outcome = Outcome::Report(slice::from_raw_parts(words, bytes / 8).to_vec());
                words.write(0);
                if self.is_remote() {
                    copy_and_wait(context, address, host, 8)?;
                }
            }
        }
        context.reports.give(self.layout, self);
        Ok(outcome)
    }
}

/// The addresses of new memory for the host and for kernels.
fn zeroed_slabs(context: &'static Context, layout: Layout) -> Result<(*mut u8, *mut u8)> {
    let bytes = layout.size();
    let host = Memory::on_host(context, bytes)?;
    let mut addresses = (host.address.0, host.address.0);
    if !context.hardware.has_host_atomics {
        let remote = Memory::new(context, layout)?;
        // SAFETY: both sides are new, and hold the bytes.
        unsafe { copy_and_wait(context, remote.address.0, host.address.0, bytes) }?;
        addresses.1 = remote.address.0;
        mem::forget(remote);
    }
    mem::forget(host);
    Ok(addresses)
}

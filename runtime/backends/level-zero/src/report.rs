//! Reports, which a kernel writes in the host's memory where the device allows.

use std::alloc::Layout;
use std::slice;
use std::sync::Arc;

use tercet_hal::{MemoryKind, Outcome, Result};

use crate::context::{Context, Pools};
use crate::driver::Handle;
use crate::memory::Memory;
use crate::stream::copy_and_wait;

/// Allocating is slow and takes whole pages, so small reports are cut from blocks like this.
const SLAB: Layout = Layout::new::<[u64; 8 << 10]>();

/// One launch's report. It owns its part of each slab.
pub(crate) struct Report {
    /// Where the host reads it.
    pub(crate) host: Handle<*mut u8>,
    /// Where the kernel writes it.
    pub(crate) address: Handle<*mut u8>,
    layout: Layout,
    _slabs: Arc<Slabs>,
}

/// Memory for the host, and for kernels if they cannot use that.
type Slabs = (Memory, Option<Memory>);

impl Report {
    /// A report of at least one word, the first of which is zero.
    pub(crate) fn take(context: &'static Context, pools: &Pools, layout: Layout) -> Result<Self> {
        if let Some(report) = pools.reports.take(layout) {
            return Ok(report);
        }
        let slab = if layout.size() < SLAB.size() {
            SLAB
        } else {
            layout
        };
        let count = slab.size() / layout.size();
        let slabs = Arc::new(zeroed_slabs(context, slab)?);
        let (host, remote) = (&slabs.0, slabs.1.as_ref().unwrap_or(&slabs.0));
        let cut = |offset: usize| Self {
            host: Handle(host.at(offset)),
            address: Handle(remote.at(offset)),
            _slabs: Arc::clone(&slabs),
            layout,
        };
        (1..count).for_each(|index| pools.reports.give(layout, cut(index * layout.size())));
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
    pub(crate) unsafe fn finish(self, context: &'static Context, pools: &Pools) -> Result<Outcome> {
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
        pools.reports.give(self.layout, self);
        Ok(outcome)
    }
}

fn zeroed_slabs(context: &'static Context, layout: Layout) -> Result<Slabs> {
    let host = Memory::new(context, layout, MemoryKind::Host)?;
    // SAFETY: the memory is new, of this size, and the host may write it.
    unsafe { host.at(0).write_bytes(0, layout.size()) };
    if context.hardware.has_host_atomics {
        return Ok((host, None));
    }
    let remote = Memory::new(context, layout, MemoryKind::Device)?;
    // SAFETY: both sides are new, and hold the bytes.
    unsafe { copy_and_wait(context, remote.at(0), host.at(0), layout.size()) }?;
    Ok((host, Some(remote)))
}

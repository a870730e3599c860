//! Aligned memory on the host.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use tercet_hal::Memory;

/// An uninitialised allocation, freed on drop.
#[derive(Debug)]
pub struct HostMemory {
    address: NonNull<u8>,
    layout: Layout,
}

impl HostMemory {
    /// Allocates, unless there is no room. The size may be zero.
    pub fn new(layout: Layout) -> Option<Self> {
        let address = match layout.size() {
            0 => ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(layout) },
        };
        NonNull::new(address).map(|address| Self { address, layout })
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.address.as_ptr()
    }

    /// The size and alignment.
    pub fn layout(&self) -> Layout {
        self.layout
    }
}

impl Memory for HostMemory {
    fn host_address(&self) -> Option<NonNull<u8>> {
        Some(self.address)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if self.layout.size() != 0 {
            // SAFETY: `new` allocated this address with this layout.
            unsafe { alloc::dealloc(self.address(), self.layout) }
        }
    }
}

// SAFETY: it owns its allocation, and never touches the contents.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

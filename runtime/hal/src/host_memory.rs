//! Aligned memory on the host.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::{self, NonNull};

use crate::Memory;

/// An uninitialised allocation, freed on drop.
#[derive(Debug)]
pub struct HostMemory {
    address: NonNull<u8>,
    layout: Layout,
}

impl HostMemory {
    /// Allocates, unless there is no room. The size may be zero.
    #[inline]
    pub fn new(layout: Layout) -> Option<Self> {
        let address = match layout.size() {
            0 => ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(layout) },
        };
        let memory = Self {
            address: NonNull::new(address)?,
            layout,
        };
        #[cfg(target_os = "linux")]
        memory.ask_for_huge_pages();
        Some(memory)
    }

    /// Asks for transparent huge pages. Kernels stride through large buffers, and small pages would
    /// cost them a page walk at each step.
    #[cfg(target_os = "linux")]
    #[inline]
    fn ask_for_huge_pages(&self) {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = self.address().addr().wrapping_neg() % HUGE_PAGE;
        let len = self.layout.size().saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: these pages are inside the allocation, and the advice leaves their contents alone.
            unsafe { libc::madvise(self.address().add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }

    /// A pointer to the first byte.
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

    fn device_address(&self) -> Option<NonNull<c_void>> {
        Some(self.address.cast())
    }
}

impl Drop for HostMemory {
    #[inline]
    fn drop(&mut self) {
        if self.layout.size() != 0 {
            // SAFETY: `new` allocated this address with this layout.
            unsafe { alloc::dealloc(self.address(), self.layout) }
        }
    }
}

// SAFETY: it owns its allocation, and never touches the contents.
unsafe impl Send for HostMemory {}
// SAFETY: no method touches the contents, so sharing it cannot race.
unsafe impl Sync for HostMemory {}

/// Host memory that something else owns.
#[derive(Debug)]
pub struct LentMemory(NonNull<u8>);

impl LentMemory {
    /// Wraps the memory that starts at `address`. Whoever uses it vouches for its size and life.
    pub fn new(address: NonNull<u8>) -> Self {
        Self(address)
    }
}

impl Memory for LentMemory {
    fn host_address(&self) -> Option<NonNull<u8>> {
        Some(self.0)
    }

    fn device_address(&self) -> Option<NonNull<c_void>> {
        Some(self.0.cast())
    }
}

// SAFETY: it never touches the contents.
unsafe impl Send for LentMemory {}
// SAFETY: no method touches the contents, so sharing it cannot race.
unsafe impl Sync for LentMemory {}

//! Device memory.

use std::alloc::Layout;

use tercet_hal::{self as hal, Result};

use crate::context::Context;
use crate::driver::{Address, BASE_ALIGN};

pub(crate) struct Memory {
    context: &'static Context,
    /// What the driver gave, which may lie before `address`.
    base: Address,
    pub(crate) address: Address,
}

impl Memory {
    pub(crate) fn new(context: &'static Context, layout: Layout) -> Result<Self> {
        let driver = context.enter()?;
        // The driver refuses a size of zero, and an empty slice still needs an address.
        let bytes = layout.size().max(1) + layout.align().saturating_sub(BASE_ALIGN);
        // SAFETY: the context is current.
        let base = unsafe { driver.allocate(bytes) }.map_err(|it| it.allocating(layout.size()))?;
        Ok(Self {
            context,
            base,
            address: base.next_multiple_of(layout.align() as Address),
        })
    }
}

impl hal::Memory for Memory {
    fn device_address(&self) -> Option<std::ptr::NonNull<std::ffi::c_void>> {
        std::ptr::NonNull::new(self.address as _)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.enter() {
            // SAFETY: the allocation is ours, and no command uses it any more.
            let _ = unsafe { driver.free(self.base) };
        }
    }
}

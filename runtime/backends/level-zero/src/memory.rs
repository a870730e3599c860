//! Memory that the driver allocates.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr;

use tercet_hal::{self as hal, Result};
use tercet_level_zero_sys::*;

use crate::context::Context;
use crate::driver::{Handle, call};

/// The alignment that is asked of the driver, which may refuse a large one.
const BASE_ALIGN: usize = 64;

pub(crate) struct Memory {
    context: &'static Context,
    /// What the driver gave, which may lie before `address`.
    base: Handle<*mut c_void>,
    pub(crate) address: Handle<*mut u8>,
}

impl Memory {
    /// Memory of the device, which the host cannot touch.
    pub(crate) fn new(context: &'static Context, layout: Layout) -> Result<Self> {
        let loader = context.enter()?;
        // The driver refuses a size of zero, and an empty slice still needs an address.
        let bytes = layout.size().max(1) + layout.align().saturating_sub(BASE_ALIGN);
        let relaxed = ze_relaxed_allocation_limits_exp_desc_t {
            stype: ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
            pNext: ptr::null(),
            flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
        };
        let mut description = ze_device_mem_alloc_desc_t {
            stype: ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
            ..Default::default()
        };
        if bytes as u64 > context.hardware.allocation_bytes {
            description.pNext = (&raw const relaxed).cast();
        }
        let (owner, device, mut base) = (context.raw.0, context.hardware.raw.0, ptr::null_mut());
        // SAFETY: the descriptions outlive the call, which writes one address.
        unsafe {
            call!(
                loader,
                zeMemAllocDevice(owner, &description, bytes, BASE_ALIGN, device, &mut base)
            )
        }
        .map_err(|failure| failure.allocating(layout.size()))?;
        let padding = base.addr().wrapping_neg() % layout.align();
        Ok(Self {
            context,
            base: Handle(base),
            address: Handle(base.cast::<u8>().wrapping_add(padding)),
        })
    }

    /// Zeroed words in the host's memory, which the device can reach too. There is at least one.
    pub(crate) fn on_host(context: &'static Context, bytes: usize) -> Result<Self> {
        let loader = context.enter()?;
        let description = ze_host_mem_alloc_desc_t {
            stype: ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC,
            ..Default::default()
        };
        let (owner, mut base) = (context.raw.0, ptr::null_mut());
        // SAFETY: the call writes one address, where there are then `bytes` bytes.
        unsafe {
            call!(
                loader,
                zeMemAllocHost(owner, &description, bytes, BASE_ALIGN, &mut base)
            )
            .map_err(|failure| failure.allocating(bytes))?;
            base.cast::<u8>().write_bytes(0, bytes);
        }
        Ok(Self {
            context,
            base: Handle(base),
            address: Handle(base.cast()),
        })
    }
}

impl hal::Memory for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(loader) = self.context.enter() {
            // SAFETY: the allocation is ours, and no command uses it any more.
            let _ = unsafe { call!(loader, zeMemFree(self.context.raw.0, self.base.0)) };
        }
    }
}

//! Allocations and copies.

use std::ptr::NonNull;

use tercet_double_support::{Handle, Result, require};
use tercet_ptx_interpreter::JUNK;

use crate::work::Command;
use crate::{Gpu, OUT_OF_MEMORY};

#[derive(Clone)]
#[repr(align(4096))]
struct Page(#[expect(dead_code, reason = "it is used through pointers")] [u8; 4096]);

/// The two sides of a copy.
pub struct Transfer {
    pub(crate) host: *mut u8,
    pub(crate) device: u64,
    pub(crate) len: usize,
}

// SAFETY: the host's bytes are lent to the driver, not to one thread.
unsafe impl Send for Transfer {}

impl Transfer {
    /// # Safety
    /// The host's bytes stay valid, and are left alone, until the copy has been waited for.
    pub unsafe fn new(host: *mut u8, device: u64, len: usize) -> Self {
        Self { host, device, len }
    }
}

impl Gpu {
    /// The address of new device memory.
    pub fn allocate(&mut self, size: usize) -> Result<u64> {
        require(size > 0, "the size must not be 0")?;
        Ok(self.memory.allocate(size).ok_or(OUT_OF_MEMORY)?)
    }

    /// It does not wait, so queued work that uses the memory fails when its time comes.
    pub fn free(&mut self, address: u64) -> Result {
        let rule = "the address is no live allocation of the current device";
        require(self.memory.free(address).is_some(), rule)
    }

    /// New host memory, which is never freed, and which kernels can use if it `is_mapped`.
    pub fn allocate_host(&mut self, size: usize, is_mapped: bool) -> Result<*mut u8> {
        require(size > 0, "the size must not be 0")?;
        let pages = vec![Page([JUNK; _]); size.div_ceil(size_of::<Page>())];
        let start = NonNull::from(pages.leak()).cast::<u8>();
        if is_mapped {
            // SAFETY: the pages are never freed, and the caller waits before it touches what a
            // kernel uses.
            let address = unsafe { self.memory.map(NonNull::slice_from_raw_parts(start, size)) };
            (self.mapped).insert(start.addr().get(), address.ok_or(OUT_OF_MEMORY)?);
        }
        Ok(start.as_ptr())
    }

    /// The device's address of a mapped host allocation.
    pub fn address_of(&self, host: *mut u8) -> Result<u64> {
        let mapped = self.mapped.get(&host.addr());
        Ok(*mapped.ok_or("the memory is not mapped on the current device")?)
    }

    /// Queues a copy to the device.
    pub fn upload(&mut self, stream: Handle, transfer: Transfer) -> Result {
        self.check_transfer(&transfer)?;
        self.enqueue(stream, Command::Upload(transfer))
    }

    /// Queues a copy to the host.
    pub fn download(&mut self, stream: Handle, transfer: Transfer) -> Result {
        self.check_transfer(&transfer)?;
        self.enqueue(stream, Command::Download(transfer))
    }

    fn check_transfer(&mut self, transfer: &Transfer) -> Result {
        require(!transfer.host.is_null(), "the host's pointer is null")?;
        let fits = self.memory.bytes(transfer.device, transfer.len).is_some();
        require(
            fits,
            "the range is in no live allocation of the current device",
        )
    }
}

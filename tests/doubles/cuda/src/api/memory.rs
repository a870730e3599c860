//! Allocations and copies.

use std::ffi::c_uint;
use std::ptr::NonNull;

use tercet_ptx_interpreter::JUNK;

use super::Out;
use crate::code::{OUT_OF_MEMORY, Result, require};
use crate::context::{Context, Handle};
use crate::stream::{Command, Transfer};

const DEVICE_MAP: c_uint = 2;

#[derive(Clone)]
#[repr(align(4096))]
struct Page(#[expect(dead_code, reason = "it is used through pointers")] [u8; 4096]);

exports! {
    fn cuMemAlloc_v2(driver, address: Out<'_, u64>, size: usize) {
        let memory = &mut driver.context()?.memory;
        require(size > 0, "the size must not be 0")?;
        address.set(memory.allocate(size).ok_or(OUT_OF_MEMORY)?)
    }

    // It does not wait, so queued work that uses the memory fails when its time comes.
    fn cuMemFree_v2(driver, address: u64) {
        let freed = driver.context()?.memory.free(address);
        require(freed.is_some(), "the address is no live allocation of the current context")
    }

    fn cuMemHostAlloc(driver, host: Out<'_, *mut u8>, size: usize, flags: c_uint) {
        let context = driver.context()?;
        require(size > 0, "the size must not be 0")?;
        let pages = vec![Page([JUNK; _]); size.div_ceil(size_of::<Page>())];
        let start = NonNull::from(pages.leak()).cast::<u8>();
        if flags & DEVICE_MAP != 0 {
            // SAFETY: the pages are never freed, and the caller waits before it touches what a
            // kernel uses.
            let address = unsafe { context.memory.map(NonNull::slice_from_raw_parts(start, size)) };
            context.mapped.insert(start.addr().get(), address.ok_or(OUT_OF_MEMORY)?);
        }
        host.set(start.as_ptr())
    }

    fn cuMemHostGetDevicePointer_v2(driver, address: Out<'_, u64>, host: *mut u8, flags: c_uint) {
        require(flags == 0, "the flags must be 0")?;
        let mapped = driver.context()?.mapped.get(&host.addr());
        address.set(*mapped.ok_or("the memory is not mapped in the current context")?)
    }

    fn cuMemcpyHtoDAsync_v2(driver, device: u64, host: *mut u8, len: usize, stream: Handle) {
        copy(driver.context()?, stream, Transfer { host, device, len }, Command::Upload)
    }

    fn cuMemcpyDtoHAsync_v2(driver, host: *mut u8, device: u64, len: usize, stream: Handle) {
        copy(driver.context()?, stream, Transfer { host, device, len }, Command::Download)
    }
}

fn copy(
    context: &mut Context,
    stream: Handle,
    transfer: Transfer,
    direction: fn(Transfer) -> Command,
) -> Result {
    require(!transfer.host.is_null(), "the host's pointer is null")?;
    let fits = context
        .memory
        .bytes(transfer.device, transfer.len)
        .is_some();
    require(
        fits,
        "the range is in no live allocation of the current context",
    )?;
    context.enqueue(stream, direction(transfer))
}

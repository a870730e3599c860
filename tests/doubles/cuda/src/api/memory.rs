//! Allocations and copies.

use std::ffi::c_uint;

use tercet_double_gpu::Transfer;
use tercet_double_support::{Handle, Out, require};

const DEVICE_MAP: c_uint = 2;

exports! {
    fn cuMemAlloc_v2(driver, address: Out<'_, u64>, size: usize) {
        address.set(driver.gpu()?.allocate(size)?)
    }

    fn cuMemFree_v2(driver, address: u64) {
        driver.gpu()?.free(address)
    }

    fn cuMemHostAlloc(driver, host: Out<'_, *mut u8>, size: usize, flags: c_uint) {
        host.set(driver.gpu()?.allocate_host(size, flags & DEVICE_MAP != 0)?)
    }

    fn cuMemHostGetDevicePointer_v2(driver, address: Out<'_, u64>, host: *mut u8, flags: c_uint) {
        require(flags == 0, "the flags must be 0")?;
        address.set(driver.gpu()?.address_of(host)?)
    }

    fn cuMemcpyHtoDAsync_v2(driver, device: u64, host: *mut u8, len: usize, stream: Handle) {
        // SAFETY: the caller lends the bytes until it has waited.
        driver.gpu()?.upload(stream, unsafe { Transfer::new(host, device, len) })
    }

    fn cuMemcpyDtoHAsync_v2(driver, host: *mut u8, device: u64, len: usize, stream: Handle) {
        // SAFETY: the caller lends the bytes until it has waited.
        driver.gpu()?.download(stream, unsafe { Transfer::new(host, device, len) })
    }
}

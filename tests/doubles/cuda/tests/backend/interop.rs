//! The back end beside other code that calls the driver.

use std::ptr::{NonNull, null_mut};

use cudarc::driver::sys::*;

use crate::rules::ok;
use crate::suite::on_the_double;
use crate::suite::rig::{Rig, step};

#[test]
fn other_code_shares_its_memory_and_stream() {
    on_the_double(|| {
        let rig = Rig::new(1, &[0]).unwrap();
        let native = rig.device.native().unwrap();
        assert_eq!(native.device.addr(), 1);
        let (mut address, mut raw, mut found) = (0, null_mut(), [0_u64; 2]);
        // SAFETY: each call writes one handle, and all that is lent outlives the last wait.
        unsafe {
            ok(cuCtxSetCurrent(native.context.cast()));
            ok(cuMemAlloc_v2(&mut address, 16));
            ok(cuStreamCreate(&mut raw, 1));
            ok(cuMemsetD32Async(address, 1, 4, raw));
            {
                let memory = rig
                    .device
                    .adopt_memory(NonNull::new(address as _).unwrap(), 16);
                let job = rig.job_in(&memory.unwrap(), 0..2, 2, 30);
                let mut stream = rig.device.adopt_stream(raw.cast()).unwrap();
                let launched = stream.launch(&job.launch()).unwrap();
                ok(cuCtxSetCurrent(null_mut()));
                assert_eq!(stream.native(), Ok(raw.cast()));
                ok(cuMemcpyDtoHAsync_v2(
                    found.as_mut_ptr().cast(),
                    address,
                    16,
                    raw,
                ));
                stream.mark().unwrap().wait().unwrap();
                launched.wait().unwrap();
            }
            assert_eq!(found, [step(1 << 32 | 1); 2]);
            ok(cuStreamSynchronize(raw));
            ok(cuStreamDestroy_v2(raw));
            ok(cuMemFree_v2(address));
        }
    });
}

#[test]
fn the_default_stream_follows_blocking_streams() {
    on_the_double(|| {
        let rig = Rig::new(0, &[0]).unwrap();
        let (address, mut raw) = (rig.buffer.device_address().unwrap(), null_mut());
        // SAFETY: the rig left its context current, and outlives the read.
        unsafe {
            ok(cuStreamCreate(&mut raw, 0));
            ok(cuMemsetD32Async(address.addr().get() as _, 7, 1, raw));
            let mut default = rig.device.adopt_stream(null_mut()).unwrap();
            assert_eq!(rig.read(&mut *default).unwrap(), [7]);
            ok(cuStreamDestroy_v2(raw));
        }
    });
}

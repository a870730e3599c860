//! The back end across `fork`.

#![cfg(target_env = "gnu")]

use std::process;

use tercet_backend_level_zero::devices;

use crate::kernel::Body;
use crate::rig::read;
use crate::{DOUBLE, fork, rig};

#[test]
fn a_forked_child_gets_errors_and_skips_the_drivers_destructors() {
    static PARENT: std::sync::LazyLock<u32> = std::sync::LazyLock::new(process::id);
    extern "C" fn destructor() {
        assert_eq!(process::id(), *PARENT);
    }
    DOUBLE.run(|| {
        std::sync::LazyLock::force(&PARENT);
        // SAFETY: the handler aborts if it panics.
        unsafe { libc::atexit(destructor) };
        let rig = rig(0, Body::Empty, 0).unwrap();
        let mut stream = rig.stream().unwrap();
        // SAFETY: the rig outlives the wait.
        let fence = unsafe { rig.launch(&mut *stream, 1) }.unwrap();
        // SAFETY: this process runs one test, on glibc.
        if unsafe { fork::is_forked_child() } {
            let errors = [
                devices().err(),
                rig.stream().err(),
                read(&mut *stream, &rig.buffer).err(),
                stream.wait_for(&*fence).err(),
                stream.mark().err(),
                stream.native().err(),
                fence.wait().err(),
            ];
            // The double would abort if any of these were released under the queued launch.
            drop((rig, stream, fence));
            fork::exit_with(errors);
        }
        fence.wait().unwrap();
    });
}

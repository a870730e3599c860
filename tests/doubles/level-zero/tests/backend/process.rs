//! The back end across `fork`.

#![cfg(target_env = "gnu")]

use std::process;

use tercet_backend_level_zero::devices;
use tercet_hal::Error;

use crate::kernel::Body;
use crate::rig::read;
use crate::{DOUBLE, rig};

#[test]
fn a_forked_child_gets_errors_and_skips_the_drivers_destructors() {
    const FINISHED: i32 = 42;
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
        // SAFETY: the rig outlives the wait. This process runs one test, and glibc's allocator
        // survives `fork`.
        let (fence, child) = unsafe { (rig.launch(&mut *stream, 1).unwrap(), libc::fork()) };
        if child == 0 {
            let errors = [
                devices().err(),
                rig.stream().err(),
                read(&mut *stream, &rig.buffer).err(),
                stream.wait_for(&*fence).err(),
                stream.mark().err(),
                stream.native().err(),
                fence.wait().err(),
            ];
            let names_fork =
                |it: Option<Error>| it.is_some_and(|it| it.to_string().contains("`fork`"));
            // The double would abort if any of these were released under the queued launch.
            drop((rig, stream, fence));
            process::exit(if errors.into_iter().all(names_fork) {
                FINISHED
            } else {
                1
            });
        }
        let mut status = 0;
        // SAFETY: the call writes one integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(libc::WEXITSTATUS(status), FINISHED);
        fence.wait().unwrap();
    });
}

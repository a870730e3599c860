//! Exit, `fork` and a missing driver, each in a process of its own.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::alloc::Layout;
use std::process::{self, Command};
use std::sync::{Arc, OnceLock};
use std::{env, mem, thread};

use tercet_backend_opencl::devices;
use tercet_hal::{Device, Error, Fence, MemoryKind};

const CHILD: &str = "TERCET_TEST_CHILD";
/// Tells a child that got to its end from one that ran no test.
const FINISHED: i32 = 42;

/// Runs the calling test again in a new process, where `body` is called and then `exit`.
fn in_a_process(variables: &[(&str, &str)], body: impl FnOnce()) {
    if env::var_os(CHILD).is_some() {
        body();
        process::exit(FINISHED);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    command.env(CHILD, "1").envs(variables.iter().copied());
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), &*errors), (Some(FINISHED), ""));
}

fn usable_devices() -> Vec<Arc<dyn Device>> {
    let mut found = devices().unwrap_or_default();
    found.retain(|device| device.info().unusable.is_none());
    let expected = env::var("TERCET_TEST_EXPECT").unwrap_or_default();
    for (part, driver) in [("pocl", "Portable"), ("intel-opencl", "Intel")] {
        let is_found = found.iter().any(|it| it.info().driver.starts_with(driver));
        assert!(is_found || !expected.contains(part), "{part} is missing");
    }
    found
}

/// Starts a long copy on a stream that is never dropped.
fn start_work(device: &dyn Device) -> Box<dyn Fence> {
    let bytes = vec![1_u8; 32 << 20].leak();
    let memory = device
        .allocate(Layout::for_value(bytes), MemoryKind::Device)
        .unwrap();
    let mut stream = device.create_stream(false).unwrap();
    // SAFETY: both sides hold the bytes, and are leaked.
    let fence = unsafe { stream.upload((&*memory, 0), bytes.as_ptr(), bytes.len()) };
    mem::forget((memory, stream));
    fence.unwrap()
}

#[test]
fn pending_work_ends_before_even_the_newest_destructor_runs() {
    static PENDING: OnceLock<Vec<Box<dyn Fence>>> = OnceLock::new();
    extern "C" fn destructor() {
        assert!(PENDING.wait().iter().all(|fence| fence.is_signalled()));
    }
    in_a_process(&[], || {
        PENDING.get_or_init(|| {
            usable_devices()
                .iter()
                .map(|it| start_work(&**it))
                .collect()
        });
        // SAFETY: the handler aborts if it panics.
        unsafe { libc::atexit(destructor) };
    });
}

#[test]
fn a_forked_child_gets_errors_and_can_exit() {
    in_a_process(&[], || {
        for device in usable_devices() {
            let fence = start_work(&*device);
            // SAFETY: this process runs one test, and glibc's allocator survives `fork`.
            let child = unsafe { libc::fork() };
            if child == 0 {
                // SAFETY: it only turns a hang into a signal.
                unsafe { libc::alarm(60) };
                let errors = [
                    devices().err(),
                    device.create_stream(false).err(),
                    fence.wait().err(),
                ];
                let names_fork =
                    |it: Option<Error>| it.is_some_and(|it| it.to_string().contains("`fork`"));
                drop(fence);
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
        }
    });
}

#[test]
fn no_platform_is_no_driver() {
    let no_vendors = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let variables = [("OCL_ICD_VENDORS", no_vendors), ("OCL_ICD_FILENAMES", "")];
    in_a_process(&variables, || {
        assert!(matches!(devices(), Err(Error::NoDriver { .. })));
    });
}

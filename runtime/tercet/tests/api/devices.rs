use std::process::Command;

use tercet::Error;
use tercet::prelude::*;

#[test]
fn every_device_parses_from_its_name() {
    for device in Device::all() {
        assert_eq!(device.to_string().parse(), Ok(device));
    }
    assert_eq!("host:0".parse::<Device>(), "host".parse());
}

#[test]
fn an_absent_device_is_an_error_that_lists_the_others() {
    for name in [
        "",
        "gpu",
        "host:",
        "host:1",
        "cpu:x",
        "cuda:-1",
        "opencl:99",
    ] {
        let Err(Error::NoDevice { available, .. }) = name.parse::<Device>() else {
            panic!("`{name}` was accepted");
        };
        assert_eq!(available.last().unwrap(), "host");
    }
}

/// Run by the next test, in a process of its own.
#[test]
#[ignore]
fn child_leaves_a_panic_unchecked() {
    let queue = Queue::new().unwrap();
    queue
        .parallel_for(9, (), |i, ()| assert!(i != 4, "unlucky"))
        .unwrap();
}

#[test]
fn stderr_has_an_unchecked_panic_once_and_bad_settings_are_named() {
    let stderr = |device, threads| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "child_leaves_a_panic_unchecked"])
            .envs([("TERCET_DEVICE", device), ("TERCET_CPU_THREADS", threads)])
            .output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    for threads in ["1", "5"] {
        let text = stderr("host", threads);
        assert!(
            text.starts_with("tercet: a queue was dropped with an unchecked error"),
            "{text}"
        );
        assert!(
            text.ends_with("in work-item 4: unlucky\n") && text.lines().count() == 1,
            "{text}"
        );
    }
    assert!(stderr("host", "0").contains("TERCET_CPU_THREADS is `0`"));
    assert!(stderr("abacus", "1").contains("cannot use device `abacus`"));
    let only_host = Device::all().len() == 1;
    assert_eq!(stderr("", "1").contains("running on `host`"), only_host);
}

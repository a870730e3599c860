//! The back end, with a driver whose calls fail.

use crate::fixture::install_for_both_devices;
use crate::rig::round_trip;
use crate::{DOUBLE, case};

/// These are made while dropping or polling, which cannot give an error.
const UNREPORTED: [&str; 5] = [
    "hipEventQuery",
    "hipFree",
    "hipModuleUnload",
    "hipSetDevice",
    "hipStreamDestroy",
];

#[test]
fn each_call_can_fail_without_a_panic_or_a_wrong_result() {
    if case().is_some() {
        install_for_both_devices();
        for attempt in ["first", "second"] {
            println!(
                "{attempt}: {:?}",
                round_trip(0).map_err(|it| it.to_string())
            );
        }
        return;
    }
    for (code, is_sticky) in [(999, false), (700, true)] {
        let mut calls = 0;
        while fail_once(&format!("#{}={code}", calls + 1), is_sticky) {
            calls += 1;
        }
        assert!(calls > 100, "only {calls} calls were made");
    }
}

/// Whether the run reached the call that was to fail.
fn fail_once(failure: &str, is_sticky: bool) -> bool {
    let ending = DOUBLE.child("", Some(failure));
    ending.expect_success();
    let output = &ending.output;
    let Some((_, rest)) = output.split_once(" into ") else {
        return false;
    };
    let call = rest.trim_end();
    let named = output.contains(&format!("{call} failed"));
    assert!(named || UNREPORTED.contains(&call), "{failure}: {output}");
    let is_listing = ["hipInit", "hipRuntime", "hipGetDevice"]
        .iter()
        .any(|it| call.starts_with(it));
    assert!(
        is_sticky || is_listing || output.contains("Ok(())"),
        "{failure}: {output}"
    );
    true
}

#[test]
fn a_named_call_fails_with_the_chosen_code() {
    if let Some(reason) = case() {
        install_for_both_devices();
        let error = round_trip(0).unwrap_err().to_string();
        return assert!(error.contains(&reason), "{error}");
    }
    for (failure, reason) in [
        ("hipInit=100", "no hip driver: the runtime finds no GPU"),
        ("hipInit=101", "no hip driver: the runtime finds no GPU"),
        ("hipMalloc=2", "out of memory allocating 2400 bytes"),
        ("hipHostMalloc=2", "out of memory allocating 65536 bytes"),
        ("hipModuleLoadData=209", "this ROCm may be too old"),
        ("hipModuleLaunchKernel=12345", "hipErrorUnknown (12345)"),
    ] {
        DOUBLE.child(reason, Some(failure)).expect_success();
    }
}

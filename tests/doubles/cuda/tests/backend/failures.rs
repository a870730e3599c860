//! The back end, with a driver whose calls fail.

use crate::rig::round_trip;
use crate::{DOUBLE, case};

/// These are made while dropping or polling, which cannot give an error.
const UNREPORTED: [&str; 5] = [
    "cuCtxSetCurrent",
    "cuEventQuery",
    "cuMemFree_v2",
    "cuModuleUnload",
    "cuStreamDestroy_v2",
];

#[test]
fn each_call_can_fail_without_a_panic_or_a_wrong_result() {
    if case().is_some() {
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
    let is_listing = ["cuInit", "cuDriver", "cuDeviceGet", "cuDeviceTotalMem"]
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
        let error = round_trip(0).unwrap_err().to_string();
        return assert!(error.contains(&reason), "{error}");
    }
    for (failure, reason) in [
        ("cuInit=34", "stub"),
        ("cuInit=100", "no cuda driver"),
        ("cuMemAlloc_v2=2", "out of memory allocating 2400 bytes"),
        ("cuMemAlloc_v2#2=2", "out of memory allocating 8 bytes"),
        ("cuLaunchKernel=12345", "an unknown error (12345)"),
    ] {
        DOUBLE.child(reason, Some(failure)).expect_success();
    }
}

//! The back end, with a driver whose calls fail.

use tercet_double_support::case;

use crate::kernel::Body;
use crate::rig::round_trip;
use crate::{DOUBLE, has_runtime};

/// These are made while dropping or polling, or have a way round them.
const UNREPORTED: [&str; 8] = [
    "zeCommandListDestroy",
    "zeEventQueryStatus",
    "zeInitDrivers",
    "zeKernelDestroy",
    "zeMemFree",
    "zeModuleBuildLogDestroy",
    "zeModuleBuildLogGetString",
    "zeModuleDestroy",
];
const UNKNOWN: &str = "0x7ffffffe";
const DEVICE_LOST: &str = "0x70000001";

#[test]
fn each_call_can_fail_without_a_panic_or_a_wrong_result() {
    if let Some(device) = case() {
        for attempt in ["first", "second"] {
            let result = round_trip(device.parse().unwrap(), Body::Empty);
            println!("{attempt}: {:?}", result.map_err(|it| it.to_string()));
        }
        return;
    }
    for (device, code) in [("0", UNKNOWN), ("1", UNKNOWN), ("0", DEVICE_LOST)] {
        let mut calls = 0;
        while fail_once(device, &format!("#{}={code}", calls + 1)) {
            calls += 1;
        }
        assert!(calls > 100, "only {calls} calls were made");
    }
}

/// Whether the run reached the call that was to fail.
fn fail_once(device: &str, failure: &str) -> bool {
    let ending = DOUBLE.child(device, Some(failure));
    let output = &ending.output;
    assert!(ending.succeeded, "{failure} on {device}: {output}");
    let Some((_, rest)) = output.split_once(" into ") else {
        return false;
    };
    let call = rest.trim_end();
    let named = output.contains(&format!("{call} failed"));
    assert!(named || UNREPORTED.contains(&call), "{failure}: {output}");
    let is_listing = ["zeInit", "zeDriver", "zeDeviceGet"]
        .iter()
        .any(|it| call.starts_with(it));
    let is_for_good = is_listing || failure.ends_with(DEVICE_LOST);
    assert!(
        is_for_good || output.contains("Ok(())"),
        "{failure}: {output}"
    );
    true
}

#[test]
fn a_named_call_fails_with_the_chosen_code() {
    if let Some(reason) = case() {
        let error = round_trip(0, Body::Empty).unwrap_err().to_string();
        return assert!(error.contains(&reason), "{error}");
    }
    for (failure, reason) in [
        (
            "zeMemAllocDevice#2=0x70000003",
            "out of memory allocating 8 bytes",
        ),
        (
            "zeMemAllocHost=0x70000002",
            "out of memory allocating 65536 bytes",
        ),
        ("zeEventHostSynchronize=0x70000001", "loses the GPU"),
        (
            "zeCommandListAppendLaunchKernel=12345",
            "an unknown error (12345)",
        ),
    ] {
        DOUBLE.child(reason, Some(failure)).expect_success();
    }
}

#[test]
fn drivers_that_are_older_than_the_loader_are_started_the_old_way() {
    match case() {
        Some(_) => round_trip(1, Body::Empty).unwrap(),
        None => DOUBLE
            .child("", Some("zeInitDrivers=0x78000001"))
            .expect_success(),
    }
}

#[test]
fn a_report_that_could_not_be_fetched_does_not_reach_the_next_launch() {
    if case().is_some() {
        let error = round_trip(0, Body::Step).unwrap_err().to_string();
        assert!(
            error.contains("zeCommandListAppendMemoryCopy failed"),
            "{error}"
        );
        return round_trip(0, Body::Empty).unwrap();
    }
    // These are the copies of its first word, of all of it, and of the zero that clears it.
    for nth in [5, 7, 8].into_iter().filter(|_| has_runtime()) {
        let failure = format!("zeCommandListAppendMemoryCopy#{nth}");
        DOUBLE.child("", Some(&failure)).expect_success();
    }
}

//! The back end, with a driver whose calls fail.

use crate::suite::rig::round_trip;
use crate::{DOUBLE, case};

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

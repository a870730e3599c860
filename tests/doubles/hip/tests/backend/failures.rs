//! The back end, with a driver whose calls fail.

use crate::suite::rig::round_trip;
use crate::{DOUBLE, case};

#[test]
fn a_named_call_fails_with_the_chosen_code() {
    if let Some(reason) = case() {
        crate::vendor::prepare();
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

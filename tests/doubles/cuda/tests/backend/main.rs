//! The real CUDA back end against the double, and the double's own rules.

#![cfg(target_os = "linux")]

mod failures;
mod hal;
mod rig;
mod rules;

use tercet_double_support::{Library, case};

const DOUBLE: Library = Library {
    file: "libtercet_cuda_double.so",
    sonames: include_str!("../../sonames"),
    fail_variable: "TERCET_CUDA_DOUBLE_FAIL",
};

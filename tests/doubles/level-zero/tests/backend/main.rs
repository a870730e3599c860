//! The real Level Zero back end against the double, and the double's own rules.

#![cfg(target_os = "linux")]

mod failures;
mod hal;
mod kernel;
mod objects;
mod process;
mod rig;
mod rules;

use tercet_double_support::Library;

const DOUBLE: Library = Library {
    file: "libtercet_level_zero_double.so",
    sonames: include_str!("../../sonames"),
    fail_variable: "TERCET_LEVEL_ZERO_DOUBLE_FAIL",
};

/// Whether the double can run a kernel that does something.
fn has_runtime() -> bool {
    let expected = std::env::var("TERCET_TEST_EXPECT").unwrap_or_default();
    let found = expected.split(',').any(|it| it == "intel-opencl");
    if !found {
        println!("skipped: TERCET_TEST_EXPECT does not list intel-opencl");
    }
    found
}

//! Stands in for `libze_loader.so.1`, so that the real Level Zero back end runs without a GPU.
//!
//! - **Kernels run on Intel's OpenCL runtime for CPUs**, from the SPIR-V that the caller gave.
//! - **Only events and barriers order commands.** One runs when something depends on it, and no sooner.
//! - **Device memory can be touched only by a command that names it.**
//!
//! The README says what it catches, and how to make calls fail.

#![cfg(target_os = "linux")]

mod api;
mod clock;
mod command;
mod driver;
mod event;
mod kernel;
mod memory;
mod model;
mod opencl;
mod probes;
mod spirv;

use tercet_double_support::Double;

static DOUBLE: Double = Double {
    name: "Level Zero test double",
    fail_variable: "TERCET_LEVEL_ZERO_DOUBLE_FAIL",
    unknown_error: tercet_level_zero_sys::ZE_RESULT_ERROR_UNKNOWN,
    exports: api::exists,
};

//! The loops that must become vector code on x86-64 do.

use std::env;
use std::process::Command;

use tercet_tests::is_expected;
use tercet_triple::ImageFormat;

use crate::images::run;
use crate::inspect::images_of;

/// Asserts that `kernel` uses `instruction` at each SIMD level from `lowest` on, if `llvm-objdump` was installed.
fn assert_uses(kernel: &str, instruction: &str, lowest: &str) {
    if !is_expected("llvm-tools") {
        return println!("skipped: TERCET_TEST_EXPECT does not list llvm-tools");
    }
    let mut images = images_of(kernel, ImageFormat::Native);
    images.retain(|it| it.target.processor() >= lowest);
    assert!(!images.is_empty());
    for image in images {
        let code = run(Command::new("llvm-objdump")
            .arg(format!("--disassemble-symbols={}", image.kernel.entry))
            .arg(env::current_exe().unwrap()));
        assert!(code.contains(instruction), "{code}");
    }
}

#[test]
fn a_check_with_a_message_leaves_the_loop_vectorised() {
    assert_uses("panics::can_panic", "mulps", "x86-64");
}

#[test]
fn loops_that_all_items_share_run_in_lockstep() {
    assert_uses("lockstep::pull", "sqrtps", "x86-64");
    // Without FMA, too much of it would go lane by lane to pay.
    assert_uses("lockstep::mix", "divpd", "x86-64-v3");
}

/// The library is built on FMA, which the lower levels lack.
#[test]
fn the_math_library_vectorises_with_its_caller() {
    assert_uses("math::smooth", "vfmadd213ps", "x86-64-v3");
}

#[test]
fn sixteen_bit_floats_are_converted_in_hardware() {
    assert_uses("math::narrow", "vcvtps2ph", "x86-64-v3");
}

#[test]
fn items_that_part_run_as_lanes() {
    assert_uses("divergence::escape", "cmpleps", "x86-64");
    for kernel in ["maze", "guarded", "tally", "stumble", "ripple"] {
        assert_uses(&format!("divergence::{kernel}"), "vprold", "x86-64-v4");
    }
}

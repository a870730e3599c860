//! Checking that the loops which must be vectorised on x86-64 are.

use std::process::Command;
use std::{env, fs};

use object::{Object, ObjectSymbol};
use tercet_tests::is_expected;
use tercet_triple::ImageFormat;

use crate::images::run;
use crate::inspect::images_of;

/// Asserts that the entry point of `kernel`, or one of its forms, uses `instruction` at each SIMD level from `lowest` on.
fn assert_uses(kernel: &str, instruction: &str, lowest: &str) {
    let is_form = |entry: &str, symbol: &str| {
        let rest = symbol.strip_prefix(entry);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(".form"))
    };
    assert_used_in(kernel, is_form, instruction, lowest);
}

/// Asserts that the functions which `is_wanted` accepts use `instruction` at each SIMD level from
/// `lowest` on. `is_wanted` gets the entry point's symbol and the function's. It needs
/// `llvm-objdump`.
fn assert_used_in(
    kernel: &str,
    is_wanted: fn(&str, &str) -> bool,
    instruction: &str,
    lowest: &str,
) {
    if !is_expected("llvm-tools") {
        return println!("skipped: TERCET_TEST_EXPECT does not list llvm-tools");
    }
    let mut images = images_of(kernel, ImageFormat::Native);
    images.retain(|image| image.target.processor() >= lowest);
    assert!(!images.is_empty());
    let bytes = fs::read(env::current_exe().unwrap()).unwrap();
    let program = object::File::parse(&*bytes).unwrap();
    for image in images {
        let symbols = program.symbols().filter_map(|symbol| symbol.name().ok());
        let symbols = Vec::from_iter(symbols.filter(|name| is_wanted(&image.kernel.entry, name)));
        assert!(!symbols.is_empty(), "{}", image.kernel.entry);
        let code = run(Command::new("llvm-objdump")
            .arg(format!("--disassemble-symbols={}", symbols.join(",")))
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
    // Without FMA, too much of it would be scalarised for vectors to be profitable.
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

#[test]
fn a_function_that_is_not_inlined_is_vectorised_with_its_caller() {
    let is_callee = |entry: &str, symbol: &str| symbol.starts_with(&format!("{entry}.fn_"));
    assert_used_in("not_inlined::escapes", is_callee, "mulps", "x86-64-v3");
}

#[test]
fn an_output_may_be_streamed() {
    for instruction in ["movnt", "sfence"] {
        assert_uses("streaming::number", instruction, "x86-64");
    }
}

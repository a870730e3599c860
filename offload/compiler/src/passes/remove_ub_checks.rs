//! Removing a debug build's checks for undefined behaviour.

use crate::llvm::{Inst, Module};
use crate::names;

/// What rustc calls when a check that it added to a raw-pointer access or a transmute fails.
const FAILURES: [&str; 3] = [
    "core::panicking::panic_invalid_enum_construction",
    "core::panicking::panic_misaligned_pointer_dereference",
    "core::panicking::panic_null_pointer_dereference",
];

/// Removes the checks of `unsafe` preconditions that rustc and `core` add under debug assertions.
///
/// Safe code never fails them. They turn addresses into integers, which keeps variables in memory
/// and constants from folding, so a kernel could be legal in a release build alone. Overflow checks
/// and `debug_assert!` are left alone.
pub(crate) fn remove_ub_checks(module: &Module<'_>) {
    for function in module.functions() {
        let symbol = function.name();
        let is_precondition = symbol.contains("precondition_check")
            && function
                .subprogram()
                .is_some_and(|it| it.file().ends_with("core/src/ub_checks.rs"));
        if is_precondition || FAILURES.iter().any(|path| names::has_path(&symbol, path)) {
            function.calls().into_iter().for_each(Inst::erase);
        }
    }
}

//! Cutting the panic machinery off at the functions through which every panic passes.

use crate::llvm::{Function, Module, Position};
use crate::names;

const ENTRY_POINTS: [&str; 4] = [
    "core::panicking::panic_fmt",
    "core::panicking::panic_nounwind_fmt",
    "std::panicking::begin_panic",
    "std::process::abort",
];

pub(super) fn starts_panic(function: Function<'_>) -> bool {
    let symbol = function.name();
    ENTRY_POINTS
        .iter()
        .any(|path| names::has_path(&symbol, path))
}

/// Makes the functions that start a panic declarations, whose calls `resolve_panics` will decode.
pub(crate) fn cut_panics(module: &Module<'_>) {
    for function in module
        .functions()
        .into_iter()
        .filter(|&it| starts_panic(it))
    {
        function.delete_body();
        // Merged calls would have no one location.
        function.add_attribute(Position::Function, "nomerge");
    }
}

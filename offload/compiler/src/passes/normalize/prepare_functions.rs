//! Giving the host's functions the attributes that device code needs.

use crate::analysis::sources::{is_standard, is_tercets};
use crate::kernel::names;
use crate::llvm::{Function, Module, Position};

/// Attributes that tie a function to the host, or keep it from being inlined and optimised.
const HOST_ATTRIBUTES: [&str; 15] = [
    "frame-pointer",
    "minsize",
    "no-jump-tables",
    "noinline",
    "nonlazybind",
    "optnone",
    "optsize",
    "probe-stack",
    "ssp",
    "sspreq",
    "sspstrong",
    "target-cpu",
    "target-features",
    "tune-cpu",
    "uwtable",
];

/// Makes every function and call `convergent`, so that no pass moves or copies a collective
/// operation, and removes the host's attributes. It must run before any LLVM pass.
pub(crate) fn prepare_functions(module: &Module<'_>) {
    for function in module
        .functions()
        .into_iter()
        .filter(|function| function.intrinsic().is_none())
    {
        if is_inline_never(function) {
            function.set_option(names::INLINE_NEVER, "");
        }
        for attribute in HOST_ATTRIBUTES {
            function.remove_attribute(attribute);
        }
        function.set_section("");
        function.add_attribute(Position::Function, "convergent");
        // A device has no C library, so LLVM must not turn a loop into a call of one.
        function.set_option("no-builtins", "");

        for call in function
            .instructions()
            .into_iter()
            .filter(|inst| inst.is_call())
        {
            call.remove_call_attribute("noinline");
            let assembly = call.called_value().and_then(|callee| callee.as_assembly());
            if assembly.is_none() && call.callee().is_none() {
                call.add_call_attribute("convergent");
            }
        }
    }
}

/// Whether `function` has `#[inline(never)]` that a device should honour. The standard library's and
/// Tercet's are meant for the host, but for the loops of a reduction.
fn is_inline_never(function: Function<'_>) -> bool {
    let is_honoured = |path: &str| !is_tercets(path) || path.contains(names::REDUCTION_LOOPS);
    function.has_attribute(Position::Function, "noinline")
        && (function.subprogram()).is_some_and(|source| !is_standard(&source.file()))
        && is_honoured(&names::readable(&function.name()))
}

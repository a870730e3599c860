//! Whether a normalised kernel can run on a device.
//!
//! LLVM aborts on IR that a back end cannot select, so this runs before any does.

use std::collections::HashSet;

use crate::llvm::{DebugLocation, Function, Global, Inst, Module, Value};
use crate::{Diagnostic, Error, Location, names};

/// Something that no device can do.
struct Offence {
    /// Completes "the kernel ...".
    what: String,
    help: &'static str,
}

/// Refuses a kernel that needs more than computation. `start` is where its source starts.
pub(crate) fn check_legality(
    module: &Module<'_>,
    kernel: &str,
    start: Option<&Location>,
) -> Result<(), Error> {
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    let mut seen = HashSet::new();
    for inst in module
        .functions()
        .into_iter()
        .flat_map(Function::instructions)
    {
        let offence = judge_call(inst).or_else(|| {
            inst.operands()
                .into_iter()
                .find_map(|operand| judge_constant(operand, &mut seen))
        });
        let Some(Offence { what, help }) = offence else {
            continue;
        };
        let chain = inst
            .debug_location()
            .into_iter()
            .flat_map(DebugLocation::chain);
        let mut places = chain.map(Location::from);
        let location = places
            .find(|it| it.file.is_relative() && it.line > 0)
            .or(start.cloned());
        if diagnostics.iter().all(|it| it.location != location) {
            diagnostics.push(Diagnostic {
                message: format!("the kernel `{kernel}` {what}"),
                location,
                label: "not possible on a device".to_owned(),
                notes: Vec::new(),
                help: help.to_owned(),
            });
        }
    }
    if diagnostics.is_empty() {
        Ok(())
    } else {
        Err(Error::Rejected(diagnostics))
    }
}

fn offence(what: impl Into<String>, help: &'static str) -> Option<Offence> {
    Some(Offence {
        what: what.into(),
        help,
    })
}

fn judge_call(inst: Inst<'_>) -> Option<Offence> {
    if inst.called_value()?.as_assembly().is_some() {
        return offence("uses inline assembly", "write it in Rust");
    }
    let Some(callee) = inst.callee() else {
        return offence("calls through a pointer", "call the function directly");
    };
    let path = names::path(&callee.name());
    match callee.intrinsic() {
        Some(name) if name.starts_with("x86.") || name.starts_with("aarch64.") => offence(
            format!("uses the host's instruction `{name}`"),
            "use portable code",
        ),
        Some(_) => None,
        None if path == names::PANIC => None,
        None if !callee.is_declaration() => {
            offence(format!("calls the recursive `{path}`"), "use a loop")
        }
        None if path.starts_with("__rustc::") => {
            offence("uses the heap", "use an array or a `Buffer`")
        }
        None => offence(format!("calls `{path}`"), "do this on the host"),
    }
}

fn judge_constant<'c>(value: Value<'c>, seen: &mut HashSet<Value<'c>>) -> Option<Offence> {
    if !value.is_constant() || value.as_function().is_some() || !seen.insert(value) {
        return None;
    }
    let own = value.as_global().and_then(judge_global);
    own.or_else(|| {
        value
            .operands()
            .into_iter()
            .find_map(|it| judge_constant(it, seen))
    })
}

fn judge_global(global: Global<'_>) -> Option<Offence> {
    let path = names::path(&global.name());
    if global.is_thread_local() {
        offence("uses a thread-local", "use a local variable")
    } else if !global.is_read_only() || global.is_declaration() {
        offence(
            format!("uses the mutable static `{path}`"),
            "put the data in a `Buffer`",
        )
    } else {
        None
    }
}

//! Lowering atomics on an item's own stack variables to plain accesses.

use crate::Error;
use crate::analysis::origins::origins_through_calls;
use crate::llvm::{Function, Inst, Module, Opcode};
use crate::transform::updates::answer_float_updates;

/// Turns atomics into plain accesses, and drops fences, if no other item can observe them.
///
/// A kernel with an atomic that may be on shared memory is left alone, for the legality check.
pub(crate) fn lower_local_atomics(module: &Module<'_>) -> Result<(), Error> {
    let instructions = module
        .functions()
        .into_iter()
        .flat_map(Function::instructions);
    let atomics: Vec<Inst<'_>> = instructions
        .filter(|inst| inst.ordering().is_some())
        .collect();
    let pointers = atomics.iter().filter_map(|atomic| atomic.accessed());
    let mut origins = pointers.flat_map(|(pointer, _)| origins_through_calls(pointer));
    if atomics.is_empty() || origins.any(|origin| origin.opcode() != Opcode::Alloca) {
        return Ok(());
    }
    answer_float_updates(module, false)?;
    module.run_passes("function(lower-atomic)", None)
}

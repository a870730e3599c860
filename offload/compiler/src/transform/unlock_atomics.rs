//! Updates of local memory on a CPU, where one thread runs the whole group and needs no lock.

use super::updates::unlock;
use crate::analysis::origins::origins;
use crate::kernel::markers::Marker;
use crate::llvm::{Function, Inst, Module, Opcode, Scope};

/// Narrows the updates of local memory to the thread. They stay atomic while items may become lanes.
pub(crate) fn narrow_local_atomics(body: Function<'_>) {
    for inst in body
        .instructions()
        .into_iter()
        .filter(|inst| inst.opcode() == Opcode::AtomicRmw)
    {
        if origins(inst.operand(0))
            .into_iter()
            .all(|origin| Marker::LocalArray.is(origin))
        {
            inst.set_scope("singlethread");
        }
    }
}

/// Turns the commuting updates with a thread's scope into a load and a store.
pub(crate) fn unlock_atomics(module: &Module<'_>) {
    let is_narrow =
        |inst: &Inst<'_>| inst.opcode() == Opcode::AtomicRmw && inst.scope() == Scope::Item;
    let instructions = module.instructions().into_iter();
    instructions.filter(is_narrow).for_each(unlock);
}

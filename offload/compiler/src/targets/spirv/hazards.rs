//! The kernels that the vectoriser of Intel's CPU runtime gets wrong.

use std::collections::HashSet;

use super::items::Operation;
use super::memory::MAX_STACK_ALIGNMENT;
use crate::analysis::cfg::loops;
use crate::analysis::graph::Search;
use crate::analysis::origins::origins;
use crate::llvm::{Function, Inst, Opcode, Value};

/// Whether `kernel` has none of the shapes that it is known to miscompile.
pub(super) fn is_vectorizable(kernel: Function<'_>) -> bool {
    !kernel.instructions().into_iter().any(needs_stack_address) && !has_steady_condition(kernel)
}

/// It gives every item the address of the first one's variable as a number.
fn needs_stack_address(inst: Inst<'_>) -> bool {
    match inst.opcode() {
        Opcode::Alloca => inst.alignment() > MAX_STACK_ALIGNMENT,
        Opcode::PtrToInt | Opcode::PtrToAddr => origins(inst.operand(0))
            .iter()
            .any(|it| it.opcode() == Opcode::Alloca),
        _ => false,
    }
}

/// Where a loop has a condition that differs between items and not between rounds, it gives every
/// item the first one's side.
fn has_steady_condition<'c>(kernel: Function<'c>) -> bool {
    let is_own = |it: &Inst<'c>| {
        matches!(it.opcode(), Opcode::Alloca | Opcode::Phi)
            || it.ordering().is_some()
            || Operation::of(*it).is_some()
    };
    let sources = kernel
        .instructions()
        .into_iter()
        .filter(is_own)
        .map(|it| *it);
    let may_differ = HashSet::<Value<'c>>::from_iter(Search::new(sources, Value::users).post_order);
    loops(kernel).values().any(|inside| {
        let instructions = inside
            .iter()
            .flat_map(|it| it.instructions())
            .filter(|it| it.opcode() != Opcode::Phi);
        let mut conditions = instructions.flat_map(|inst| {
            let bits = inst
                .operands()
                .into_iter()
                .filter(|it| it.ty().int_bits() == Some(1));
            bits.chain(inst.condition())
        });
        conditions.any(|it| {
            may_differ.contains(&it) && it.as_inst().is_some_and(|it| !inside.contains(&it.block()))
        })
    })
}

//! The kernels that the vectoriser of Intel's CPU runtime gets wrong.

use std::collections::HashSet;

use super::items::Operation;
use crate::analysis::cfg::loops;
use crate::analysis::graph::Search;
use crate::llvm::{Function, Inst, Opcode, Value};

/// Whether it may vectorise `kernel`. It gets the address of a variable on the stack wrong as a number,
/// and reaches an array there by gathers, which are slower than scalar code.
pub(super) fn is_vectorizable(kernel: Function<'_>) -> bool {
    let has_stack = kernel
        .instructions()
        .iter()
        .any(|it| it.opcode() == Opcode::Alloca);
    !has_stack && !has_steady_condition(kernel)
}

/// Where a loop has a condition that differs between items and not between rounds, it gives every
/// item the first one's side.
fn has_steady_condition<'c>(kernel: Function<'c>) -> bool {
    let is_own = |it: &Inst<'c>| {
        it.opcode() == Opcode::Phi || it.ordering().is_some() || Operation::of(*it).is_some()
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

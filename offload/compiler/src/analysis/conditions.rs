//! What the result of a condition says of its parts.

use crate::llvm::{Opcode, Value};

/// The conditions that must have a certain result for this one to have its own.
pub(crate) fn implied((condition, result): (Value<'_>, bool)) -> Vec<(Value<'_>, bool)> {
    let is = |value: Value<'_>, bit: bool| value.as_u64() == Some(bit.into());
    let operands = condition.as_inst().map(|it| it.operands());
    match (
        condition.opcode(),
        &operands.unwrap_or_default()[..],
        result,
    ) {
        (Opcode::And, &[a, b], true) | (Opcode::Or, &[a, b], false) => {
            vec![(a, result), (b, result)]
        }
        (Opcode::Select, &[a, b, no], true) if is(no, false) => vec![(a, true), (b, true)],
        (Opcode::Select, &[a, yes, b], false) if is(yes, true) => vec![(a, false), (b, false)],
        _ => Vec::new(),
    }
}

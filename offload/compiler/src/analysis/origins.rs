//! Where a pointer comes from.

use std::collections::HashSet;

use crate::llvm::{Opcode, Value};

/// The values that `pointer` may be an offset from: parameters, allocas and statics, but also loads
/// and other instructions that cannot be seen through.
pub(crate) fn origins(pointer: Value<'_>) -> Vec<Value<'_>> {
    let (mut origins, mut seen, mut stack) = (Vec::new(), HashSet::new(), vec![pointer]);
    while let Some(value) = stack.pop() {
        match value.opcode() {
            _ if !seen.insert(value) || value.is_undefined() => {}
            Opcode::Gep | Opcode::Freeze => stack.push(value.operand(0)),
            Opcode::Select => stack.extend(&value.operands()[1..]),
            Opcode::Phi => stack.extend(value.operands()),
            _ => origins.push(value),
        }
    }
    origins
}

//! Applying a kernel's float mode.

use crate::analysis::signature::FloatMode;
use crate::llvm::{FastMath, Function, Module, Opcode};
use crate::names;

/// Flags the user's float arithmetic. The math library is left exact, since its algorithms depend
/// on each rounding, so its exports must not have been inlined yet.
pub(crate) fn set_float_mode(module: &Module<'_>, mode: FloatMode) {
    let flags = match mode {
        FloatMode::Exact => return,
        FloatMode::Contract => FastMath::CONTRACT,
        FloatMode::Fast => {
            FastMath::CONTRACT
                | FastMath::REASSOCIATE
                | FastMath::IGNORE_ZERO_SIGN
                | FastMath::RECIPROCAL
                | FastMath::APPROXIMATE
        }
    };
    let functions = module
        .functions()
        .into_iter()
        .filter(|it| !names::is_linked_export(&it.name()));
    for inst in functions.flat_map(Function::instructions) {
        let is_arithmetic = match inst.opcode() {
            Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FNeg => true,
            _ => matches!(
                inst.callee().and_then(Function::intrinsic).as_deref(),
                Some("sqrt" | "fma")
            ),
        };
        if is_arithmetic {
            inst.add_fast_math(flags);
        }
    }
}

//! Calls: the intrinsics that OpenCL's library has, and built-in variables.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, Op, OpenclStd100Op as Std, StorageClass, Word};

use super::emitter::Emitter;
use super::writer::ids;
use crate::Error;
use crate::llvm::Inst;
use crate::passes::legalize_for_spirv::{MULTIPLY_HIGH, unsupported};

/// The function `i64 (i32 axis)` that gives the item's position in the grid.
pub(super) const GLOBAL_ID: &str = "spirv.global_id";

impl<'c> Emitter<'_, 'c> {
    pub(super) fn call(&mut self, call: Inst<'c>) -> Result<Word, Error> {
        let callee = call.callee().ok_or_else(|| unsupported(call))?;
        let name = callee.intrinsic().unwrap_or_else(|| callee.name());
        if name == GLOBAL_ID {
            let axis = call.operand(0).as_u64().ok_or_else(|| unsupported(call))?;
            return Ok(self.built_in(BuiltIn::GlobalInvocationId, axis as u32));
        }
        let function = match callee.intrinsic() {
            None => (name == MULTIPLY_HIGH).then_some(Std::u_mul_hi),
            Some(_) => equivalent(&name),
        };
        let function = function.ok_or_else(|| unsupported(call))?;
        let mut arguments = call.arguments();
        if matches!(function, Std::clz | Std::ctz) {
            arguments.truncate(1);
        }
        let (ty, arguments) = (self.ty(call.ty())?, self.all(&arguments)?);
        Ok(self.library_call(function, ty, &arguments))
    }

    pub(super) fn library_call(&mut self, function: Std, ty: Word, arguments: &[Word]) -> Word {
        let head = vec![
            Operand::IdRef(self.out.library()),
            Operand::LiteralExtInstInteger(function as u32),
        ];
        self.out
            .compute(Op::ExtInst, ty, [head, ids(arguments)].concat())
    }

    /// One component of a built-in vector of three sizes.
    fn built_in(&mut self, built_in: BuiltIn, axis: u32) -> Word {
        let size = self.out.int(64);
        let vector = self.out.intern(
            Op::TypeVector,
            None,
            vec![Operand::IdRef(size), 3u32.into()],
        );
        let variable = *self.built_ins.entry(built_in).or_insert_with(|| {
            let variable = self.out.variable(StorageClass::Input, vector, None);
            self.out
                .decorate(variable, Decoration::BuiltIn, Some(built_in.into()));
            self.out.decorate(variable, Decoration::Constant, None);
            variable
        });
        let all = self.out.apply(Op::Load, vector, &[variable]);
        self.out.compute(
            Op::CompositeExtract,
            size,
            vec![Operand::IdRef(all), axis.into()],
        )
    }
}

/// The library function with the intrinsic's results. Not even `fast_math` gets a `native_` one:
/// their accuracy is the driver's choice, and is only 12 bits on Intel's CPU runtime.
fn equivalent(intrinsic: &str) -> Option<Std> {
    Some(match intrinsic {
        "ctpop" => Std::popcount,
        "ctlz" => Std::clz,
        "cttz" => Std::ctz,
        "fabs" => Std::fabs,
        "copysign" => Std::copysign,
        "fma" | "fmuladd" => Std::fma,
        "sqrt" => Std::sqrt,
        "floor" => Std::floor,
        "ceil" => Std::ceil,
        "trunc" => Std::trunc,
        "round" => Std::round,
        "rint" | "nearbyint" | "roundeven" => Std::rint,
        "ldexp" => Std::ldexp,
        _ => return None,
    })
}

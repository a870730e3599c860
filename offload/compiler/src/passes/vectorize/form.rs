//! What becomes of each instruction of a function that is widened.

use super::arithmetic::has_vector_form;
use super::plan::Plan;
use super::sub_groups::is_collective;
use crate::kernel::names;
use crate::llvm::{Inst, Opcode, Type, TypeKind, Value};

#[rustfmt::skip]
const HINTS: &[&str] = &[
    "assume", "donothing", "experimental.noalias.scope.decl", "lifetime.end", "lifetime.start", "sideeffect",
];

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Nothing: it is a hint about one item.
    Dropped,
    /// One scalar instruction, for the first lane.
    Scalar,
    /// One vector instruction.
    Vector,
    /// One vector load or store, of neighbouring elements.
    Consecutive,
    /// A share of the wide accesses and shuffles of its access group.
    Grouped,
    /// A gather or scatter.
    Scattered,
    /// A store of the last active lane's value to a uniform address.
    StoreLastLane,
    /// One atomic update of a uniform address, with the active lanes' values combined.
    Combined,
    /// One scalar instruction for each active lane.
    Replicated,
    /// The least of a value in the active lanes.
    LeastOfLanes,
    /// A call of the callee's wide form.
    Call,
    /// A store of the active lanes' results, which a callee returns later.
    Results,
}

impl<'c> Plan<'_, 'c> {
    /// Whether one instruction loads or stores values of this type under a mask.
    pub(super) fn has_masked_access(&self, ty: Type<'c>) -> bool {
        self.info
            .simd
            .masked_bits
            .is_some_and(|bits| 8 * self.module.size_of(ty) >= bits.into())
    }

    /// Whether one instruction gathers or scatters values of this type.
    pub(super) fn has_gather(&self, ty: Type<'c>) -> bool {
        self.info.simd.has_gather && self.module.size_of(ty) >= 4
    }

    /// Chooses the form of `inst`, or returns `None` if it cannot be widened.
    pub(super) fn form(&self, inst: Inst<'c>) -> Option<Form> {
        use Opcode::*;
        let (opcode, name) = (inst.opcode(), inst.intrinsic());
        match inst.callee() {
            Some(callee) if callee.name() == names::RESULT => return Some(Form::Results),
            Some(callee) if callee.name() == names::LEAST_OF_LANES => {
                return Some(Form::LeastOfLanes);
            }
            Some(callee) if callee.name() == names::RERUN => return Some(Form::Replicated),
            Some(_) if is_collective(inst) => return Some(Form::Vector),
            Some(callee) if callee.is_declaration() => {}
            Some(_) if self.shapes.is_uniform(*inst) => return Some(Form::Scalar),
            Some(_) => return Some(Form::Call),
            None => {}
        }
        if matches!(opcode, Load | Store) && inst.is_volatile() || inst.is_call() && name.is_empty()
        {
            return None;
        }
        if HINTS.contains(&&*name) {
            return Some(Form::Dropped);
        }
        if matches!(opcode, Fence | Br | Switch | Ret) || self.shapes.stride(*inst).is_some() {
            return Some(Form::Scalar);
        }
        let fits = |value: &Value<'c>| self.shapes.is_uniform(*value) || fits_lane(value.ty());
        let operands = if inst.is_call() {
            inst.arguments()
        } else {
            inst.operands()
        };
        let result_fits = fits_lane(inst.ty()) || !inst.is_used();
        match opcode {
            ExtractValue => {
                Some(Form::Vector).filter(|_| inst.operand(0).opcode() == Call && result_fits)
            }
            _ if !operands.iter().all(fits) => None,
            Call if has_vector_form(&name)
                && operands.iter().all(|operand| fits_lane(operand.ty())) =>
            {
                Some(Form::Vector)
            }
            _ if !result_fits => None,
            _ if self.can_combine(inst) => Some(Form::Combined),
            _ if opcode == Call || inst.ordering().is_some() => Some(Form::Replicated),
            Load | Store => inst
                .accessed()
                .map(|(pointer, ty)| self.access(pointer, ty)),
            PtrToAddr | Other => None,
            _ if operands.iter().all(|operand| fits_lane(operand.ty())) => Some(Form::Vector),
            _ => Some(Form::Replicated),
        }
    }

    /// Chooses the form of a load or store of a `ty` through `pointer`.
    fn access(&self, pointer: Value<'c>, ty: Type<'c>) -> Form {
        let size = self.module.size_of(ty);
        let is_element = fits_lane(ty)
            && ty
                .int_bits()
                .is_none_or(|bits| matches!(bits, 1 | 8 | 16 | 32 | 64));
        match self.shapes.stride(pointer).map(|stride| stride as u64) {
            _ if !is_element => Form::Replicated,
            Some(0) => Form::StoreLastLane,
            Some(stride) if stride == size => Form::Consecutive,
            _ => Form::Scattered,
        }
    }
}

/// Whether `ty` can be the element of a vector.
pub(super) fn fits_lane(ty: Type<'_>) -> bool {
    matches!(
        ty.kind(),
        TypeKind::Int(..=128) | TypeKind::Float(_) | TypeKind::Pointer(_)
    )
}

/// Names, for a remark, an instruction that cannot be widened.
pub(super) fn describe(inst: Inst<'_>) -> String {
    match inst.opcode() {
        Opcode::Load | Opcode::Store if inst.is_volatile() => "a volatile access".to_owned(),
        Opcode::CmpXchg => "a compare-and-swap".to_owned(),
        opcode => format!(
            "LLVM's `{opcode:?}` of `{:?}`",
            inst.operands()
                .first()
                .map_or(inst.ty(), |operand| operand.ty())
        ),
    }
}

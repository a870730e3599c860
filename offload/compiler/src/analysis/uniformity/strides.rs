//! The strides of integers and pointers between the lanes of a vector.

use super::shape::Affine;
use super::solver::Facts;
use crate::analysis::constant_data::Offset;
use crate::llvm::{Inst, IntPredicate, Module, Opcode, TypeKind, Value};

/// The rules that give an instruction's stride from those of its operands.
pub(super) struct Strides<'a, 'c> {
    pub(super) module: &'a Module<'c>,
    pub(super) facts: &'a Facts<'c>,
    pub(super) lanes: u32,
}

impl<'c> Strides<'_, 'c> {
    /// The stride of `inst`, if a rule gives one.
    pub(super) fn of(&self, inst: Inst<'c>) -> Option<Affine> {
        let unused_bits = 64 - width(*inst)?;
        let Affine { stride, zeros } = self.of_arithmetic(inst)?;
        Some(Affine {
            stride: stride << unused_bits >> unused_bits,
            zeros: zeros.min(64),
        })
    }

    fn affine(&self, value: Value<'c>) -> Option<Affine> {
        self.facts.shape(value).affine()
    }

    /// The rules for arithmetic modulo 2^64.
    fn of_arithmetic(&self, inst: Inst<'c>) -> Option<Affine> {
        use Opcode::*;
        let operand = |index| self.affine(inst.operand(index));
        let constant = || inst.operand(1).as_u64();
        let affine = |stride, zeros| Some(Affine { stride, zeros });
        let opcode = if inst.is_disjoint_or() {
            Add
        } else {
            inst.opcode()
        };
        match opcode {
            Add | Sub => {
                let (a, b) = (operand(0)?, operand(1)?);
                let added = if opcode == Add {
                    b.stride
                } else {
                    b.stride.wrapping_neg()
                };
                affine(a.stride.wrapping_add(added), a.zeros.min(b.zeros))
            }
            Mul => {
                let (a, b) = (operand(0)?, operand(1)?);
                let is_uniform = a.stride == 0 && b.stride == 0;
                affine(
                    if is_uniform {
                        0
                    } else {
                        a.stride.wrapping_mul(constant()? as i64)
                    },
                    a.zeros + b.zeros,
                )
            }
            Shl => {
                let (a, count) = (operand(0)?, u32::try_from(constant()?).ok()?);
                affine(a.stride.checked_shl(count)?, a.zeros + count)
            }
            Xor if inst.operand(1).as_i64() == Some(-1) => {
                affine(operand(0)?.stride.wrapping_neg(), 0)
            }
            Trunc | Freeze => operand(0),
            PtrToInt | IntToPtr => operand(0).filter(|_| width(inst.operand(0)) == Some(64)),
            Select if operand(0)?.stride == 0 => {
                let shape = |index| self.facts.shape(inst.operand(index));
                shape(1).join(shape(2)).affine()
            }
            Gep => {
                let step = |sum: i64, (index, scale): (Value<'c>, u64)| {
                    let stride = self.affine(index)?.stride;
                    (stride == 0 || width(index) == Some(64)).then_some(())?;
                    Some(sum.wrapping_add(stride.wrapping_mul(scale as i64)))
                };
                affine(
                    Offset::of(self.module, *inst)?
                        .scaled
                        .into_iter()
                        .try_fold(operand(0)?.stride, step)?,
                    0,
                )
            }
            ICmp if matches!(inst.int_predicate(), IntPredicate::EQ | IntPredicate::NE) => {
                affine(0, 0).filter(|_| {
                    operand(0)
                        .zip(operand(1))
                        .is_some_and(|(a, b)| a.stride == b.stride)
                })
            }
            ZExt | SExt | And | Or | Xor | LShr | UDiv | URem | ICmp => self.of_low_bits(inst),
            _ => None,
        }
    }

    /// The rules for a first operand whose lanes differ only in low bits, which are zero in the first.
    fn of_low_bits(&self, inst: Inst<'c>) -> Option<Affine> {
        use IntPredicate::*;
        use Opcode::*;
        let (a, bits) = (self.affine(inst.operand(0))?, width(inst.operand(0))?);
        let reach = u64::try_from(a.stride)
            .ok()?
            .checked_mul(u64::from(self.lanes) - 1)?;
        let span = 64 - reach.leading_zeros();
        if span > a.zeros || span >= bits {
            return None;
        }
        let constant = || inst.operand(1).as_u64();
        let is_above = |value: u64| value.trailing_zeros() >= span;
        let other_is_above = || {
            self.affine(inst.operand(1))
                .is_some_and(|b| b.stride == 0 && b.zeros >= span)
        };
        let uniform = |zeros| Some(Affine { stride: 0, zeros });
        let with_zeros = |zeros| Some(Affine { zeros, ..a });
        match inst.opcode() {
            ZExt | SExt => Some(a),
            And if is_above(constant()?) => uniform(a.zeros.max(constant()?.trailing_zeros())),
            And if is_above(!constant()?) => Some(a),
            Or | Xor if other_is_above() => {
                with_zeros(a.zeros.min(self.affine(inst.operand(1))?.zeros))
            }
            LShr if constant()? >= span.into() => uniform(0),
            UDiv if other_is_above() => uniform(0),
            URem if other_is_above() => with_zeros(span),
            ICmp => match inst.int_predicate() {
                ULT | UGE | SLT | SGE if other_is_above() => uniform(0),
                ULE | UGT | SLE | SGT if is_above(!constant()?) => uniform(0),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The bits of a pointer, or of an integer that has at most 64.
fn width(value: Value<'_>) -> Option<u32> {
    match value.ty().kind() {
        TypeKind::Int(bits @ ..=64) => Some(bits),
        TypeKind::Pointer(_) => Some(64),
        _ => None,
    }
}

//! How a value differs between items whose first ids are consecutive.

use std::collections::HashMap;

use super::constant_data::Offset;
use crate::llvm::{Block, Inst, Module, Opcode, Value};

/// How a value changes from one item to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// By this much, modulo 2^64. Unless that is 0, the value is an `i64` or a pointer.
    Stride(u64),
    Varying,
}

impl Shape {
    pub(crate) const UNIFORM: Self = Self::Stride(0);
}

/// The shape of each value, provided that the items all take the same path and do not race.
pub(crate) struct Shapes<'c>(HashMap<Value<'c>, Shape>);

impl<'c> Shapes<'c> {
    /// `blocks` are in reverse post-order, and `id` is the parameter that counts the items.
    pub(crate) fn new(module: &Module<'c>, blocks: &[Block<'c>], id: Value<'c>) -> Self {
        let instructions: Vec<Inst<'c>> = blocks.iter().flat_map(|it| it.instructions()).collect();
        let mut shapes = Self(HashMap::from([(id, Shape::Stride(1))]));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &inst in &instructions {
                let (old, new) = (shapes.0.get(&*inst).copied(), shapes.infer(module, inst));
                let joined = if old.is_none_or(|it| it == new) {
                    new
                } else {
                    Shape::Varying
                };
                changed |= shapes.0.insert(*inst, joined) != Some(joined);
            }
        }
        shapes
    }

    pub(crate) fn of(&self, value: Value<'c>) -> Shape {
        self.0.get(&value).copied().unwrap_or(Shape::UNIFORM)
    }

    fn infer(&self, module: &Module<'c>, inst: Inst<'c>) -> Shape {
        let operands = inst.operands();
        if inst.opcode() == Opcode::Phi {
            // A value that comes round a loop is assumed to agree, until it has been seen.
            let seen = operands
                .into_iter()
                .filter(|it| it.as_inst().is_none() || self.0.contains_key(it));
            let shapes = seen.map(|it| self.of(it));
            return shapes
                .reduce(|a, b| if a == b { a } else { Shape::Varying })
                .unwrap_or(Shape::Varying);
        }
        if operands.iter().all(|&it| self.of(it) == Shape::UNIFORM) {
            return Shape::UNIFORM;
        }
        self.stride(module, inst)
            .map_or(Shape::Varying, Shape::Stride)
    }

    fn stride(&self, module: &Module<'c>, inst: Inst<'c>) -> Option<u64> {
        let of = |value| match self.of(value) {
            Shape::Stride(stride) => Some(stride),
            Shape::Varying => None,
        };
        let operand = |index| of(inst.operand(index));
        match inst.opcode() {
            Opcode::Add => Some(operand(0)?.wrapping_add(operand(1)?)),
            Opcode::Sub => Some(operand(0)?.wrapping_sub(operand(1)?)),
            Opcode::Mul => Some(operand(0)?.wrapping_mul(inst.operand(1).as_u64()?)),
            Opcode::Shl => operand(0)?.checked_shl(inst.operand(1).as_u64()?.try_into().ok()?),
            Opcode::Gep => {
                let step = |sum: u64, (index, scale)| {
                    Some(sum.wrapping_add(of(index)?.wrapping_mul(scale)))
                };
                Offset::of(module, *inst)?
                    .scaled
                    .into_iter()
                    .try_fold(operand(0)?, step)
            }
            _ => None,
        }
    }
}

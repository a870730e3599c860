//! The values that a loop changes by a constant in each iteration, and the iterations for which
//! they keep it from exiting.

use super::address::{Address, linear_parts};
use crate::Error;
use crate::analysis::constant_data::Offset;
use crate::llvm::{Block, Builder, Comparison, Inst, IntPredicate, Module, Opcode, Value};

/// How many instructions may lie between a value and an induction variable.
const MAX_DEPTH: u32 = 8;
/// The largest step. It fits every type that has one.
const MAX_STEP: u64 = 1 << 20;

/// An innermost loop with one entry edge and one back edge.
pub(super) struct SimpleLoop<'m, 'c> {
    pub(super) module: &'m Module<'c>,
    /// Its blocks, with the header first.
    pub(super) blocks: Vec<Block<'c>>,
    pub(super) latch: Block<'c>,
}

/// Something that must hold for a loop to go on.
#[derive(Clone, Copy)]
pub(super) enum Guard<'c> {
    /// A loop-invariant condition has this value.
    Invariant(Value<'c>, bool),
    /// A value with this step passes a test against a loop-invariant bound, which it moves towards.
    Bound(Value<'c>, i64, IntPredicate, Value<'c>),
}

impl<'c> SimpleLoop<'_, 'c> {
    fn definition(&self, value: Value<'c>) -> Option<Inst<'c>> {
        (value.as_inst()).filter(|inst| self.blocks.contains(&inst.block()))
    }

    /// The operand of a phi of the header that comes by the back edge. The other enters the loop.
    pub(super) fn back_operand(&self, phi: Inst<'c>) -> usize {
        usize::from(phi.incoming()[1].1 == self.latch)
    }

    /// What each iteration adds to `value`, if that is a constant.
    pub(super) fn step(&self, value: Value<'c>) -> Option<i64> {
        self.step_within(value, MAX_DEPTH)
    }

    fn step_within(&self, value: Value<'c>, depth: u32) -> Option<i64> {
        let Some(inst) = self.definition(value) else {
            return Some(0);
        };
        let depth = depth.checked_sub(1)?;
        if !value.ty().is_pointer() && !matches!(value.ty().int_bits(), Some(32 | 64)) {
            return None;
        }
        let parts = match inst.opcode() {
            Opcode::Phi if inst.block() == self.blocks[0] => {
                return self
                    .increment(inst)
                    .filter(|step| step.unsigned_abs() <= MAX_STEP);
            }
            Opcode::Gep => {
                let scaled = Offset::of(self.module, value)?.scaled.into_iter();
                let mut parts = Vec::from_iter(scaled.map(|(index, scale)| (index, scale as i64)));
                let is_long = |(index, _): &(Value<'c>, i64)| index.ty().int_bits() == Some(64);
                parts.iter().all(is_long).then_some(())?;
                parts.push((inst.operand(0), 1));
                parts
            }
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt => vec![(inst.operand(0), 1)],
            _ => linear_parts(inst)?,
        };
        let step = parts.into_iter().try_fold(0_i64, |sum, (part, factor)| {
            sum.checked_add(self.step_within(part, depth)?.checked_mul(factor)?)
        });
        step.filter(|step| step.unsigned_abs() <= MAX_STEP)
    }

    fn increment(&self, phi: Inst<'c>) -> Option<i64> {
        let next = |phi: Inst<'c>| phi.operand(self.back_operand(phi));
        let first = |phi: Inst<'c>| phi.operand(1 - self.back_operand(phi));
        // A `for` loop's variable follows its iterator, one step behind.
        let leader = self.definition(next(phi));
        match leader.filter(|next| next.opcode() == Opcode::Phi && next.block() == phi.block()) {
            Some(leader) => {
                let step = self.distance(*leader, next(leader))?;
                (self.distance(first(phi), first(leader))? == step).then_some(step)
            }
            None => self.distance(*phi, next(phi)),
        }
    }

    /// What must be added to `from` to get `to`, if that is plainly a constant.
    fn distance(&self, from: Value<'c>, to: Value<'c>) -> Option<i64> {
        if from.ty().is_pointer() {
            return Address::of(self.module, to).distance_from(&Address::of(self.module, from));
        }
        match (from.as_i64(), to.as_i64()) {
            (Some(from), Some(to)) => to.checked_sub(from),
            _ if to.opcode() == Opcode::Add && to.operand(0) == from => to.operand(1).as_i64(),
            _ => None,
        }
    }

    /// The guards that together make `condition` be `wanted`, if it consists of such.
    pub(super) fn guards(&self, condition: Value<'c>, wanted: bool) -> Option<Vec<Guard<'c>>> {
        use IntPredicate::*;
        let Some(inst) = self.definition(condition) else {
            return Some(vec![Guard::Invariant(condition, wanted)]);
        };
        let both = |a, b| Some([self.guards(a, wanted)?, self.guards(b, wanted)?].concat());
        match (inst.opcode(), &inst.operands()[..], wanted) {
            (Opcode::And, &[a, b], true) | (Opcode::Or, &[a, b], false) => both(a, b),
            (Opcode::Select, &[a, b, no], true) if no.as_u64() == Some(0) => both(a, b),
            (Opcode::Select, &[a, yes, b], false) if yes.as_u64() == Some(1) => both(a, b),
            (Opcode::ICmp, &[a, b], _) => {
                let test = inst.int_predicate();
                let test = if wanted { test } else { test.negated() };
                let (value, test, bound) = match (self.definition(a), self.definition(b)) {
                    (_, None) => (a, test, b),
                    (None, _) => (b, test.swapped(), a),
                    _ => return None,
                };
                let step = self.step(value)?;
                let approaches = match test {
                    ULT | ULE | SLT | SLE => step > 0,
                    UGT | UGE | SGT | SGE => step < 0,
                    NE => step != 0,
                    EQ => false,
                };
                approaches.then(|| vec![Guard::Bound(value, step, test, bound)])
            }
            _ => None,
        }
    }
}

/// Builds, before a loop, what is known of it there.
pub(super) struct Forecast<'a, 'c> {
    pub(super) of: &'a SimpleLoop<'a, 'c>,
    pub(super) builder: &'a Builder<'c>,
    /// Numbers of iterations. The values that were built keep their steps for the least of them.
    pub(super) limits: Vec<Value<'c>>,
}

impl<'c> Forecast<'_, 'c> {
    /// The value in the first iteration of something that has a step.
    pub(super) fn start(&mut self, value: Value<'c>) -> Result<Value<'c>, Error> {
        let (builder, Some(inst)) = (self.builder, self.of.definition(value)) else {
            return Ok(value);
        };
        if inst.opcode() == Opcode::Phi {
            return Ok(inst.operand(1 - self.of.back_operand(inst)));
        }
        let operands = inst
            .operands()
            .into_iter()
            .map(|operand| self.start(operand));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        Ok(match (inst.opcode(), inst.gep_source_type()) {
            (_, Some(ty)) => builder.gep(ty, operands[0], &operands[1..]),
            (Opcode::Trunc, _) => builder.resize(operands[0], value.ty()),
            (opcode @ (Opcode::ZExt | Opcode::SExt), _) => {
                // The narrow value must not wrap.
                if let Some(step) = self.of.step(value).filter(|&step| step != 0) {
                    let rank = self.rank(operands[0], step, opcode == Opcode::SExt);
                    let room = builder.binary(Opcode::Sub, rank.ty().const_int(u64::MAX), rank);
                    self.limits.push(self.steps_in(room, step));
                }
                builder.cast(opcode, operands[0], value.ty())
            }
            (Opcode::Or, _) => builder.binary(Opcode::Add, operands[0], operands[1]),
            (opcode, _) => builder.binary(opcode, operands[0], operands[1]),
        })
    }

    /// A number of iterations for which `guard` is sure to hold.
    pub(super) fn iterations(&mut self, guard: Guard<'c>) -> Result<Value<'c>, Error> {
        use IntPredicate::*;
        let (builder, word) = (self.builder, self.builder.int(64));
        let (value, step, test, bound) = match guard {
            Guard::Bound(value, step, test, bound) => (value, step, test, bound),
            Guard::Invariant(condition, wanted) => {
                let count = |holds| word.const_int(if holds { u64::MAX } else { 0 });
                let condition = builder.freeze(condition);
                return Ok(builder.select(condition, count(wanted), count(!wanted)));
            }
        };
        let is_signed = test.is_signed();
        let [from, to] = [self.start(value)?, bound].map(|end| self.rank(end, step, is_signed));
        let room = match test {
            NE => builder.binary(Opcode::Sub, to, from),
            _ => {
                let difference = self.of.module.intrinsic("usub.sat", &[to.ty()])?;
                *builder.call(difference, &[to, from])
            }
        };
        Ok(self.steps_in(room, step))
    }

    /// Maps `value` to an unsigned integer that grows in the direction of `step`.
    fn rank(&self, value: Value<'c>, step: i64, is_signed: bool) -> Value<'c> {
        let builder = self.builder;
        let (value, bits) = match value.ty().int_bits() {
            Some(bits) => (value, bits),
            None => (builder.cast(Opcode::PtrToInt, value, builder.int(64)), 64),
        };
        let flipped = (u64::from(is_signed) << (bits - 1)) ^ if step < 0 { u64::MAX } else { 0 };
        builder.binary(Opcode::Xor, value, value.ty().const_int(flipped))
    }

    /// The whole steps that fit in `room`, which may be poison if the loop exits before it matters.
    fn steps_in(&self, room: Value<'c>, step: i64) -> Value<'c> {
        let (builder, word) = (self.builder, self.builder.int(64));
        let room = builder.resize(builder.freeze(room), word);
        builder.binary(Opcode::UDiv, room, word.const_int(step.unsigned_abs()))
    }
}

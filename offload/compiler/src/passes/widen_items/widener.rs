//! Building the wide body.

use std::collections::HashMap;

use super::plan::{Form, Plan, intrinsic};
use crate::Error;
use crate::analysis::shapes::Shape;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Module, Opcode, Value};

pub(super) struct Widener<'m, 'c> {
    module: &'m Module<'c>,
    plan: &'m Plan<'c>,
    builder: Builder<'c>,
    blocks: HashMap<Block<'c>, Block<'c>>,
    /// Stands for every block that leads only to a panic.
    give_up: Block<'c>,
    /// A varying value's vector, or any other's first lane.
    values: HashMap<Value<'c>, Value<'c>>,
}

impl<'m, 'c> Widener<'m, 'c> {
    pub(super) fn new(
        module: &'m Module<'c>,
        plan: &'m Plan<'c>,
        body: Function<'c>,
        wide: Function<'c>,
    ) -> Self {
        let blocks = plan
            .blocks
            .iter()
            .map(|&it| (it, wide.append_block()))
            .collect();
        let give_up = wide.append_block();
        let builder = Builder::at_end(give_up);
        builder.ret(Some(module.int(1).const_int(1)));
        let values = body.params().into_iter().zip(wide.params()).collect();
        Self {
            module,
            plan,
            builder,
            blocks,
            give_up,
            values,
        }
    }

    pub(super) fn run(mut self) -> Result<(), Error> {
        for &block in &self.plan.blocks {
            self.builder.move_to_end(self.blocks[&block]);
            for inst in block.instructions() {
                let value = match self.plan.forms[&inst] {
                    Form::Dropped => continue,
                    _ if inst.opcode() == Opcode::Phi => self.phi(inst),
                    Form::Scalar => self.scalar(inst),
                    Form::Vector => self.vector(inst)?,
                    Form::Repeated => self.repeat(inst),
                };
                self.values.insert(*inst, value);
            }
        }
        self.plan
            .blocks
            .iter()
            .flat_map(|it| it.phis())
            .for_each(|phi| self.complete(phi));
        Ok(())
    }

    fn phi(&self, inst: Inst<'c>) -> Value<'c> {
        *self.builder.phi(match self.plan.shapes.of(*inst) {
            Shape::Varying => inst.ty().vector(self.plan.lanes),
            Shape::Stride(_) => inst.ty(),
        })
    }

    fn complete(&mut self, phi: Inst<'c>) {
        let Some(new) = self.values[&*phi].as_inst() else {
            return;
        };
        // Two edges from one block must bring the same value.
        let mut brought = HashMap::new();
        for (value, from) in phi.incoming() {
            let Some(end) = self.blocks.get(&from).and_then(|it| it.terminator()) else {
                continue;
            };
            self.builder = Builder::before(end);
            let value = brought
                .entry(from)
                .or_insert_with(|| match self.plan.shapes.of(*phi) {
                    Shape::Varying => self.all_lanes(value),
                    Shape::Stride(_) => self.lane(value, 0),
                });
            new.add_incoming(*value, end.block());
        }
    }

    fn scalar(&self, inst: Inst<'c>) -> Value<'c> {
        let operands = inst.operands();
        if !inst.successors().is_empty() {
            let copy = self.builder.copy(inst);
            inst.condition()
                .inspect(|&it| copy.set_operand(0, self.lane(it, 0)));
            inst.successors()
                .into_iter()
                .for_each(|it| copy.block().redirect(it, self.target(it)));
            return *copy;
        }
        if operands
            .iter()
            .all(|&it| self.plan.shapes.of(it) == Shape::UNIFORM)
        {
            return self.copy_for(inst, 0);
        }
        // The other lanes are derived from this one, so it must not be poison where they are not.
        let firsts: Vec<_> = operands.into_iter().map(|it| self.lane(it, 0)).collect();
        match inst.gep_source_type() {
            Some(ty) => self.builder.gep(ty, firsts[0], &firsts[1..]),
            None => self.builder.binary(inst.opcode(), firsts[0], firsts[1]),
        }
    }

    fn repeat(&self, inst: Inst<'c>) -> Value<'c> {
        let copies: Vec<_> = (0..self.plan.lanes)
            .map(|lane| self.copy_for(inst, lane))
            .collect();
        if inst.is_used() {
            self.join(copies)
        } else {
            copies[0]
        }
    }

    fn copy_for(&self, inst: Inst<'c>, lane: u32) -> Value<'c> {
        let operands: Vec<_> = inst
            .operands()
            .into_iter()
            .map(|it| self.lane(it, lane))
            .collect();
        let copy = self.builder.copy(inst);
        copy.forget_frame();
        operands
            .into_iter()
            .enumerate()
            .for_each(|(at, it)| copy.set_operand(at, it));
        *copy
    }

    fn vector(&self, inst: Inst<'c>) -> Result<Value<'c>, Error> {
        let (builder, opcode) = (&self.builder, inst.opcode());
        let operand = |index| self.all_lanes(inst.operand(index));
        let ty = || inst.ty().vector(self.plan.lanes);
        let value = match opcode {
            Opcode::Load => builder.load(ty(), self.lane(inst.operand(0), 0), inst.alignment()),
            Opcode::Store => {
                builder.store(operand(0), self.lane(inst.operand(1), 0), inst.alignment());
                return Ok(*inst);
            }
            Opcode::Br => return Ok(self.check(inst, operand(0))),
            Opcode::Call => self.call(inst)?,
            Opcode::ICmp => builder.compare(inst.int_predicate(), operand(0), operand(1)),
            Opcode::FCmp => builder.compare_floats(inst.float_predicate(), operand(0), operand(1)),
            Opcode::Select => builder.select(operand(0), operand(1), operand(2)),
            Opcode::FNeg => builder.negate_float(operand(0)),
            Opcode::Freeze => builder.freeze(operand(0)),
            Opcode::ExtractValue => builder.extract_field(operand(0), inst.indices()[0]),
            _ => match (inst.gep_source_type(), inst.operands().len()) {
                (Some(ty), len) => {
                    builder.gep(ty, operand(0), &Vec::from_iter((1..len).map(operand)))
                }
                (None, 1) => builder.cast(opcode, operand(0), ty()),
                (None, _) => builder.binary(opcode, operand(0), operand(1)),
            },
        };
        if let (Some(new), Some(flags)) = (value.as_inst(), inst.fast_math()) {
            new.add_fast_math(flags);
        }
        Ok(value)
    }

    /// Goes on only if no lane would take the side of `branch` that leads to a panic.
    fn check(&self, branch: Inst<'c>, condition: Value<'c>) -> Value<'c> {
        let [yes, no] = [0, 1].map(|side| self.target(branch.successors()[side]));
        let bits = self
            .builder
            .cast(Opcode::BitCast, condition, self.module.int(self.plan.lanes));
        let taken = match yes == self.give_up {
            true => self
                .builder
                .compare(IntPredicate::NE, bits, bits.ty().zero()),
            false => self
                .builder
                .compare(IntPredicate::EQ, bits, bits.ty().const_int(u64::MAX)),
        };
        *self.builder.branch(taken, yes, no)
    }

    fn call(&self, call: Inst<'c>) -> Result<Value<'c>, Error> {
        let ty = call.operand(0).ty();
        let callee = self
            .module
            .intrinsic(&intrinsic(call), &[ty.vector(self.plan.lanes)])?;
        // A flag, such as `abs`'s, stays a scalar constant.
        let pairs = call.arguments().into_iter().zip(callee.params());
        let arguments = pairs.map(|(it, param)| {
            if param.ty() == it.ty() {
                it
            } else {
                self.all_lanes(it)
            }
        });
        Ok(*self.builder.call(callee, &Vec::from_iter(arguments)))
    }

    fn target(&self, block: Block<'c>) -> Block<'c> {
        self.blocks.get(&block).copied().unwrap_or(self.give_up)
    }

    fn lane(&self, value: Value<'c>, lane: u32) -> Value<'c> {
        let new = self.values.get(&value).copied().unwrap_or(value);
        match self.plan.shapes.of(value) {
            Shape::Varying => self.builder.extract_lane(new, lane),
            Shape::Stride(stride) => match stride.wrapping_mul(lane.into()) {
                0 => new,
                bytes if new.ty().is_pointer() => self.builder.offset(new, bytes),
                step => self
                    .builder
                    .binary(Opcode::Add, new, new.ty().const_int(step)),
            },
        }
    }

    fn all_lanes(&self, value: Value<'c>) -> Value<'c> {
        let Shape::Stride(stride) = self.plan.shapes.of(value) else {
            return self.values[&value];
        };
        let lanes = 0..u64::from(self.plan.lanes);
        let firsts = self.join(vec![self.lane(value, 0); self.plan.lanes as usize]);
        let steps = self.join(
            lanes
                .map(|it| self.module.int(64).const_int(stride.wrapping_mul(it)))
                .collect(),
        );
        match stride {
            0 => firsts,
            _ if value.ty().is_pointer() => self.builder.index(self.module.int(8), firsts, steps),
            _ => self.builder.binary(Opcode::Add, firsts, steps),
        }
    }

    fn join(&self, lanes: Vec<Value<'c>>) -> Value<'c> {
        let empty = lanes[0].ty().vector(self.plan.lanes).poison();
        (0..).zip(lanes).fold(empty, |all, (at, lane)| {
            self.builder.insert_lane(all, lane, at)
        })
    }
}

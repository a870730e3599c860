//! Turns a copy of an item function into its linear copy and its probe.

use std::collections::HashMap;

use super::Speculation;
use super::analysis::Analysis;
use super::length::Lengths;
use super::pieces::{Constraint, Outcome, Piece};
use super::probe::{Probe, evaluate, placeholder};
use crate::Error;
use crate::kernel::names;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Module, Opcode, Position, Value};

/// The state while an item function becomes its linear copy. Replaced instructions stay until the
/// end, since maps know them by address.
pub(super) struct Rewriter<'m, 'c> {
    module: &'m Module<'c>,
    item: Function<'c>,
    probe: Probe<'m, 'c>,
    /// The probe's limits on the span's length, each with the instruction that needs it.
    lengths: Vec<(Inst<'c>, Value<'c>)>,
    vector_start: Inst<'c>,
    vector_items: Inst<'c>,
}

impl<'m, 'c> Rewriter<'m, 'c> {
    pub(super) fn new(module: &'m Module<'c>, item: Function<'c>) -> Self {
        let [vector_start, vector_items] = [(); 2].map(|()| placeholder(item, module.int(64)));
        Self {
            module,
            item,
            probe: Probe::new(module, item),
            lengths: Vec::new(),
            vector_start,
            vector_items,
        }
    }

    /// Replaces the instructions whose operands are linear by now. Returns whether there were any.
    pub(super) fn rewrite_pieces(&mut self, analysis: &Analysis<'c>) -> Result<bool, Error> {
        let (hoisted, mut in_place): (Vec<_>, Vec<_>) =
            (analysis.pieces().into_iter()).partition(|piece| {
                piece
                    .inputs
                    .iter()
                    .all(|input| self.probe.can_hoist(input.value))
            });
        in_place
            .retain(|piece| analysis.may_restart(piece.inst) && analysis.is_worth_testing(piece));
        hoisted
            .iter()
            .try_for_each(|piece| self.test_in_probe(piece))?;
        in_place
            .iter()
            .try_for_each(|piece| self.test_in_place(piece))?;
        Ok(!hoisted.is_empty() || !in_place.is_empty())
    }

    fn test_in_probe(&mut self, piece: &Piece<'c>) -> Result<(), Error> {
        let mut firsts = HashMap::new();
        for input in &piece.inputs {
            firsts.insert(input.value, self.probe.hoist(input.value)?);
        }
        let lengths = Lengths {
            module: self.module,
            builder: &self.probe.builder,
            firsts,
        };
        self.lengths
            .push((piece.inst, lengths.of_all(&piece.constraints)?));
        let replacement = match piece.outcome {
            Outcome::Operand(operand) => operand,
            Outcome::Stride(stride) => {
                // This is the value that the piece would have for the id 0.
                let (first, start) = (self.probe.hoist(*piece.inst)?, self.probe.hoist(self.id())?);
                let intercept = advance(&self.probe.builder, first, -stride, start);
                advance(
                    &Builder::before(piece.inst),
                    self.probe.export(intercept),
                    stride,
                    self.id(),
                )
            }
        };
        piece.inst.replace_uses(replacement);
        Ok(())
    }

    fn test_in_place(&self, piece: &Piece<'c>) -> Result<(), Error> {
        let (module, builder) = (
            self.module,
            Builder::at_end(Block::split_before(piece.inst)),
        );
        let lane = builder.binary(Opcode::Sub, self.id(), *self.vector_start);
        let inputs = piece.inputs.iter();
        let firsts = Vec::from_iter(
            inputs.map(|input| advance(&builder, builder.freeze(input.value), -input.stride, lane)),
        );
        let replacement = match piece.outcome {
            Outcome::Operand(operand) => operand,
            Outcome::Stride(stride) => advance(
                &builder,
                evaluate(module, &builder, piece.inst, &firsts)?,
                stride,
                lane,
            ),
        };
        piece.inst.replace_uses(replacement);
        let firsts = piece
            .inputs
            .iter()
            .map(|input| input.value)
            .zip(firsts)
            .collect();
        let length = Lengths {
            module,
            builder: &builder,
            firsts,
        }
        .of_all(&piece.constraints)?;
        let fails = self.item.append_block();
        let passes = builder.compare(IntPredicate::UGE, length, *self.vector_items);
        builder.branch(passes, piece.inst.block(), fails);
        builder.move_to_end(fails);
        let shorten = module.declare(names::SHORTEN, module.void().function(&[length.ty()]));
        for attribute in ["noreturn", "nounwind", "nomerge"] {
            shorten.add_attribute(Position::Function, attribute);
        }
        builder.call(shorten, &[length]);
        builder.unreachable();
        Ok(())
    }

    fn id(&self) -> Value<'c> {
        self.item.params()[0]
    }

    /// The probe's copy of the condition of the `br` that ends `block`, if that is the same for a
    /// whole span.
    fn constant_condition(
        &mut self,
        analysis: &Analysis<'c>,
        block: Block<'c>,
    ) -> Result<Option<Value<'c>>, Error> {
        let branch = block
            .terminator()
            .filter(|branch| branch.opcode() == Opcode::Br);
        let condition = branch.and_then(Inst::condition);
        let condition = condition
            .filter(|&value| analysis.shapes.is_uniform(value) && self.probe.can_hoist(value));
        condition
            .map(|condition| self.probe.hoist(condition))
            .transpose()
    }

    /// Removes the checks that all items of a span pass or fail together. If they fail, it is empty.
    pub(super) fn hoist_checks(&mut self, analysis: &Analysis<'c>) -> Result<(), Error> {
        for (_, block) in analysis.order.blocks() {
            let lives = Vec::from_iter(
                block
                    .successors()
                    .into_iter()
                    .map(|to| analysis.order.position(to).is_some()),
            );
            if let ([true, false] | [false, true], Some(branch)) = (&lives[..], block.terminator())
                && let Some(condition) = self.constant_condition(analysis, block)?
            {
                let lengths = Lengths {
                    module: self.module,
                    builder: &self.probe.builder,
                    firsts: HashMap::new(),
                };
                self.lengths.push((
                    branch,
                    lengths.of_all(&[Constraint::Is(condition, lives[0])])?,
                ));
                branch.set_operand(0, self.module.int(1).const_int(lives[0].into()));
            }
        }
        Ok(())
    }

    /// Moves uniform divisions to the probe. LLVM does not hoist what may trap.
    pub(super) fn hoist_divisions(&mut self, analysis: &Analysis<'c>) -> Result<(), Error> {
        use Opcode::*;
        for inst in analysis
            .order
            .blocks()
            .flat_map(|(_, block)| block.instructions())
        {
            if matches!(inst.opcode(), UDiv | SDiv | URem | SRem)
                && analysis.shapes.is_uniform(*inst)
                && self.probe.can_hoist(*inst)
            {
                let quotient = self.probe.hoist(*inst)?;
                inst.replace_uses(self.probe.export(quotient));
            }
        }
        Ok(())
    }

    /// Builds the span's length. A block that no item of the span reaches does not limit it.
    fn length(&mut self, analysis: &Analysis<'c>) -> Result<Value<'c>, Error> {
        let (bit, unlimited) = (self.module.int(1), self.module.int(64).const_int(u64::MAX));
        let umin = self.module.intrinsic("umin", &[unlimited.ty()])?;
        let mut may_reach = HashMap::from([(self.item.entry_block(), bit.const_int(1))]);
        let mut length = unlimited;
        for (_, block) in analysis.order.blocks() {
            let condition = self.constant_condition(analysis, block)?;
            let (builder, here) = (&self.probe.builder, may_reach[&block]);
            let own = self
                .lengths
                .iter()
                .filter(|(inst, _)| inst.block() == block);
            for &(_, limit) in own {
                length = *builder.call(umin, &[length, builder.select(here, limit, unlimited)]);
            }
            for (to, is_first) in block
                .successors()
                .into_iter()
                .zip([true].into_iter().chain(std::iter::repeat(false)))
            {
                let taken = condition.map_or(here, |condition| {
                    let goes = builder.compare(
                        IntPredicate::EQ,
                        condition,
                        bit.const_int(is_first.into()),
                    );
                    builder.binary(Opcode::And, here, goes)
                });
                let known = may_reach.entry(to).or_insert(bit.zero());
                *known = builder.binary(Opcode::Or, *known, taken);
            }
        }
        Ok(length)
    }

    /// Completes the probe, and turns the placeholders into parameters.
    pub(super) fn finish(mut self, analysis: &Analysis<'c>) -> Result<Speculation<'c>, Error> {
        let (length, item) = (self.length(analysis)?, self.item);
        let exports = self.probe.exports.iter().map(|&(_, stand_in)| stand_in);
        let placeholders = Vec::from_iter(exports.chain([self.vector_start, self.vector_items]));
        let added = placeholders.iter().map(|stand_in| stand_in.ty());
        let types = Vec::from_iter(item.params().into_iter().map(Value::ty).chain(added));
        let linear = self
            .module
            .add_function("tercet.linear", item.return_type().function(&types));
        let (params, own) = (linear.params(), item.params().len());
        linear.set_option("no-builtins", "");
        linear.set_option(names::LINEAR_COPY, "");
        (0..own)
            .map(Position::Param)
            .for_each(|at| linear.copy_attributes(at, item, at));
        linear.take_body(item, &Vec::from_iter(params.iter().copied().map(Some)));
        for (stand_in, &param) in placeholders.into_iter().zip(&params[own..]) {
            stand_in.replace_with(param);
        }
        item.erase();
        Ok(Speculation {
            probe: self.probe.finish(length),
            linear,
        })
    }
}

/// Builds `value + stride * steps`.
fn advance<'c>(
    builder: &Builder<'c>,
    value: Value<'c>,
    stride: i64,
    steps: Value<'c>,
) -> Value<'c> {
    if stride == 0 {
        return value;
    }
    let distance = builder.binary(
        Opcode::Mul,
        builder.resize(steps, value.ty()),
        value.ty().const_int(stride as u64),
    );
    builder.binary(Opcode::Add, value, distance)
}

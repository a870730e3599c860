//! Scalar promotion of the updates that nothing reads.

use crate::analysis::cfg::Cfg;
use crate::kernel::names;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Opcode, Value};
use crate::transform::updates::Commuting;
use crate::transform::variable::Variable;

/// The most accumulators in one function.
const MAX_ACCUMULATORS: usize = 32;

/// The sum, or the like, of the values with which one element is still to be updated.
struct Accumulator<'c> {
    /// One of the updates that it stands for.
    model: Inst<'c>,
    update: Commuting,
    total: Variable<'c>,
}

pub(super) fn is_unread(inst: Inst<'_>) -> bool {
    inst.has_scope(names::COPIED_SCOPE) || inst.has_scope(names::UNREAD_SCOPE)
}

/// Replaces each unread update in a loop, whose address is computed outside all loops, by one update
/// before `function` returns. The lanes of a vector are combined only then.
pub(super) fn promote_updates(function: Function<'_>) {
    let cfg = Cfg::of(function);
    let is_in_loop = |inst: Inst<'_>| cfg.loops().innermost_loop(inst.block()).is_some();
    let instructions = function.instructions();
    let (mut accumulators, mut replaced) = (Vec::<Accumulator<'_>>::new(), Vec::new());
    for &inst in &instructions {
        let Some(update) = Commuting::of(inst).filter(|_| is_unread(inst) && is_in_loop(inst))
        else {
            continue;
        };
        if inst.operand(0).as_inst().is_some_and(is_in_loop) {
            continue;
        }
        let value = unfolded(inst.operand(1));
        let suits = |Accumulator { model, total, .. }: &Accumulator<'_>| {
            (model.operand(0), model.update(), total.ty)
                == (inst.operand(0), inst.update(), value.ty())
        };
        let index = accumulators
            .iter()
            .position(suits)
            .unwrap_or(accumulators.len());
        if index == MAX_ACCUMULATORS {
            continue;
        }
        if index == accumulators.len() {
            let total = Variable::new(function, value.ty());
            let builder = Builder::after_allocas(function);
            total.set(&builder, update.identity(&builder, total.ty));
            accumulators.push(Accumulator {
                model: inst,
                update,
                total,
            });
        }
        let (builder, total) = (Builder::before(inst), accumulators[index].total);
        total.set(
            &builder,
            update.combine(&builder, total.get(&builder), value),
        );
        replaced.push(inst);
    }
    let returns = Vec::from_iter(
        instructions
            .into_iter()
            .filter(|inst| inst.opcode() == Opcode::Ret),
    );
    for accumulator in &accumulators {
        accumulator.flush(function, &returns);
    }
    replaced.into_iter().for_each(Inst::erase);
}

/// The vector whose lanes `value` combines, or else `value`.
fn unfolded(value: Value<'_>) -> Value<'_> {
    let callee = value.as_inst().and_then(Inst::callee);
    match callee.is_some_and(|callee| callee.has_option(names::FOLDS_LANES)) {
        true => value.operand(0),
        false => value,
    }
}

impl<'c> Accumulator<'c> {
    /// Makes the one update before each of `returns`. If the total is the identity then perhaps no
    /// update ran, and the address may be invalid.
    fn flush(&self, function: Function<'c>, returns: &[Inst<'c>]) {
        let Self {
            model,
            update,
            total,
        } = *self;
        // The address need not dominate the returns.
        let (pointer, address) = (
            model.operand(0),
            Variable::new(function, model.operand(0).ty()),
        );
        let after_definition = pointer.as_inst().map(Builder::after);
        address.set(
            &after_definition.unwrap_or_else(|| Builder::after_allocas(function)),
            pointer,
        );
        for &ret in returns {
            let (builder, apply) = (
                Builder::at_end(Block::split_before(ret)),
                function.append_block(),
            );
            let mut value = total.get(&builder);
            if value.ty().is_vector() {
                value = update.fold(&builder, value);
            }
            let identity = update.identity(&builder, value.ty());
            let [bits, identity] = [value, identity].map(|value| update.bits(&builder, value));
            builder.branch(
                builder.compare(IntPredicate::EQ, bits, identity),
                ret.block(),
                apply,
            );
            builder.move_to_end(apply);
            let (pointer, flush) = (address.get(&builder), builder.copy(model));
            flush.set_operand(0, pointer);
            flush.set_operand(1, value);
            builder.jump(ret.block());
        }
    }
}

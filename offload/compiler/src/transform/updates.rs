//! The arithmetic of atomic updates.
//!
//! An `atomicrmw fmin` or `fmax` has the meaning of Tercet's `fetch_min` or `fetch_max`, and not
//! LLVM's. So none may come to a back end.

use tercet_bundle::{Combine, Number, Operation, with_number};

use crate::Error;
use crate::kernel::names;
use crate::llvm::{
    Builder, FloatPredicate, Function, Inst, IntPredicate, Module, Opcode, Type, TypeKind, Update,
    Value,
};

/// What an update does, where any number of such updates commute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Commuting {
    pub(crate) operation: Operation,
    pub(crate) number: Number,
}

impl Commuting {
    /// What `inst` does, if it is such an update. A subtraction counts as an addition.
    pub(crate) fn of(inst: Inst<'_>) -> Option<Self> {
        use Number::*;
        let update = (inst.opcode() == Opcode::AtomicRmw).then(|| inst.update())??;
        let (operation, numbers) = match update {
            Update::Add | Update::Sub => (Operation::Add, [U32, U64]),
            Update::And => (Operation::And, [U32, U64]),
            Update::Or => (Operation::Or, [U32, U64]),
            Update::Xor => (Operation::Xor, [U32, U64]),
            Update::UnsignedMin => (Operation::Min, [U32, U64]),
            Update::UnsignedMax => (Operation::Max, [U32, U64]),
            Update::SignedMin => (Operation::Min, [I32, I64]),
            Update::SignedMax => (Operation::Max, [I32, I64]),
            Update::FloatAdd => (Operation::Add, [F32, F64]),
            Update::FloatMin => (Operation::Min, [F32, F64]),
            Update::FloatMax => (Operation::Max, [F32, F64]),
            Update::Swap | Update::Nand | Update::FloatSub => return None,
        };
        let number = match inst.ty().kind() {
            TypeKind::Int(32) | TypeKind::Float(32) => numbers[0],
            TypeKind::Int(64) | TypeKind::Float(64) => numbers[1],
            _ => return None,
        };
        Some(Self { operation, number })
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.number, Number::F32 | Number::F64)
    }

    /// The bits of `value`, which is of the update's type or a vector of that.
    pub(crate) fn bits<'c>(self, builder: &Builder<'c>, value: Value<'c>) -> Value<'c> {
        let int = builder.int(with_number!(self.number, T => 8 * size_of::<T>() as u32));
        let ty = match value.ty().kind() {
            TypeKind::Vector(_, lanes) => int.vector(lanes),
            _ => int,
        };
        builder.cast(Opcode::BitCast, value, ty)
    }

    /// The value that the operation ignores, in each lane of `ty`.
    pub(crate) fn identity<'c>(self, builder: &Builder<'c>, ty: Type<'c>) -> Value<'c> {
        let word = with_number!(self.number, T => T::identity(self.operation).to_word());
        let int = self.bits(builder, ty.scalar().zero()).ty();
        let scalar = builder.cast(Opcode::BitCast, int.const_int(word), ty.scalar());
        match ty.kind() {
            TypeKind::Vector(_, lanes) => builder.splat(scalar, lanes),
            _ => scalar,
        }
    }

    /// Builds [`Combine::combine`], of scalars or of vectors.
    pub(crate) fn combine<'c>(
        self,
        builder: &Builder<'c>,
        old: Value<'c>,
        value: Value<'c>,
    ) -> Value<'c> {
        use IntPredicate::*;
        let is_signed = matches!(self.number, Number::I32 | Number::I64);
        let compare = |signed, unsigned| {
            builder.compare(if is_signed { signed } else { unsigned }, value, old)
        };
        let wins = match self.operation {
            Operation::Add if self.is_float() => return builder.binary(Opcode::FAdd, old, value),
            Operation::Add => return builder.binary(Opcode::Add, old, value),
            Operation::And => return builder.binary(Opcode::And, old, value),
            Operation::Or => return builder.binary(Opcode::Or, old, value),
            Operation::Xor => return builder.binary(Opcode::Xor, old, value),
            _ if self.is_float() => self.float_wins(builder, old, value),
            Operation::Min => compare(SLT, ULT),
            Operation::Max => compare(SGT, UGT),
        };
        builder.select(wins, value, old)
    }

    fn float_wins<'c>(self, builder: &Builder<'c>, old: Value<'c>, value: Value<'c>) -> Value<'c> {
        let (better_or_unordered, sign) = match self.operation {
            Operation::Min => (FloatPredicate::ULT, IntPredicate::SLT),
            _ => (FloatPredicate::UGT, IntPredicate::SGE),
        };
        let (bits, and) = (self.bits(builder, value), |a, b| {
            builder.binary(Opcode::And, a, b)
        });
        let is_better = and(
            builder.compare_floats(better_or_unordered, value, old),
            builder.compare_floats(FloatPredicate::ORD, value, value),
        );
        let breaks_tie = and(
            builder.compare_floats(FloatPredicate::OEQ, value, old),
            builder.compare(sign, bits, bits.ty().zero()),
        );
        builder.binary(Opcode::Or, is_better, breaks_tie)
    }

    /// Combines the lanes of `vector`, whose number is a power of two.
    pub(crate) fn fold<'c>(self, builder: &Builder<'c>, mut vector: Value<'c>) -> Value<'c> {
        while let TypeKind::Vector(_, lanes @ 2..) = vector.ty().kind() {
            let half = |range| builder.shuffle(vector, vector.ty().poison(), range);
            vector = self.combine(builder, half(0..lanes / 2), half(lanes / 2..lanes));
        }
        builder.extract_lane(vector, 0)
    }
}

/// Turns `inst` into a load and a store, if it is a commuting update.
pub(crate) fn unlock(inst: Inst<'_>) {
    let Some(update) = Commuting::of(inst) else {
        return;
    };
    let (builder, pointer, value) = (Builder::before(inst), inst.operand(0), inst.operand(1));
    let old = builder.load(inst.ty(), pointer, inst.alignment());
    let new = match inst.update() {
        Some(Update::Sub) => builder.binary(Opcode::Sub, old, value),
        _ => update.combine(&builder, old, value),
    };
    builder.store(new, pointer, inst.alignment());
    inst.replace_with(old);
}

/// Answers [`names::HAS_FLOAT_UPDATES`], and removes the code for the other answer.
pub(crate) fn answer_float_updates(module: &Module<'_>, answer: bool) -> Result<(), Error> {
    let question = module.function(names::HAS_FLOAT_UPDATES);
    let mut callers = Vec::<Function<'_>>::new();
    for call in question.map(Function::calls).unwrap_or_default() {
        if !callers.contains(&call.function()) {
            callers.push(call.function());
        }
        call.replace_with(call.ty().const_int(answer.into()));
    }
    question.into_iter().for_each(Function::erase);
    for caller in callers {
        module.run_passes_on(Some(caller), "sccp,simplifycfg,adce", None)?;
    }
    Ok(())
}

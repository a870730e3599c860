//! The probe: a function that computes a span's length, and what is constant in it, from its first
//! id.

use std::collections::HashMap;

use crate::Error;
use crate::kernel::unit::make_inline;
use crate::llvm::{Builder, Function, Inst, IntPredicate, Linkage, Module, Opcode, Type, Value};

/// The integer intrinsics that are defined for all arguments, once their flag is cleared.
#[rustfmt::skip]
const TOTAL_INTRINSICS: &[&str] = &[
    "abs", "smax", "smin", "umax", "umin", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat",
    "sadd.with.overflow", "smul.with.overflow", "ssub.with.overflow",
    "uadd.with.overflow", "umul.with.overflow", "usub.with.overflow",
];

/// The probe of one item function, while it is built.
pub(super) struct Probe<'m, 'c> {
    module: &'m Module<'c>,
    item: Function<'c>,
    /// It has the item's parameters. Its result's type is known only at the end.
    draft: Function<'c>,
    pub(super) builder: Builder<'c>,
    /// Whether each of the item's values follows from the parameters by integer arithmetic alone.
    is_hoistable: HashMap<Value<'c>, bool>,
    /// The probe's copy of each of the item's values.
    copies: HashMap<Value<'c>, Value<'c>>,
    /// The probe's values that the item uses, each with its placeholder there.
    pub(super) exports: Vec<(Value<'c>, Inst<'c>)>,
}

impl<'m, 'c> Probe<'m, 'c> {
    pub(super) fn new(module: &'m Module<'c>, item: Function<'c>) -> Self {
        let draft = item.declare_copy(module);
        Self {
            module,
            item,
            draft,
            builder: Builder::at_end(draft.append_block()),
            is_hoistable: item.params().into_iter().map(|p| (p, true)).collect(),
            copies: item.params().into_iter().zip(draft.params()).collect(),
            exports: Vec::new(),
        }
    }

    /// Whether the probe can compute `value`.
    pub(super) fn can_hoist(&mut self, value: Value<'c>) -> bool {
        if let Some(&known) = self.is_hoistable.get(&value) {
            return known;
        }
        let result = match value.as_inst() {
            Some(inst) => {
                is_arithmetic(inst) && inputs(inst).into_iter().all(|input| self.can_hoist(input))
            }
            None => value.as_bits().is_some(),
        };
        self.is_hoistable.insert(value, result);
        result
    }

    /// What `value`, which can be hoisted, is for the span's first item.
    pub(super) fn hoist(&mut self, value: Value<'c>) -> Result<Value<'c>, Error> {
        let (None, Some(inst)) = (self.copies.get(&value), value.as_inst()) else {
            return Ok(self.copies.get(&value).copied().unwrap_or(value));
        };
        let operands = inputs(inst).into_iter().map(|input| self.hoist(input));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let copy = evaluate(self.module, &self.builder, inst, &operands)?;
        self.copies.insert(value, copy);
        Ok(copy)
    }

    /// Makes the probe's `value` available in the item.
    pub(super) fn export(&mut self, value: Value<'c>) -> Value<'c> {
        if value.is_constant() {
            return value;
        }
        if let Some((_, known)) = self.exports.iter().find(|(known, _)| *known == value) {
            return **known;
        }
        let stand_in = placeholder(self.item, value.ty());
        self.exports.push((value, stand_in));
        self.is_hoistable.insert(*stand_in, true);
        self.copies.insert(*stand_in, value);
        *stand_in
    }

    /// Returns the function, whose result is a struct of `length` and the exports.
    pub(super) fn finish(self, length: Value<'c>) -> Function<'c> {
        let exports = self.exports.iter().map(|&(value, _)| value);
        let fields = Vec::from_iter([length].into_iter().chain(exports));
        let types = |values: &[Value<'c>]| Vec::from_iter(values.iter().map(|value| value.ty()));
        let ty = self.module.structure(&types(&fields));
        let insert = |all, (field, index)| self.builder.insert_field(all, field, index);
        let result = fields.into_iter().zip(0..).fold(ty.poison(), insert);
        self.builder.ret(Some(result));
        let signature = ty.function(&types(&self.draft.params()));
        let probe = self.module.add_function("tercet.probe", signature);
        probe.set_linkage(Linkage::Internal);
        make_inline(probe);
        probe.take_body(
            self.draft,
            &Vec::from_iter(probe.params().into_iter().map(Some)),
        );
        self.draft.erase();
        probe
    }
}

/// A uniform value that stands for a parameter which `function` does not have yet.
pub(super) fn placeholder<'c>(function: Function<'c>, ty: Type<'c>) -> Inst<'c> {
    let value = Builder::at_entry(function).freeze(ty.poison());
    value.as_inst().expect("the builder folds no `freeze`")
}

/// The operands of `inst`, without a callee.
pub(super) fn inputs(inst: Inst<'_>) -> Vec<Value<'_>> {
    if inst.is_call() {
        inst.arguments()
    } else {
        inst.operands()
    }
}

/// Whether `inst` is integer arithmetic that [`evaluate`] can build.
fn is_arithmetic(inst: Inst<'_>) -> bool {
    use Opcode::*;
    let has_integers = || {
        let mut types = inputs(inst).into_iter().map(Value::ty);
        types.all(|ty| ty.int_bits().is_some_and(|bits| bits <= 64))
    };
    match inst.opcode() {
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor
        | Trunc | ZExt | SExt | ICmp | Select | Freeze => has_integers(),
        Call => TOTAL_INTRINSICS.contains(&&*inst.intrinsic()) && has_integers(),
        ExtractValue => inst.operand(0).opcode() == Call,
        _ => false,
    }
}

/// Builds `inst` on other operands, such that it neither traps nor gives poison, whatever they are.
pub(super) fn evaluate<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    inst: Inst<'c>,
    operands: &[Value<'c>],
) -> Result<Value<'c>, Error> {
    use Opcode::*;
    let (opcode, ty) = (inst.opcode(), inst.ty());
    let equals = |value, constant| builder.compare(IntPredicate::EQ, value, ty.const_int(constant));
    let or_one = |is_bad, divisor| builder.select(is_bad, ty.const_int(1), divisor);
    Ok(match (opcode, operands) {
        (Call, &[a, _]) if inst.intrinsic() == "abs" => {
            let abs = module.intrinsic("abs", &[ty])?;
            *builder.call(abs, &[a, builder.int(1).zero()])
        }
        (Call, &[a, _]) => *builder.call(module.intrinsic(&inst.intrinsic(), &[a.ty()])?, operands),
        (ICmp, &[a, b]) => builder.compare(inst.int_predicate(), a, b),
        (Select, &[condition, a, b]) => builder.select(condition, a, b),
        (Freeze, &[a]) => a,
        (ExtractValue, &[a]) => builder.extract_field(a, inst.indices()[0]),
        (UDiv | URem, &[a, b]) => builder.binary(opcode, a, or_one(equals(b, 0), b)),
        (SDiv | SRem, &[a, b]) => {
            let negates = equals(b, u64::MAX);
            let a = builder.select(negates, builder.binary(Sub, ty.zero(), a), a);
            builder.binary(
                opcode,
                a,
                or_one(builder.binary(Or, negates, equals(b, 0)), b),
            )
        }
        (Shl | LShr | AShr, &[a, b]) => {
            let most = ty.const_int((ty.int_bits().unwrap_or(1) - 1).into());
            let fits = builder.compare(IntPredicate::ULE, b, most);
            builder.binary(opcode, a, builder.select(fits, b, most))
        }
        // Its stride is that of a sum, but its bits may be disjoint only in the items that reach it.
        (Or, &[a, b]) if inst.is_disjoint_or() => builder.binary(Add, a, b),
        (_, &[a]) => builder.cast(opcode, a, ty),
        (_, &[a, b]) => builder.binary(opcode, a, b),
        _ => return Err(Error::internal(format!("{inst:?} is not arithmetic"))),
    })
}

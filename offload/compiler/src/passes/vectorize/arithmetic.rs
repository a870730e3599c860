//! The wide forms of instructions.

use super::control::Widener;
use super::plan::{Form, Plan};
use super::speculate::{is_checked, items_alike};
use crate::Error;
use crate::llvm::{Builder, Comparison, Inst, IntPredicate, Opcode, Type, Value};

/// Element-wise intrinsics that are overloaded on their first operand's type.
#[rustfmt::skip]
const OVERLOADED_ON_OPERAND: &[&str] = &[
    "abs", "bitreverse", "bswap", "ctlz", "ctpop", "cttz", "fshl", "fshr", "smax", "smin", "umax", "umin",
    "sadd.sat", "sshl.sat", "ssub.sat", "uadd.sat", "ushl.sat", "usub.sat",
    "sadd.with.overflow", "smul.with.overflow", "ssub.with.overflow",
    "uadd.with.overflow", "umul.with.overflow", "usub.with.overflow",
    "canonicalize", "ceil", "copysign", "fabs", "floor", "fma", "fmuladd", "is.fpclass", "maximum", "maxnum",
    "minimum", "minnum", "rint", "roundeven", "sqrt", "trunc",
];
/// Element-wise intrinsics that are overloaded on their result's type too.
const OVERLOADED_ON_BOTH: &[&str] = &["fptosi.sat", "fptoui.sat", "scmp", "ucmp"];

pub(super) fn has_vector_form(intrinsic: &str) -> bool {
    OVERLOADED_ON_OPERAND.contains(&intrinsic) || OVERLOADED_ON_BOTH.contains(&intrinsic)
}

impl<'c> Widener<'_, 'c> {
    /// Builds the wide form of `inst`, which is neither a phi nor a terminator.
    pub(super) fn instruction(&self, inst: Inst<'c>, form: Form) -> Result<Value<'c>, Error> {
        let operands = inst.operands();
        let is_uniform = |operand: &Value<'c>| self.plan.shapes.is_uniform(*operand);
        let value = match form {
            _ if inst.opcode() == Opcode::Alloca => self.slot(inst),
            _ if self.plan.interleaved.contains_key(&*inst) => self.interleaved_address(inst)?,
            Form::Consecutive | Form::Scattered | Form::StoreLastLane => self.access(inst, form)?,
            Form::Grouped => self.grouped_access(inst)?,
            Form::LeastOfLanes => self.least_of_lanes(inst.operand(0))?,
            Form::Combined => self.combine(inst)?,
            Form::Replicated => self.replicate(inst)?,
            Form::Call => self.call_wide(inst)?,
            Form::Vector if inst.is_call() => self.call(inst)?,
            Form::Vector if inst.opcode() == Opcode::ICmp => self.compare(inst)?,
            Form::Vector => self
                .index_to_float(inst)
                .unwrap_or_else(|| self.vector(inst)),
            _ if operands.iter().all(is_uniform) => {
                self.copy(inst, |operand| self.first_lane(operand))
            }
            _ => self.rebuild(
                inst,
                inst.ty(),
                Vec::from_iter(operands.into_iter().map(|operand| self.first_lane(operand))),
            ),
        };
        if let (Form::Vector, Some(new), Some(flags)) = (form, value.as_inst(), inst.fast_math()) {
            new.add_fast_math(flags);
        }
        Ok(value)
    }

    /// Copies `inst`, with each operand mapped by `operand`.
    fn copy(&self, inst: Inst<'c>, operand: impl Fn(Value<'c>) -> Value<'c>) -> Value<'c> {
        let operands = Vec::from_iter(inst.operands().into_iter().map(operand));
        let copy = self.builder.copy(inst);
        copy.forget_frame();
        operands
            .into_iter()
            .enumerate()
            .for_each(|(index, value)| copy.set_operand(index, value));
        *copy
    }

    /// Runs a scalar copy of `inst` for each active lane, and returns the vector of their results.
    pub(super) fn replicate(&self, inst: Inst<'c>) -> Result<Value<'c>, Error> {
        let ty = if inst.is_used() {
            inst.ty()
        } else {
            self.builder.int(1)
        };
        if matches!(ty.int_bits(), Some(8 | 16 | 32 | 64)) {
            // An insertion at a variable lane would store and reload the vector for each lane, and
            // wait for the store each time.
            let (builder, vector, active) = (&self.builder, ty.vector(self.lanes), self.active());
            let results = Builder::at_entry(self.wide).alloca(vector, 8);
            builder.store(vector.zero(), results, 8);
            self.for_each_lane(active, active, |lane, unchanged| {
                let result = self.copy(inst, |operand| self.one_lane(operand, lane));
                builder.store(result, builder.index(ty, results, lane), 1);
                unchanged
            })?;
            return Ok(builder.load(vector, results, 8));
        }
        self.for_each_lane(
            self.active(),
            ty.vector(self.lanes).zero(),
            |lane, results| {
                let result = self.copy(inst, |operand| self.one_lane(operand, lane));
                if inst.is_used() {
                    self.builder.insert_at(results, result, lane)
                } else {
                    results
                }
            },
        )
    }

    /// Builds the vector form of `inst`. Inactive lanes divide by 1, so that they cannot trap. A uniform
    /// divisor, which an active lane uses too, stays uniform, and only must not meet the least integer.
    fn vector(&self, inst: Inst<'c>) -> Value<'c> {
        use Opcode::*;
        let opcode = inst.opcode();
        let operand = |(index, value): (usize, Value<'c>)| {
            let may_be_scalar = opcode == Gep || opcode == Select && index == 0;
            if may_be_scalar && self.plan.shapes.is_uniform(value) {
                return self.first_lane(value);
            }
            let harmless = match (opcode, index) {
                (UDiv | SDiv | URem | SRem, _) if inst.operand(1).as_i64() > Some(0) => None,
                (SDiv | SRem, 0) if self.plan.has_reciprocal(inst) => Some(0),
                (UDiv | SDiv | URem | SRem, 1) if !self.plan.has_reciprocal(inst) => Some(1),
                _ => None,
            };
            let all = self.all_lanes(value);
            match self.mask.zip(harmless) {
                Some((mask, harmless)) => {
                    self.builder
                        .select(mask, all, self.all_lanes(value.ty().const_int(harmless)))
                }
                None => all,
            }
        };
        self.rebuild(
            inst,
            inst.ty().vector(self.lanes),
            inst.operands()
                .into_iter()
                .enumerate()
                .map(operand)
                .collect(),
        )
    }

    /// Builds an integer comparison. One of an index with a uniform bound mostly has one result in all
    /// lanes, which a scalar test finds sooner than many registers of 64-bit lanes do.
    fn compare(&self, inst: Inst<'c>) -> Result<Value<'c>, Error> {
        let (plan, builder) = (self.plan, &self.builder);
        let swaps = plan.shapes.is_uniform(inst.operand(0));
        let [x, bound] = [swaps, !swaps].map(|is_second| inst.operand(is_second.into()));
        let stride = plan
            .shapes
            .stride(x)
            .filter(|stride| (1..=4).contains(&stride.unsigned_abs()));
        let pays = x.ty().int_bits() == Some(64)
            && 64 * self.lanes > 2 * plan.info.vector_bits
            && plan.shapes.is_uniform(bound)
            && !is_checked(&plan.order, *inst);
        let Some(stride) = stride.filter(|_| pays) else {
            return Ok(self.vector(inst));
        };
        let test = inst.int_predicate();
        let test = if swaps { test.swapped() } else { test };
        let [first, bound] = [x, bound].map(|value| builder.freeze(self.first_lane(value)));
        let alike = items_alike(plan.module, builder, test, (first, stride), bound)?;
        Ok(self.either(
            builder.compare(
                IntPredicate::UGE,
                alike,
                alike.ty().const_int(self.lanes.into()),
            ),
            || builder.splat(builder.compare(test, first, bound), self.lanes),
            || self.vector(inst),
        ))
    }

    /// Builds `inst` with other operands, and without the flags that hold only for active lanes.
    fn rebuild(&self, inst: Inst<'c>, ty: Type<'c>, operands: Vec<Value<'c>>) -> Value<'c> {
        let (builder, opcode) = (
            &self.builder,
            if inst.is_disjoint_or() {
                Opcode::Add
            } else {
                inst.opcode()
            },
        );
        match (opcode, &operands[..], inst.gep_source_type()) {
            (_, _, Some(element)) => builder.gep(element, operands[0], &operands[1..]),
            (Opcode::ICmp, &[a, b], _) => builder.compare(inst.int_predicate(), a, b),
            (Opcode::FCmp, &[a, b], _) => builder.compare_floats(inst.float_predicate(), a, b),
            (Opcode::Select, &[condition, a, b], _) => builder.select(condition, a, b),
            (Opcode::FNeg, &[a], _) => builder.negate_float(a),
            (Opcode::Freeze, &[a], _) => builder.freeze(a),
            (Opcode::ExtractValue, &[a], _) => builder.extract_field(a, inst.indices()[0]),
            (_, &[a], _) => builder.cast(opcode, a, ty),
            _ => builder.binary(opcode, operands[0], operands[1]),
        }
    }

    /// Calls the vector form of an intrinsic.
    fn call(&self, call: Inst<'c>) -> Result<Value<'c>, Error> {
        let (name, operand) = (call.intrinsic(), call.operand(0).ty().vector(self.lanes));
        let callee = match &*name {
            "fptosi.sat" | "fptoui.sat"
                if call.ty().int_bits() <= Some(64)
                    && self.plan.module.size_of(operand.scalar()) >= 4 =>
            {
                return Ok(self.saturate(call.operand(0), call.ty(), name == "fptosi.sat"));
            }
            _ if OVERLOADED_ON_BOTH.contains(&&*name) => self
                .plan
                .module
                .intrinsic(&name, &[call.ty().vector(self.lanes), operand])?,
            _ => self.plan.module.intrinsic(&name, &[operand])?,
        };
        // A flag, such as `abs`'s, stays a scalar constant.
        let pairs = call.arguments().into_iter().zip(callee.params());
        let arguments = pairs.map(|(argument, param)| {
            if param.ty() == argument.ty() {
                argument
            } else {
                self.all_lanes(argument)
            }
        });
        Ok(*self.builder.call(callee, &Vec::from_iter(arguments)))
    }
}

impl<'c> Plan<'_, 'c> {
    /// Whether `inst` is a division that `MultiplyByReciprocals` will turn into vector arithmetic.
    pub(super) fn has_reciprocal(&self, inst: Inst<'c>) -> bool {
        use Opcode::*;
        matches!(inst.opcode(), UDiv | SDiv | URem | SRem)
            && inst.ty().int_bits() <= Some(64)
            && self.shapes.is_uniform(inst.operand(1))
            && !inst.operand(1).is_constant()
    }
}

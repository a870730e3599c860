//! The signatures of wide functions, their calls and their returns.
//!
//! | function | parameters | result |
//! |---|---|---|
//! | an item | the first lane's id, the rest, and the number of items | a [`Status`] |
//! | a callee | each in its wide form, and if it is masked the mask | a vector for each field |

use super::control::{Widener, widen};
use super::plan::Plan;
use crate::Error;
use crate::kernel::names;
use crate::kernel::unit::make_inline;
use crate::llvm::{
    Builder, Function, Inst, IntPredicate, Linkage, Position, Type, TypeKind, Value,
};
use crate::transform::retype::result_fields;
use crate::transform::row::configure;
use crate::transform::variable::Variable;

/// What the wide form of an item returns.
#[derive(Clone, Copy)]
pub(super) enum Status {
    Done = 0,
    /// An item would panic, and none has had any effect.
    BailedOut = 1,
    Panicked = 2,
    /// This code plus `n` says that only the first `n` items are in the span, and that none has had any
    /// effect.
    Shortened = 3,
}

/// Adds the wide form of the plan's function, with no blocks.
pub(super) fn declare<'c>(plan: &Plan<'_, 'c>) -> Function<'c> {
    let (module, lanes) = (plan.module, plan.request.lanes);
    let params = plan.source.params().into_iter();
    let mut types = Vec::from_iter(params.map(|param| plan.wide_type(param)));
    let Some(callee) = plan.callee else {
        types.push(module.int(64));
        let wide = module.add_function("tercet.wide", module.int(8).function(&types));
        wide.set_linkage(Linkage::Internal);
        make_inline(wide);
        return wide;
    };
    types.extend(plan.request.is_masked.then(|| module.int(1).vector(lanes)));
    let result = match callee.return_type().kind() {
        TypeKind::Void => module.void(),
        TypeKind::Struct(_) => module.structure(&wide_fields(callee, lanes)),
        _ => callee.return_type().vector(lanes),
    };
    let wide = module.add_function(
        &format!("{}_x{lanes}", callee.name()),
        result.function(&types),
    );
    wide.set_linkage(Linkage::Internal);
    wide.add_attribute(Position::Function, "noinline");
    wide.set_option("no-builtins", "");
    configure(plan.unit, wide);
    wide
}

fn wide_fields(callee: Function<'_>, lanes: u32) -> Vec<Type<'_>> {
    let fields = result_fields(callee.return_type()).into_iter();
    fields.map(|field| field.vector(lanes)).collect()
}

/// Creates the variables of `wide` that collect the lanes' results, without the panic flag.
pub(super) fn result_variables<'c>(plan: &Plan<'_, 'c>, wide: Function<'c>) -> Vec<Variable<'c>> {
    let Some(callee) = plan.callee else {
        return Vec::new();
    };
    let mut fields = wide_fields(callee, plan.request.lanes);
    fields.pop_if(|_| callee.has_option(names::RETURNS_PANIC_FLAG));
    fields
        .into_iter()
        .map(|ty| Variable::new(wide, ty))
        .collect()
}

impl<'c> Widener<'_, 'c> {
    /// The lanes that have an item when the function starts.
    pub(super) fn initial_mask(&self) -> Value<'c> {
        let (builder, half) = (&self.builder, self.plan.module.int(32));
        let last = self
            .wide
            .params()
            .pop()
            .filter(|_| self.plan.request.is_masked);
        match (last, self.plan.callee) {
            (None, _) => self.active(),
            (Some(mask), Some(_)) => mask,
            (Some(count), None) => {
                let count = builder.splat(builder.resize(count, half), self.lanes);
                let lanes = half.const_vector(0..self.lanes.into());
                builder.compare(IntPredicate::ULT, lanes, count)
            }
        }
    }

    /// Calls the wide form of the callee of `call` for the active lanes.
    pub(super) fn call_wide(&self, call: Inst<'c>) -> Result<Value<'c>, Error> {
        let plan = &self.plan.calls[&call];
        let wide = match plan.wide.get() {
            Some(wide) => wide,
            None => widen(plan)?,
        };
        plan.wide.set(Some(wide));
        let pairs = call.arguments().into_iter().zip(&plan.params);
        let mut arguments = Vec::from_iter(pairs.map(|(argument, shape)| match shape.affine() {
            Some(_) => self.first_lane(argument),
            None => self.all_lanes(argument),
        }));
        arguments.extend(plan.request.is_masked.then(|| self.active()));
        Ok(*self.builder.call(wide, &arguments))
    }

    /// Stores the active lanes' results, which are the arguments of `marker`.
    pub(super) fn store_results(&self, marker: Inst<'c>) {
        for (variable, field) in self.results.iter().zip(marker.arguments()) {
            let (builder, new) = (&self.builder, self.all_lanes(field));
            let merged = (self.mask).map(|mask| builder.select(mask, new, variable.get(builder)));
            variable.set(builder, merged.unwrap_or(new));
        }
    }

    /// The constant that stands for `status`.
    pub(super) fn code(&self, status: Status) -> Value<'c> {
        self.plan.module.int(8).const_int(status as u64)
    }

    /// Builds a return. An item returns `status`; a callee returns its results, and a panic flag
    /// that is set in each lane that is not `alive`.
    pub(super) fn ret(&self, builder: &Builder<'c>, status: Value<'c>, alive: Value<'c>) {
        let Some(callee) = self.plan.callee else {
            return builder.ret(Some(status));
        };
        let mut fields = Vec::from_iter(self.results.iter().map(|result| result.get(builder)));
        if callee.has_option(names::RETURNS_PANIC_FLAG) {
            fields.push(builder.compare(IntPredicate::EQ, alive, alive.ty().zero()));
        }
        let ty = self.wide.return_type();
        let insert = |aggregate, (field, index)| builder.insert_field(aggregate, field, index);
        builder.ret(match ty.kind() {
            TypeKind::Struct(_) => Some(fields.into_iter().zip(0..).fold(ty.poison(), insert)),
            _ => fields.pop(),
        });
    }
}

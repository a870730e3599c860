//! Reading the lanes of a value, and operations on masks.

use super::control::Widener;
use crate::Error;
use crate::llvm::{IntPredicate, Opcode, Type, Value};
use crate::transform::retype::result_fields;

impl<'c> Widener<'_, 'c> {
    fn wide_form(&self, value: Value<'c>) -> Value<'c> {
        let live_out = || {
            self.live_out
                .get(&value)
                .map(|variable| variable.get(&self.builder))
        };
        self.values
            .get(&value)
            .copied()
            .or_else(live_out)
            .unwrap_or(value)
    }

    /// The first lane of a uniform or strided value. It is not poison even if that lane is
    /// inactive.
    pub(super) fn first_lane(&self, value: Value<'c>) -> Value<'c> {
        self.wide_form(value)
    }

    /// All lanes of `value`, as a vector.
    pub(super) fn all_lanes(&self, value: Value<'c>) -> Value<'c> {
        let (builder, wide) = (&self.builder, self.wide_form(value));
        let steps = |ty: Type<'c>, stride: i64| {
            ty.const_vector((0..self.lanes).map(|lane| stride.wrapping_mul(lane.into()) as u64))
        };
        match self.plan.shapes.stride(value) {
            None => wide,
            Some(0) => builder.splat(wide, self.lanes),
            Some(stride) if wide.ty().is_pointer() => {
                builder.index(builder.int(8), wide, steps(builder.int(64), stride))
            }
            Some(stride) => builder.binary(
                Opcode::Add,
                builder.splat(wide, self.lanes),
                steps(wide.ty(), stride),
            ),
        }
    }

    /// One lane of `value`, whose index `lane` is an `i64`.
    pub(super) fn one_lane(&self, value: Value<'c>, lane: Value<'c>) -> Value<'c> {
        let (builder, wide) = (&self.builder, self.wide_form(value));
        let step = |stride| builder.binary(Opcode::Mul, lane, lane.ty().const_int(stride as u64));
        match self.plan.shapes.stride(value) {
            None if wide.ty().is_vector() => builder.extract_at(wide, lane),
            None => {
                // This is the struct of vectors that a call returns.
                let field = |index| builder.extract_at(builder.extract_field(wide, index), lane);
                (0..result_fields(value.ty()).len() as u32)
                    .fold(value.ty().poison(), |aggregate, index| {
                        builder.insert_field(aggregate, field(index), index)
                    })
            }
            Some(0) => wide,
            Some(stride) if wide.ty().is_pointer() => {
                builder.index(builder.int(8), wide, step(stride))
            }
            Some(stride) => {
                builder.binary(Opcode::Add, wide, builder.resize(step(stride), wide.ty()))
            }
        }
    }

    /// The mask of the active lanes.
    pub(super) fn active(&self) -> Value<'c> {
        self.mask.unwrap_or_else(|| {
            self.builder
                .splat(self.builder.int(1).const_int(1), self.lanes)
        })
    }

    pub(super) fn not(&self, bits: Value<'c>) -> Value<'c> {
        let one = self.builder.int(1).const_int(1);
        self.builder.binary(
            Opcode::Xor,
            bits,
            if bits.ty().is_vector() {
                self.builder.splat(one, self.lanes)
            } else {
                one
            },
        )
    }

    /// The logical AND of `first` and `second`, where `second` may be poison if `first` is false.
    pub(super) fn both(&self, first: Value<'c>, second: Value<'c>) -> Value<'c> {
        self.builder.select(first, second, second.ty().zero())
    }

    /// A mask as an integer with a bit for each lane.
    pub(super) fn bits(&self, mask: Value<'c>) -> Value<'c> {
        self.builder
            .cast(Opcode::BitCast, mask, self.builder.int(self.lanes))
    }

    pub(super) fn any(&self, mask: Value<'c>) -> Value<'c> {
        let bits = self.bits(mask);
        self.builder
            .compare(IntPredicate::NE, bits, bits.ty().zero())
    }

    /// Counts the zeros of a mask's `bits` with `intrinsic`. `cttz` gives the first set lane, and
    /// `ctlz` the distance of the last set lane from the end.
    pub(super) fn count_zeros(&self, intrinsic: &str, bits: Value<'c>) -> Result<Value<'c>, Error> {
        let (builder, function) = (
            &self.builder,
            self.plan.module.intrinsic(intrinsic, &[bits.ty()])?,
        );
        Ok(builder.resize(
            *builder.call(function, &[bits, builder.int(1).const_int(1)]),
            builder.int(64),
        ))
    }

    /// `condition`, with a hint that it is nearly always true.
    pub(super) fn likely(&self, condition: Value<'c>) -> Value<'c> {
        let bit = condition.ty();
        let expect = self
            .plan
            .module
            .declare("llvm.expect.i1", bit.function(&[bit, bit]));
        *self.builder.call(expect, &[condition, bit.const_int(1)])
    }

    /// Builds `usual` if the scalar `condition` holds, and otherwise `rare`.
    pub(super) fn either(
        &self,
        condition: Value<'c>,
        usual: impl FnOnce() -> Value<'c>,
        rare: impl FnOnce() -> Value<'c>,
    ) -> Value<'c> {
        let builder = &self.builder;
        let [yes, no, after] = [(); 3].map(|()| self.wide.append_block());
        builder.branch(self.likely(condition), yes, no);
        builder.move_to_end(yes);
        let usual = (usual(), builder.jump(after).block());
        builder.move_to_end(no);
        let rare = (rare(), builder.jump(after).block());
        builder.move_to_end(after);
        let phi = builder.phi(usual.0.ty());
        [usual, rare]
            .into_iter()
            .for_each(|(value, from)| phi.add_incoming(value, from));
        *phi
    }

    /// Builds a loop over the set lanes of `mask`, which must not be empty. `each` gets the lane
    /// and its own result for the previous lane, or at first `state`.
    pub(super) fn for_each_lane(
        &self,
        mask: Value<'c>,
        state: Value<'c>,
        each: impl FnOnce(Value<'c>, Value<'c>) -> Value<'c>,
    ) -> Result<Value<'c>, Error> {
        let (builder, bits, before) = (&self.builder, self.bits(mask), self.builder.block());
        let [header, after] = [(); 2].map(|()| self.wide.append_block());
        builder.jump(header);
        builder.move_to_end(header);
        let [remaining, carried] = [bits, state].map(|first| {
            let phi = builder.phi(first.ty());
            phi.add_incoming(first, before);
            phi
        });
        let state = each(self.count_zeros("cttz", *remaining)?, *carried);
        let rest = builder.binary(
            Opcode::And,
            *remaining,
            builder.binary(Opcode::Sub, *remaining, bits.ty().const_int(1)),
        );
        remaining.add_incoming(rest, builder.block());
        carried.add_incoming(state, builder.block());
        builder.branch(
            builder.compare(IntPredicate::NE, rest, rest.ty().zero()),
            header,
            after,
        );
        builder.move_to_end(after);
        Ok(state)
    }
}

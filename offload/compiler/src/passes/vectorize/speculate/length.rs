//! Computes for how many consecutive items a constraint holds.

use std::collections::HashMap;

use super::pieces::{Constraint, Linear, fixed_bits};
use crate::Error;
use crate::llvm::{Builder, Comparison, IntPredicate, Module, Opcode, Value};

/// Builds lengths, which are `i64`s. The *room* of a linear value is how far it may move from its
/// first value, in the direction of its stride.
pub(super) struct Lengths<'a, 'c> {
    pub(super) module: &'a Module<'c>,
    pub(super) builder: &'a Builder<'c>,
    /// What each value that is not a constant is for the first item.
    pub(super) firsts: HashMap<Value<'c>, Value<'c>>,
}

impl<'c> Lengths<'_, 'c> {
    /// A number of items, from the first on, that all satisfy all of `constraints`.
    pub(super) fn of_all(&self, constraints: &[Constraint<'c>]) -> Result<Value<'c>, Error> {
        let mut length = self.unlimited();
        for &constraint in constraints {
            length = self.call("umin", length, self.of(constraint)?)?;
        }
        Ok(length)
    }

    pub(super) fn unlimited(&self) -> Value<'c> {
        self.builder.int(64).const_int(u64::MAX)
    }

    pub(super) fn call(&self, name: &str, a: Value<'c>, b: Value<'c>) -> Result<Value<'c>, Error> {
        Ok(*self
            .builder
            .call(self.module.intrinsic(name, &[a.ty()])?, &[a, b]))
    }

    fn first(&self, value: Value<'c>) -> Value<'c> {
        self.firsts.get(&value).copied().unwrap_or(value)
    }

    fn of(&self, constraint: Constraint<'c>) -> Result<Value<'c>, Error> {
        use Opcode::*;
        let builder = self.builder;
        let none = builder.int(64).zero();
        match constraint {
            Constraint::Is(condition, wanted) => {
                let [yes, no] = if wanted {
                    [self.unlimited(), none]
                } else {
                    [none, self.unlimited()]
                };
                Ok(builder.select(self.first(condition), yes, no))
            }
            Constraint::Keeps(test, x, bound) => self.items(x, self.room_of_test(test, x, bound)?),
            Constraint::Holds(test, x, bound) => {
                let holds = builder.compare(test, self.first(x.value), self.first(bound));
                Ok(builder.select(holds, self.of(Constraint::Keeps(test, x, bound))?, none))
            }
            Constraint::NoWrap(x, is_signed) => self.items(x, self.room_in_type(x, is_signed)),
            Constraint::WithinMask(x, mask) => {
                let ty = mask.ty();
                let mask = builder.binary(Or, self.first(mask), ty.const_int(fixed_bits(x.stride)));
                let carried = builder.binary(Add, mask, ty.const_int(1));
                let low_ones = builder.binary(And, mask, self.not(carried));
                self.items(
                    x,
                    builder.binary(And, self.room_in_type(x, false), low_ones),
                )
            }
            Constraint::Quotient(x, divisor, is_signed) => {
                let (first, divisor) = (self.first(x.value), self.first(divisor));
                let (zero, one) = (first.ty().zero(), first.ty().const_int(1));
                let test = if is_signed {
                    IntPredicate::SGT
                } else {
                    IntPredicate::NE
                };
                let is_positive = builder.compare(test, divisor, zero);
                let divisor = builder.select(is_positive, divisor, one);
                let last = builder.binary(Sub, divisor, one);
                // The distance from the lowest value that has this quotient and this sign.
                let mut offset =
                    builder.binary(if is_signed { SRem } else { URem }, first, divisor);
                if is_signed {
                    let is_negative = builder.compare(IntPredicate::SLT, first, zero);
                    offset = builder.binary(Add, offset, builder.select(is_negative, last, zero));
                }
                let room = if x.stride > 0 {
                    builder.binary(Sub, last, offset)
                } else {
                    offset
                };
                let room = self.call("umin", room, self.room_in_type(x, is_signed))?;
                Ok(builder.select(is_positive, self.items(x, room)?, none))
            }
        }
    }

    /// The number of items for which `x` stays within `room`.
    fn items(&self, x: Linear<'c>, room: Value<'c>) -> Result<Value<'c>, Error> {
        let (builder, word) = (self.builder, self.builder.int(64));
        let step = word.const_int(x.stride.unsigned_abs());
        let last = builder.binary(Opcode::UDiv, builder.resize(room, word), step);
        self.call("uadd.sat", last, word.const_int(1))
    }

    fn not(&self, value: Value<'c>) -> Value<'c> {
        self.builder
            .binary(Opcode::Xor, value, value.ty().const_int(u64::MAX))
    }

    /// The room until `x` wraps around.
    fn room_in_type(&self, x: Linear<'c>, is_signed: bool) -> Value<'c> {
        let ty = x.value.ty();
        let minimum = u64::from(is_signed) << (ty.int_bits().unwrap_or(1) - 1);
        let end = if x.stride > 0 { !minimum } else { minimum };
        self.builder
            .binary(Opcode::Xor, self.first(x.value), ty.const_int(end))
    }

    /// The room until comparing `x` with `bound` may give another result.
    fn room_of_test(
        &self,
        test: IntPredicate,
        x: Linear<'c>,
        bound: Value<'c>,
    ) -> Result<Value<'c>, Error> {
        use IntPredicate::*;
        let (builder, first, bound) = (self.builder, self.first(x.value), self.first(bound));
        let [from, to] = if x.stride > 0 {
            [first, bound]
        } else {
            [bound, first]
        };
        let (distance, one) = (
            builder.binary(Opcode::Sub, to, from),
            first.ty().const_int(1),
        );
        if matches!(test, EQ | NE) {
            return self.call("usub.sat", distance, one);
        }
        // This form of the test is true while the bound lies ahead.
        let is_less = matches!(test, ULT | ULE | SLT | SLE);
        let ahead = if is_less == (x.stride > 0) {
            test
        } else {
            test.negated()
        };
        let room = match ahead {
            ULT | UGT | SLT | SGT => builder.binary(Opcode::Sub, distance, one),
            _ => distance,
        };
        let past = self.room_in_type(x, test.is_signed());
        Ok(builder.select(builder.compare(ahead, first, bound), room, past))
    }
}

/// A number of items for which comparing `first + item * stride` with `bound` has one result.
pub(crate) fn items_alike<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    test: IntPredicate,
    (first, stride): (Value<'c>, i64),
    bound: Value<'c>,
) -> Result<Value<'c>, Error> {
    let (firsts, x) = (
        HashMap::new(),
        Linear {
            value: first,
            stride,
        },
    );
    Lengths {
        module,
        builder,
        firsts,
    }
    .of(Constraint::Keeps(test, x, bound))
}

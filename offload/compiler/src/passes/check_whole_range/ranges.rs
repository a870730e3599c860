//! The code that tests demands for all items at once.

use std::collections::HashMap;

use super::demands::Demand;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};

/// Every item's value is `first`, plus at most `span`, wrapping. A steady value has no span.
#[derive(Clone, Copy)]
struct Range<'c> {
    first: Value<'c>,
    span: Option<Value<'c>>,
}

pub(super) struct Ranges<'b, 'c> {
    builder: &'b Builder<'c>,
    known: HashMap<Value<'c>, Range<'c>>,
    /// Every span and factor. While all fit 32 bits, no sum or product of two has overflowed.
    narrow: Vec<Value<'c>>,
}

impl<'b, 'c> Ranges<'b, 'c> {
    /// `axes` has each id with its extent. An id that is not there is the same for all items.
    pub(super) fn new(
        builder: &'b Builder<'c>,
        axes: impl Iterator<Item = (Value<'c>, Value<'c>)>,
    ) -> Self {
        let mut ranges = Self {
            builder,
            known: HashMap::new(),
            narrow: Vec::new(),
        };
        for (id, extent) in axes {
            let last = builder.binary(Opcode::Sub, extent, extent.ty().const_int(1));
            ranges.note(id, id.ty().zero(), Some(last));
        }
        ranges
    }

    /// An `i1` that is true only if every item meets all of `demands`.
    pub(super) fn meet(mut self, demands: &[Demand<'c>]) -> Value<'c> {
        let (builder, word) = (self.builder, self.builder.int(64));
        let tests = Vec::from_iter(demands.iter().flat_map(|it| self.tests(it)));
        let narrow = self.narrow.into_iter();
        let bits = narrow.fold(word.zero(), |all, it| builder.binary(Opcode::Or, all, it));
        let fits = builder.compare(IntPredicate::ULE, bits, word.const_int(u32::MAX.into()));
        tests
            .into_iter()
            .fold(fits, |all, it| builder.binary(Opcode::And, all, it))
    }

    /// That the first value meets the demand, and that the span ends before one that does not.
    fn tests(&mut self, demand: &Demand<'c>) -> Vec<Value<'c>> {
        use IntPredicate::*;
        let (builder, Range { first, span }) = (self.builder, self.range(demand.index));
        let bound = self.range(demand.bound).first;
        let has_room = span.map(|span| {
            let (test, end) = match demand.test {
                UGT | UGE => (ULE, first.ty().const_int(u64::MAX)),
                ULE => (ULE, bound),
                _ => (ULT, bound),
            };
            builder.compare(test, span, builder.binary(Opcode::Sub, end, first))
        });
        Vec::from_iter(
            [builder.compare(demand.test, first, bound)]
                .into_iter()
                .chain(has_room),
        )
    }

    /// Of a steady or linear value. The new instructions have no flags, and so are never poison.
    fn range(&mut self, value: Value<'c>) -> Range<'c> {
        use Opcode::*;
        let inst = match (self.known.get(&value), value.as_inst()) {
            (Some(&range), _) => return range,
            (None, None) => {
                return Range {
                    first: value,
                    span: None,
                };
            }
            (None, Some(inst)) => inst,
        };
        let (builder, a) = (self.builder, self.range(inst.operand(0)));
        let opcode = if inst.is_disjoint_or() {
            Add
        } else {
            inst.opcode()
        };
        if matches!(opcode, ZExt | SExt | Trunc) {
            return self.note(value, builder.cast(opcode, a.first, value.ty()), None);
        }
        let b = self.range(inst.operand(1));
        let first = builder.binary(opcode, a.first, b.first);
        let span = match (opcode, a.span, b.span) {
            (_, None, None) => None,
            (Mul, Some(span), _) => Some(self.scale(span, b.first)),
            (Mul, _, Some(span)) => Some(self.scale(span, a.first)),
            (Shl, Some(span), _) => {
                Some(self.scale(span, builder.binary(Shl, span.ty().const_int(1), b.first)))
            }
            (_, Some(a), Some(b)) => Some(builder.binary(Add, a, b)),
            (_, a, b) => a.or(b),
        };
        let lowest = b
            .span
            .filter(|_| opcode == Sub)
            .map(|it| builder.binary(Sub, first, it));
        self.note(value, lowest.unwrap_or(first), span)
    }

    fn scale(&mut self, span: Value<'c>, factor: Value<'c>) -> Value<'c> {
        self.narrow.push(factor);
        self.builder.binary(Opcode::Mul, span, factor)
    }

    fn note(&mut self, value: Value<'c>, first: Value<'c>, span: Option<Value<'c>>) -> Range<'c> {
        self.narrow.extend(span);
        *self.known.entry(value).or_insert(Range { first, span })
    }
}

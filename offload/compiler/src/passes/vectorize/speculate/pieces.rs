//! Finds the instructions that are piecewise linear in the item's id, and guesses the usual piece.

use std::collections::HashSet;

use super::probe::inputs;
use crate::analysis::graph::Search;
use crate::analysis::schedule::Order;
use crate::analysis::uniformity::LaneUniformity;
use crate::llvm::{Comparison, Inst, IntPredicate, Opcode, Value};

/// The fewest items between two edges, where a constant fixes that.
const MIN_PERIOD: u64 = 128;
/// The largest stride of an index. A value with a larger one is more likely a hash.
const MAX_STRIDE: u64 = 4096;
/// The largest stride of a dividend whose divisor is not constant.
const MAX_DIVIDEND_STRIDE: u64 = 16;

/// A value, and what each item adds to it.
#[derive(Clone, Copy)]
pub(super) struct Linear<'c> {
    pub(super) value: Value<'c>,
    pub(super) stride: i64,
}

/// What must hold for all items of a span.
#[derive(Clone, Copy)]
pub(super) enum Constraint<'c> {
    /// A uniform condition has this value.
    Is(Value<'c>, bool),
    /// A comparison of a linear value with a uniform one has the same result throughout.
    Keeps(IntPredicate, Linear<'c>, Value<'c>),
    /// Such a comparison is true.
    Holds(IntPredicate, Linear<'c>, Value<'c>),
    /// A linear value does not wrap around, as a signed number if the flag is set.
    NoWrap(Linear<'c>, bool),
    /// Its quotient by a positive, uniform divisor is the same throughout, likewise.
    Quotient(Linear<'c>, Value<'c>, bool),
    /// It changes only in the run of low ones of a uniform mask.
    WithinMask(Linear<'c>, Value<'c>),
}

/// What an instruction is, within a span.
#[derive(Clone, Copy)]
pub(super) enum Outcome<'c> {
    /// This operand.
    Operand(Value<'c>),
    /// Its value for the first item, to which each item adds this.
    Stride(i64),
}

/// The usual piece of an instruction.
pub(super) struct Piece<'c> {
    pub(super) inst: Inst<'c>,
    pub(super) constraints: Vec<Constraint<'c>>,
    pub(super) outcome: Outcome<'c>,
    /// The instruction's inputs that the constraints and the outcome depend on.
    pub(super) inputs: Vec<Linear<'c>>,
}

/// The analyses from which pieces are chosen.
pub(super) struct Finder<'a, 'c> {
    shapes: &'a LaneUniformity<'c>,
    /// The values from which addresses are computed.
    indices: HashSet<Value<'c>>,
    /// The values from which integer comparisons are computed.
    compared: HashSet<Value<'c>>,
}

impl<'a, 'c> Finder<'a, 'c> {
    pub(super) fn new(order: &Order<'c>, shapes: &'a LaneUniformity<'c>) -> Self {
        let all = Vec::from_iter(order.blocks().flat_map(|(_, block)| block.instructions()));
        let sources = |value: Value<'c>| match (value.opcode(), value.as_inst()) {
            (Opcode::Load, _) | (_, None) => Vec::new(),
            (Opcode::Select, _) => value.operands().split_off(1),
            (_, Some(inst)) => inputs(inst),
        };
        let addresses = all.iter().filter_map(|inst| Some(inst.accessed()?.0));
        let compares = all.iter().filter(|inst| inst.opcode() == Opcode::ICmp);
        Self {
            shapes,
            indices: Search::new(addresses, sources).reached(),
            compared: Search::new(compares.map(|inst| **inst), sources).reached(),
        }
    }

    /// The usual piece of `inst`, if that is linear or uniform and `inst` is not.
    pub(super) fn piece(&self, inst: Inst<'c>) -> Option<Piece<'c>> {
        use Opcode::*;
        let matters = matches!(inst.opcode(), UDiv | SDiv | URem | SRem)
            || self.indices.contains(&*inst)
            || self.compared.contains(&*inst);
        if !matters || !inst.is_used() || self.shapes.stride(*inst).is_some() {
            return None;
        }
        let linear = |value| {
            Some(Linear {
                value,
                stride: self.shapes.stride(value)?,
            })
        };
        let mut inputs = inputs(inst)
            .into_iter()
            .map(linear)
            .collect::<Option<Vec<_>>>()?;
        let (constraints, outcome) = match (inst.opcode(), &inputs[..]) {
            (Select, &[condition, yes, no]) if condition.stride == 0 => {
                self.indices.contains(&*inst).then_some(())?;
                let rank = |arm: Linear<'c>| (arm.stride != 0, arm.stride);
                let is_yes = rank(yes) > rank(no);
                inputs.truncate(1);
                let usual = if is_yes { yes } else { no };
                (
                    vec![Constraint::Is(condition.value, is_yes)],
                    Outcome::Operand(usual.value),
                )
            }
            (_, all)
                if !all
                    .iter()
                    .all(|&input| input.stride == 0 || is_index(input)) =>
            {
                return None;
            }
            (ZExt | SExt, &[x]) if inst.ty().int_bits() == Some(64) => (
                vec![Constraint::NoWrap(x, inst.opcode() == SExt)],
                Outcome::Stride(x.stride),
            ),
            (ICmp, &[a, b]) => (of_compare(inst.int_predicate(), a, b)?, Outcome::Stride(0)),
            (Call, &[a, b]) => self.of_intrinsic(inst, a, b)?,
            (And, &[mask, x]) if mask.stride == 0 => self.of_mask(inst, x, mask.value)?,
            (And, &[x, mask]) if mask.stride == 0 => self.of_mask(inst, x, mask.value)?,
            (_, &[x, by]) if by.stride == 0 => of_division(inst.opcode(), x, by.value)?,
            _ => return None,
        };
        Some(Piece {
            inst,
            constraints,
            outcome,
            inputs,
        })
    }

    fn of_mask(&self, inst: Inst<'c>, x: Linear<'c>, mask: Value<'c>) -> Option<Rule<'c>> {
        let is_periodic = match mask.as_u64() {
            Some(mask) => {
                let ones = (mask | fixed_bits(x.stride)).trailing_ones();
                (1_u128 << ones) / u128::from(x.stride.unsigned_abs()) >= MIN_PERIOD.into()
            }
            None => self.indices.contains(&*inst),
        };
        is_periodic.then(|| {
            (
                vec![Constraint::WithinMask(x, mask)],
                Outcome::Stride(x.stride),
            )
        })
    }

    fn of_intrinsic(&self, inst: Inst<'c>, a: Linear<'c>, b: Linear<'c>) -> Option<Rule<'c>> {
        use IntPredicate::*;
        let (x, bound) = match (a.stride, b.stride) {
            (_, 0) => (a, b.value),
            (0, _) => (b, a.value),
            _ => return None,
        };
        let holds = |test, outcome| Some((vec![Constraint::Holds(test, x, bound)], outcome));
        let is_linear = self.indices.contains(&*inst) || self.ends_window(inst);
        match &*inst.intrinsic() {
            "umin" if !is_linear => holds(UGE, Outcome::Operand(bound)),
            "smin" if !is_linear => holds(SGE, Outcome::Operand(bound)),
            "umin" => holds(ULE, Outcome::Operand(x.value)),
            "smin" => holds(SLE, Outcome::Operand(x.value)),
            "umax" => holds(UGE, Outcome::Operand(x.value)),
            "smax" => holds(SGE, Outcome::Operand(x.value)),
            "usub.sat" if b.stride == 0 => holds(UGE, Outcome::Stride(x.stride)),
            "usub.sat" => holds(ULE, Outcome::Stride(-x.stride)),
            "abs" if is_linear => {
                let is_positive = Constraint::Holds(SGE, x, inst.ty().zero());
                Some((vec![is_positive], Outcome::Operand(x.value)))
            }
            _ => None,
        }
    }

    /// Whether a minimum is measured against something that moves with the item, as the end of a
    /// window is. Otherwise it is taken for a trip count that is cut short only at an edge.
    fn ends_window(&self, minimum: Inst<'c>) -> bool {
        let moves = |other: Value<'c>| other != *minimum && !self.shapes.is_uniform(other);
        minimum.users().into_iter().any(|user| {
            matches!(user.opcode(), Opcode::ICmp | Opcode::Sub | Opcode::Call)
                && user.operands().into_iter().any(moves)
        })
    }
}

type Rule<'c> = (Vec<Constraint<'c>>, Outcome<'c>);

/// The low bits that adding `stride` leaves alone.
pub(super) fn fixed_bits(stride: i64) -> u64 {
    (!stride & stride.wrapping_sub(1)) as u64
}

fn is_index(x: Linear<'_>) -> bool {
    // LLVM extends the low half of a word by shifting it up and down again.
    let stride = x.stride.unsigned_abs();
    let stride = if stride as u32 == 0 {
        stride >> 32
    } else {
        stride
    };
    matches!(x.value.ty().int_bits(), Some(32 | 64)) && stride <= MAX_STRIDE
}

fn of_compare<'c>(test: IntPredicate, a: Linear<'c>, b: Linear<'c>) -> Option<Vec<Constraint<'c>>> {
    Some(match (a.stride, b.stride) {
        (_, 0) => vec![Constraint::Keeps(test, a, b.value)],
        (0, _) => vec![Constraint::Keeps(test.swapped(), b, a.value)],
        _ if a.stride == b.stride => [a, b]
            .map(|x| Constraint::NoWrap(x, test.is_signed()))
            .into(),
        _ => return None,
    })
}

/// The rules for divisions, remainders and right shifts of `x`.
fn of_division<'c>(opcode: Opcode, x: Linear<'c>, by: Value<'c>) -> Option<Rule<'c>> {
    use Opcode::*;
    let step = x.stride.unsigned_abs();
    match (opcode, by.as_u64()) {
        (LShr | AShr, Some(count)) if count <= step.trailing_zeros().into() => Some((
            vec![Constraint::NoWrap(x, opcode == AShr)],
            Outcome::Stride(x.stride >> count),
        )),
        (LShr | AShr, Some(count @ ..64)) if (1 << count) / step >= MIN_PERIOD => {
            let low_bits = by.ty().const_int((1 << count) - 1);
            Some((
                vec![Constraint::WithinMask(x, low_bits)],
                Outcome::Stride(0),
            ))
        }
        (UDiv | SDiv | URem | SRem, divisor) => {
            let is_long = |divisor| divisor / step >= MIN_PERIOD;
            divisor
                .map_or(step <= MAX_DIVIDEND_STRIDE, is_long)
                .then_some(())?;
            let stride = if matches!(opcode, URem | SRem) {
                x.stride
            } else {
                0
            };
            let is_signed = matches!(opcode, SDiv | SRem);
            Some((
                vec![Constraint::Quotient(x, by, is_signed)],
                Outcome::Stride(stride),
            ))
        }
        _ => None,
    }
}

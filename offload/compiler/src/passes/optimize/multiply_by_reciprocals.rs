//! Turns division by an invariant integer into multiplication.
//!
//! The method is figure 4.1 of Granlund and Montgomery's "Division by Invariant Integers using
//! Multiplication", which is exact for every dividend and every divisor but zero. A signed division
//! divides the magnitudes.

use std::collections::HashMap;

use crate::Error;
use crate::analysis::cfg::Cfg;
use crate::kernel::unit::Unit;
use crate::llvm::{
    Block, Builder, Inst, IntPredicate, Module, Opcode, Position, Type, TypeKind, Value,
};

/// Replaces each division and remainder whose divisor is the same throughout a loop, or in all lanes
/// of a vector. Constant divisors are left to LLVM, and so is code that is optimised for size.
pub(crate) fn multiply_by_reciprocals(unit: &Unit<'_>) -> Result<(), Error> {
    let module = &unit.module;
    for function in module.definitions() {
        let divisions = Vec::from_iter(function.instructions().into_iter().filter(is_candidate));
        if divisions.is_empty() || function.has_attribute(Position::Function, "optsize") {
            continue;
        }
        let (cfg, mut known) = (Cfg::of(function), HashMap::new());
        let mut replacements = Vec::new();
        for division in divisions {
            let in_place = division.ty().is_vector().then_some(division);
            let Some(place) = before_loops(&cfg, division).or(in_place) else {
                continue;
            };
            let (divisor, method) = (division.operand(1), Method::of(division));
            let reciprocal = match known.get(&(divisor, method, place)) {
                Some(&reciprocal) => reciprocal,
                None => Reciprocal::new(module, &Builder::before(place), divisor, method)?,
            };
            known.insert((divisor, method, place), reciprocal);
            replacements.push((division, reciprocal.divide(division, method)));
        }
        for (division, value) in replacements {
            division.replace_with(value);
        }
    }
    Ok(())
}

fn is_candidate(inst: &Inst<'_>) -> bool {
    use Opcode::*;
    matches!(inst.opcode(), UDiv | SDiv | URem | SRem)
        && matches!(inst.ty().scalar().int_bits(), Some(8 | 16 | 32 | 64))
        && !inst.operand(1).is_constant()
        && (!inst.ty().is_vector() || is_splat(inst.operand(1)))
}

fn is_splat(vector: Value<'_>) -> bool {
    match (vector.opcode(), vector.as_inst()) {
        (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, _) => is_splat(vector.operand(0)),
        (Opcode::ShuffleVector, Some(shuffle)) => shuffle
            .shuffle_mask()
            .into_iter()
            .all(|lane| lane == Some(0)),
        _ => false,
    }
}

/// The last instruction before all the loops around `division` in which its divisor is invariant.
fn before_loops<'c>(cfg: &Cfg<Block<'c>>, division: Inst<'c>) -> Option<Inst<'c>> {
    let (loops, defined) = (cfg.loops(), division.operand(1).as_inst().map(Inst::block));
    let around = loops.loops_around(division.block());
    let invariant =
        around.take_while(|&lp| defined.is_none_or(|block| !loops.is_in_loop(block, lp)));
    let header = loops.loop_header(invariant.filter(|&lp| loops.is_reducible(lp)).last()?);
    // The header's dominator may be in an earlier loop.
    let is_outside = |&block: &Block<'c>| {
        Some(block) == defined
            || loops
                .loops_around(block)
                .all(|lp| loops.is_in_loop(header, lp))
    };
    let mut dominators = cfg
        .domtree()
        .dominators(header)
        .filter(|&block| block != header);
    dominators.find(is_outside)?.terminator()
}

/// How a division is done.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Method {
    is_signed: bool,
    /// The width of the dividend's magnitude: 32 or 64.
    bits: u32,
}

impl Method {
    fn of(division: Inst<'_>) -> Self {
        let is_signed = matches!(division.opcode(), Opcode::SDiv | Opcode::SRem);
        let dividend = division.operand(0);
        let is_extended = dividend.opcode() == Opcode::ZExt && !is_signed;
        let significant = if is_extended {
            dividend.operand(0)
        } else {
            dividend
        };
        let bits = if significant.ty().scalar().int_bits() > Some(32) {
            64
        } else {
            32
        };
        Self { is_signed, bits }
    }
}

/// What is computed once for a divisor. All are scalars.
#[derive(Clone, Copy)]
struct Reciprocal<'c> {
    divisor: Value<'c>,
    multiplier: Value<'c>,
    shifts: [Value<'c>; 2],
    /// Where the divisor is wider than the dividend, all ones if it fits and otherwise zero.
    fits: Option<Value<'c>>,
}

impl<'c> Reciprocal<'c> {
    /// The division may never run, so this must not trap for any `divisor`.
    fn new(
        module: &Module<'c>,
        builder: &Builder<'c>,
        divisor: Value<'c>,
        method: Method,
    ) -> Result<Self, Error> {
        use Opcode::*;
        let (ty, double) = (module.int(method.bits), module.int(2 * method.bits));
        let call =
            |name, a, b| Ok::<_, Error>(*builder.call(module.intrinsic(name, &[ty])?, &[a, b]));
        let is_vector = divisor.ty().is_vector();
        let divisor = builder.freeze(if is_vector {
            builder.extract_lane(divisor, 0)
        } else {
            divisor
        });
        let (one, no) = (ty.const_int(1), module.int(1).zero());
        let magnitude = match method.is_signed {
            true => call("abs", builder.resize_signed(divisor, ty), no)?,
            false => builder.resize(divisor, ty),
        };
        let fits = (divisor.ty().int_bits() > Some(method.bits)).then(|| {
            let most = divisor.ty().const_int(u32::MAX.into());
            builder.resize_signed(builder.compare(IntPredicate::ULE, divisor, most), ty)
        });
        let magnitude = call("umax", magnitude, one)?;
        let zeros = call("ctlz", builder.binary(Sub, magnitude, one), no)?;
        let log = builder.binary(Sub, ty.const_int(method.bits.into()), zeros);
        let [wide, wide_log] = [magnitude, log].map(|value| builder.resize(value, double));
        let excess = builder.binary(
            Sub,
            builder.binary(Shl, double.const_int(1), wide_log),
            wide,
        );
        let scaled = builder.binary(Shl, excess, double.const_int(method.bits.into()));
        let multiplier = builder.resize(builder.binary(UDiv, scaled, wide), ty);
        let first_shift = call("umin", log, one)?;
        Ok(Self {
            divisor,
            multiplier: builder.binary(Add, multiplier, one),
            shifts: [first_shift, builder.binary(Sub, log, first_shift)],
            fits,
        })
    }

    /// Builds the result of `division`.
    fn divide(self, division: Inst<'c>, method: Method) -> Value<'c> {
        use Opcode::*;
        let lanes = Lanes {
            builder: Builder::before(division),
            model: division.ty(),
        };
        let (builder, ty) = (&lanes.builder, lanes.int(method.bits));
        let dividend = builder.freeze(division.operand(0));
        let sign = |value: Value<'c>| {
            builder.binary(
                AShr,
                value,
                lanes.constant(method.bits, (method.bits - 1).into()),
            )
        };
        let apply = |sign, value| builder.binary(Sub, builder.binary(Xor, value, sign), sign);
        let divisor = lanes.spread(self.divisor);
        let quotient = if method.is_signed {
            let [a, b] = [dividend, divisor].map(|value| builder.resize_signed(value, ty));
            let magnitude = self.quotient(&lanes, apply(sign(a), a), method.bits);
            apply(sign(builder.binary(Xor, a, b)), magnitude)
        } else {
            self.quotient(&lanes, builder.resize(dividend, ty), method.bits)
        };
        if matches!(division.opcode(), UDiv | SDiv) {
            return builder.resize(quotient, division.ty());
        }
        // The remainder is no larger than the dividend, so it fits the narrower of the two types.
        let ty = if self.fits.is_some() {
            ty
        } else {
            division.ty()
        };
        let [dividend, quotient, divisor] =
            [dividend, quotient, divisor].map(|value| builder.resize(value, ty));
        let remainder = builder.binary(Sub, dividend, builder.binary(Mul, quotient, divisor));
        builder.resize(remainder, division.ty())
    }

    /// Builds the unsigned quotient of `dividend`, which has this many `bits`.
    fn quotient(self, lanes: &Lanes<'c>, dividend: Value<'c>, bits: u32) -> Value<'c> {
        use Opcode::*;
        let (builder, [first, second]) =
            (&lanes.builder, self.shifts.map(|shift| lanes.spread(shift)));
        let high = lanes.multiply_high(dividend, lanes.spread(self.multiplier), bits);
        let half = builder.binary(LShr, builder.binary(Sub, dividend, high), first);
        let quotient = builder.binary(LShr, builder.binary(Add, high, half), second);
        self.fits.map_or(quotient, |fits| {
            builder.binary(And, quotient, lanes.spread(fits))
        })
    }
}

/// Builds scalars, or vectors with as many lanes as `model` has.
struct Lanes<'c> {
    builder: Builder<'c>,
    model: Type<'c>,
}

impl<'c> Lanes<'c> {
    fn spread(&self, scalar: Value<'c>) -> Value<'c> {
        match self.model.kind() {
            TypeKind::Vector(_, lanes) => self.builder.splat(scalar, lanes),
            _ => scalar,
        }
    }

    fn constant(&self, bits: u32, value: u64) -> Value<'c> {
        self.spread(self.builder.int(bits).const_int(value))
    }

    fn int(&self, bits: u32) -> Type<'c> {
        self.constant(bits, 0).ty()
    }

    /// The high half of the unsigned product of two integers of this many `bits`.
    fn multiply_high(&self, a: Value<'c>, b: Value<'c>, bits: u32) -> Value<'c> {
        use Opcode::*;
        let builder = &self.builder;
        if bits == 32 || !self.model.is_vector() {
            let [a, b] = [a, b].map(|value| builder.resize(value, self.int(2 * bits)));
            let high = builder.binary(
                LShr,
                builder.binary(Mul, a, b),
                self.constant(2 * bits, bits.into()),
            );
            return builder.resize(high, self.int(bits));
        }
        // Vector units multiply only 32 bits by 32 into 64. None of these sums overflows.
        let low = |value| builder.binary(And, value, self.constant(64, u32::MAX.into()));
        let high = |value| builder.binary(LShr, value, self.constant(64, 32));
        let multiply_add = |a, b, c| builder.binary(Add, builder.binary(Mul, a, b), c);
        let first = multiply_add(high(a), low(b), high(builder.binary(Mul, low(a), low(b))));
        let second = multiply_add(low(a), high(b), low(first));
        builder.binary(
            Add,
            multiply_add(high(a), high(b), high(first)),
            high(second),
        )
    }
}

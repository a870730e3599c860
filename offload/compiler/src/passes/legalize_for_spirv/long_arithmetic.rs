//! Division and float conversions of integers over 64 bits, in terms of their simpler operations.

use super::term::{Format, Site, Term, width};
use crate::Error;
use crate::llvm::IntPredicate::{EQ, NE, UGE, UGT, ULT};
use crate::llvm::{Inst, Module, Opcode, Type};

/// Replaces `inst` if it is such an operation.
pub(super) fn expand<'c>(module: &Module<'c>, inst: Inst<'c>) -> Result<(), Error> {
    use Opcode::*;
    let opcode = inst.opcode();
    let integer = match opcode {
        UDiv | SDiv | URem | SRem | FpToUi | FpToSi => inst.ty(),
        UiToFp | SiToFp => inst.operand(0).ty(),
        _ => return Ok(()),
    };
    if width(integer) <= 64 {
        return Ok(());
    }
    let site = Site::before(module, inst);
    let operands = site.terms(&inst.operands());
    let is_signed = matches!(opcode, SDiv | SRem | SiToFp);
    let is_negative = |at: usize| {
        if is_signed {
            operands[at].is_negative()
        } else {
            site.int(1, 0)
        }
    };
    let magnitude = |at: usize| operands[at].negate_if(is_negative(at));
    let result = match opcode {
        FpToUi | FpToSi => from_float(operands[0], width(integer))?,
        UiToFp | SiToFp => to_float(magnitude(0), is_negative(0), inst.ty())?,
        _ => {
            site.detach(inst);
            let (quotient, remainder) = divide(magnitude(0), magnitude(1))?;
            let result = match opcode {
                UDiv | SDiv => quotient.negate_if(is_negative(0) ^ is_negative(1)),
                _ => remainder.negate_if(is_negative(0)),
            };
            site.rejoin(inst);
            result
        }
    };
    inst.replace_with(result.value);
    Ok(())
}

/// Long division, with one step for each bit of the quotient. Small numbers take none.
fn divide<'s, 'c>(
    dividend: Term<'s, 'c>,
    divisor: Term<'s, 'c>,
) -> Result<(Term<'s, 'c>, Term<'s, 'c>), Error> {
    let (site, bits) = (dividend.site, dividend.bits());
    // The loop branches on these, where the instruction only passed poison on.
    let [dividend, divisor] =
        [dividend, divisor].map(|it| site.term(site.builder.freeze(it.value)));
    let is_small = ((dividend | divisor) >> 64).is(EQ, 0);
    let gap = divisor.count_zeros("ctlz")?.resize(32) - dividend.count_zeros("ctlz")?.resize(32);
    let gap = gap.is_negative().select(gap.constant(0), gap);
    let steps = is_small.select(gap.constant(0), gap + 1);
    let [_, quotient, remainder, _] = site.repeat(
        [
            steps,
            dividend.constant(0),
            dividend,
            divisor << gap.resize(bits),
        ],
        |[steps, ..]| steps.is(NE, 0),
        |[steps, quotient, remainder, multiple]| {
            let fits = remainder.is(UGE, multiple);
            let remainder = fits.select(remainder - multiple, remainder);
            [
                steps - 1,
                quotient << 1 | fits.resize(bits),
                remainder,
                multiple >> 1,
            ]
        },
    );
    let (low, by) = (
        dividend.resize(64),
        is_small.select(divisor.resize(64), site.int(64, 1)),
    );
    let small = |opcode| low.binary(opcode, by).resize(bits);
    Ok((
        is_small.select(small(Opcode::UDiv), quotient),
        is_small.select(small(Opcode::URem), remainder),
    ))
}

/// Converts the top 64 significant bits, with the lowest set if any below it are, and scales them.
fn to_float<'s, 'c>(
    magnitude: Term<'s, 'c>,
    is_negative: Term<'s, 'c>,
    ty: Type<'c>,
) -> Result<Term<'s, 'c>, Error> {
    let (format, bits) = (Format::of(ty)?, magnitude.bits());
    let spare = magnitude.site.int(format.bits, (bits - 64).into());
    let dropped = spare
        - magnitude
            .count_zeros("ctlz")?
            .resize(format.bits)
            .pick(ULT, spare);
    let top = magnitude >> dropped.resize(bits);
    let is_inexact = (top << dropped.resize(bits)).is(NE, magnitude);
    let rounded = (top.resize(64) | is_inexact.resize(64)).cast(Opcode::UiToFp, ty);
    let exponent = dropped.pick(ULT, dropped.constant(format.bias.into())) + format.bias;
    let scale =
        exponent << format.fraction_bits | is_negative.resize(format.bits) << (format.bits - 1);
    Ok(rounded.binary(Opcode::FMul, scale.reinterpret(ty)))
}

/// Truncates a float that is in range.
fn from_float<'s, 'c>(float: Term<'s, 'c>, bits: u32) -> Result<Term<'s, 'c>, Error> {
    let (format, raw) = (Format::of(float.ty())?, float.to_bits());
    let exponent = (raw << 1) >> (format.fraction_bits + 1);
    let significand =
        raw & raw.low_bits(format.fraction_bits) | raw.constant(1 << format.fraction_bits);
    let point = raw.constant((format.bias + format.fraction_bits).into());
    let right =
        (point - exponent.pick(ULT, point)).pick(ULT, raw.constant((format.bits - 1).into()));
    let left = exponent.pick(UGT, point) - point;
    Ok(((significand >> right).resize(bits) << left.resize(bits)).negate_if(raw.is_negative()))
}

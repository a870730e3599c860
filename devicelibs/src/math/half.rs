//! Conversions between `f32` and the 16-bit formats. A NaN comes out quiet, with its sign and the
//! top of its payload.

use super::real::select;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
const QUIET: u32 = 1 << 22;

/// The fraction bits that `f32` has and `f16` lacks.
const F16_SHIFT: u32 = 13;
const F16_INFINITY: u32 = 0x7c00;
const F16_MIN_POSITIVE: u32 = 0x0400;
/// The difference of the exponent biases, in `f32`'s exponent field.
const F16_REBIAS: u32 = (127 - 15) << 23;
/// The last place of this `f32` is the least subnormal `f16`.
const F16_SUBNORMAL_BASE: f32 = 0.5;

#[inline]
pub fn f16_to_f32(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff);
    let subnormal = f32::from_bits(F16_SUBNORMAL_BASE.to_bits() | magnitude) - F16_SUBNORMAL_BASE;
    let normal = (magnitude << F16_SHIFT).wrapping_add(F16_REBIAS);
    let finite = select(magnitude < F16_MIN_POSITIVE, subnormal.to_bits(), normal);
    let special = quieted((magnitude << F16_SHIFT) | INFINITY);
    let sign = (u32::from(bits) << 16) & SIGN;
    f32::from_bits(sign | select(magnitude < F16_INFINITY, finite, special))
}

#[inline]
pub fn f32_to_f16(x: f32) -> u16 {
    let magnitude = x.abs().to_bits();
    let subnormal = (x.abs() + F16_SUBNORMAL_BASE).to_bits() & 0x7fff;
    let normal = shift_to_nearest_even::<F16_SHIFT>(magnitude.wrapping_sub(F16_REBIAS));
    let saturated = select(normal > F16_INFINITY, F16_INFINITY, normal);
    let is_subnormal = magnitude < const { (F16_MIN_POSITIVE << F16_SHIFT) + F16_REBIAS };
    let number = select(is_subnormal, subnormal, saturated);
    let nan = ((magnitude | QUIET) >> F16_SHIFT) & 0x7fff;
    (((x.to_bits() & SIGN) >> 16) | select(x.is_nan(), nan, number)) as u16
}

#[inline]
pub fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits(quieted(u32::from(bits) << 16))
}

#[inline]
pub fn f32_to_bf16(x: f32) -> u16 {
    let nan = (x.to_bits() | QUIET) >> 16;
    select(x.is_nan(), nan, shift_to_nearest_even::<16>(x.to_bits())) as u16
}

#[inline]
fn quieted(bits: u32) -> u32 {
    select(bits & !SIGN > INFINITY, bits | QUIET, bits)
}

#[inline]
fn shift_to_nearest_even<const SHIFT: u32>(bits: u32) -> u32 {
    let odd = bits.wrapping_shr(SHIFT) & 1;
    let almost_half = const { (1 << (SHIFT - 1)) - 1 };
    bits.wrapping_add(almost_half)
        .wrapping_add(odd)
        .wrapping_shr(SHIFT)
}

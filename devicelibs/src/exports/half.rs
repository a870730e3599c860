//! Conversions of 16-bit floats, which the compiler swaps for a device's own where it has them.

use crate::math::half;

/// The value of an IEEE half-precision float's bits.
pub fn f16_to_f32(bits: u16) -> f32 {
    half::f16_to_f32(bits)
}

/// The bits of the nearest IEEE half-precision float, with ties to even.
pub fn f32_to_f16(x: f32) -> u16 {
    half::f32_to_f16(x)
}

/// The value of a bfloat16's bits.
pub fn bf16_to_f32(bits: u16) -> f32 {
    half::bf16_to_f32(bits)
}

/// The bits of the nearest bfloat16, with ties to even.
pub fn f32_to_bf16(x: f32) -> u16 {
    half::f32_to_bf16(x)
}

//! Special functions and 16-bit float conversions, which stable `std` lacks.
//!
//! They work in a kernel and outside one, and give the same bits in both. The float methods that
//! `std` does have need no import: in a kernel they run on this same library.

// Every algorithm here keeps to four rules:
// - it uses only operations that IEEE 754 defines exactly, so all devices agree;
// - `f32` computes in `f32`, with double words where it needs more;
// - it has no table, and but for `powi` no loop, so that a caller's loop vectorises;
// - integer arithmetic wraps, since this crate is built with the user's overflow checks.
#![expect(
    clippy::approx_constant,
    reason = "fitted and split constants lie near named ones"
)]

pub(crate) mod basic;
mod constants;
pub(crate) mod error_function;
pub(crate) mod exact;
pub(crate) mod exp;
mod exponent;
mod float;
pub(crate) mod gamma;
pub(crate) mod half;
pub(crate) mod hyperbolic;
pub(crate) mod inverse_trig;
pub(crate) mod log;
mod polynomial;
pub(crate) mod power;
pub(crate) mod primitive;
mod quadrant;
mod real;
pub(crate) mod remainder;
pub(crate) mod trig;
mod wide;
mod word;

pub use crate::exports::half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
pub use float::{Float, erf, erfc, lgamma, tgamma};

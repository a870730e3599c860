//! Logarithms: `ln(x) = k ln(2) + ln(1 + f)`, with `1 + f` between `1 / sqrt(2)` and `sqrt(2)`.

use super::constants::{ln_2, log2_e, log10_e};
use super::exponent::{inverse_pow2, split, split_normal};
use super::polynomial::polynomial;
use super::real::{Real, select};
use super::wide::Wide;

const LEAST_MANTISSA: f32 = core::f32::consts::FRAC_1_SQRT_2;

polynomial! {
    /// `ln(1 + f) = f - f^2 / 2 + f^3 P(f)` on `[-0.293, 0.415]`, to a relative 2^-27.3 and
    /// 2^-59.2.
    fn log1p_tail;
    f32: [
        0.3333333, -0.25000829, 0.2000123, -0.16623072, 0.1420185, -0.13163455, 0.12760983,
        -0.07623281,
    ]
    f64: [
        0.33333333333333454, -0.24999999999998865, 0.19999999999945609, -0.1666666666692873,
        0.14285714293917556, -0.12499999980664935, 0.11111110510381755, -0.10000000447235466,
        0.09090933751931168, -0.08333344072215014, 0.07691707899023986, -0.07142025541745614,
        0.06675256962797264, -0.06269596085685271, 0.058166992594231394, -0.053273766124458104,
        0.05421874698912967, -0.06277132430630618, 0.0568328210839934, -0.024142511203297898,
    ]
}

polynomial! {
    /// `2 atanh(s) = 2 s + s^3 (C + s^2 P(s^2))` on `|s| <= 0.172`, to a relative 2^-37.5 and
    /// 2^-66.6.
    fn atanh_tail;
    f32: [0.4000034, 0.2853696, 0.23589131,]
    f64: [
        0.4000000000000647, 0.28571428569014573, 0.2222222265756042, 0.18181774802153605,
        0.15387128602189948, 0.1324926260233474, 0.13259128803762193,
    ]
}

/// `C` in [`atanh_tail`].
#[inline]
fn atanh_cubic<F: Real>() -> Wide<F> {
    Wide::per_width(
        (0.6666666, 2.9312135e-8),
        (0.6666666666666666, -2.223581928463304e-17),
    )
}

#[inline]
pub fn log<F: Real>(x: F) -> F {
    with_limits(x, ln(x).rounded())
}

#[inline]
pub fn log2<F: Real>(x: F) -> F {
    with_limits(x, (ln(x) * log2_e::<F>()).rounded())
}

#[inline]
pub fn log10<F: Real>(x: F) -> F {
    with_limits(x, (ln(x) * log10_e::<F>()).rounded())
}

#[inline]
pub fn log1p<F: Real>(x: F) -> F {
    let sum = Wide::sum(F::ONE, x);
    with_limits(sum.hi, ln_of_wide(sum, 0).copysign(x))
}

/// `ln(x) / ln(base)`, with that quotient's special values.
#[inline]
pub fn log_base<F: Real>(x: F, base: F) -> F {
    let (top, bottom) = (precise_ln(x).normalized(), precise_ln(base).normalized());
    let special = with_limits(x, top.hi) * (F::ONE / with_limits(base, bottom.hi));
    let quotient = (top / bottom).rounded();
    select(special.abs().is_positive_finite(), quotient, special)
}

/// `logarithm` where `x` is positive and finite, and the logarithm's special value elsewhere.
#[inline]
pub fn with_limits<F: Real>(x: F, logarithm: F) -> F {
    // LLVM would make one test of the class of `x` out of two, which AVX2 does slowly.
    let unless_large = select(x < F::INFINITY, logarithm, x);
    let unless_zero = select(x == F::ZERO, -F::INFINITY, unless_large);
    select(x < F::ZERO, F::NAN, unless_zero)
}

/// `ln(x * 2^doublings)`, for a positive, normal and normalised `x`.
#[inline]
pub fn ln_of_wide<F: Real>(x: Wide<F>, doublings: i32) -> F {
    let (mantissa, exponent) = split_normal(x.hi, F::of(LEAST_MANTISSA));
    let f = Wide::ordered_sum(mantissa - F::ONE, x.lo * inverse_pow2(exponent));
    let head = ln_1p_reduced(f.hi);
    // `1 - ln(1 + f)` is close enough to the derivative.
    let fraction = head.add_low(f.lo.fma(-head.hi, f.lo));
    add_exponent(fraction, exponent.wrapping_add(doublings)).rounded()
}

/// `ln(x)` to about `p + 9` bits in `f32` and `p + 12` in `f64`, for positive finite `x`: enough
/// to survive multiplication by whatever keeps `e^x` in range.
#[inline]
pub fn precise_ln<F: Real>(x: F) -> Wide<F> {
    let (mantissa, exponent) = split(x, F::of(LEAST_MANTISSA));
    let s = Wide::exact(mantissa - F::ONE) / Wide::ordered_sum(F::ONE, mantissa);
    let square = s * s;
    let (cubic, tail) = (atanh_cubic::<F>(), atanh_tail(square.hi));
    let series =
        Wide::ordered_fma(square.hi, tail, cubic.hi).add_low(square.lo.fma(tail, cubic.lo));
    add_exponent(s.scaled(F::TWO).add_smaller(square * s * series), exponent)
}

/// `ln(x)` to about `p + 3` bits, for positive finite `x`.
#[inline]
fn ln<F: Real>(x: F) -> Wide<F> {
    let (mantissa, exponent) = split(x, F::of(LEAST_MANTISSA));
    add_exponent(ln_1p_reduced(mantissa - F::ONE), exponent)
}

#[inline]
fn ln_1p_reduced<F: Real>(f: F) -> Wide<F> {
    let head = Wide::ordered_fma(f * -F::HALF, f, f);
    Wide::new(head.hi, (f * f * f).fma(log1p_tail(f), head.lo))
}

#[inline]
fn add_exponent<F: Real>(fraction: Wide<F>, exponent: i32) -> Wide<F> {
    let (k, ln_2) = (F::from_int(exponent), ln_2::<F>());
    Wide::ordered_sum(k * ln_2.hi, fraction.hi).add_low(k.fma(ln_2.lo, fraction.lo))
}

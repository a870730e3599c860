//! Sine, cosine and tangent.

use super::constants::frac_pi_2;
use super::polynomial::polynomial;
use super::quadrant::{Angle, Reducible, reduce};
use super::real::{Real, nearest_integer, select};
use super::wide::Wide;

polynomial! {
    /// `sin(r) = r + r^3 P(r^2)` on `|r| <= 0.8`, to a relative 2^-27.6 and 2^-57.5.
    fn sin_tail;
    f32: [-0.16666654, 0.008332096, -0.00019505699,]
    f64: [
        -0.1666666666666662, 0.008333333333319759, -0.00019841269827678245, 2.755731295088037e-6,
        -2.5050641741694582e-8, 1.5890032829086953e-10,
    ]
}

polynomial! {
    /// `cos(r) = 1 - r^2 / 2 + r^4 P(r^2)` on `|r| <= 0.8`, to a relative 2^-32.5 and 2^-63.5.
    fn cos_tail;
    f32: [0.04166664, -0.0013887141, 2.4414061e-5,]
    f64: [
        0.041666666666666574, -0.0013888888888869775, 2.4801587286786695e-5, -2.7557313579033845e-7,
        2.0875618846557272e-9, -1.1354274957487326e-11,
    ]
}

#[inline]
pub fn sin<F: Reducible>(x: F) -> F {
    let Angle { quadrant, rest } = reduce(x.abs());
    sine_from(quadrant, rest).negate_if(x.is_sign_negative())
}

#[inline]
pub fn cos<F: Reducible>(x: F) -> F {
    let Angle { quadrant, rest } = reduce(x.abs());
    sine_from(quadrant.wrapping_add(1), rest)
}

#[inline]
pub fn tan<F: Reducible>(x: F) -> F {
    let Angle { quadrant, rest } = reduce(x.abs());
    let (sin, cos) = sin_cos_reduced(rest);
    let odd = quadrant & 1 != 0;
    let quotient = select(odd, cos, sin) / select(odd, sin, cos).normalized();
    quotient.rounded().negate_if(odd != x.is_sign_negative())
}

/// `sin(πx)` for `x` in `[0, 1]`.
#[inline]
pub fn sin_pi<F: Real>(x: F) -> Wide<F> {
    let (halves, quadrant) = nearest_integer(x, F::TWO);
    let (sin, cos) = sin_cos_reduced(frac_pi_2() * x.fma(F::TWO, -halves).abs());
    select(quadrant == 1, cos, sin).normalized()
}

/// `sin(quadrant * π/2 + rest)`.
#[inline]
fn sine_from<F: Real>(quadrant: i32, rest: Wide<F>) -> F {
    let (sin, cos) = sin_cos_reduced(rest);
    select(quadrant & 1 == 0, sin.rounded(), cos.rounded()).negate_if(quadrant & 2 != 0)
}

#[inline]
fn sin_cos_reduced<F: Real>(Wide { hi: r, lo }: Wide<F>) -> (Wide<F>, Wide<F>) {
    let square = r * r;
    let parabola = Wide::ordered_fma(r * -F::HALF, r, F::ONE);
    let sin_lo = (square * r).fma(sin_tail(square), lo * parabola.hi);
    let cos_lo = (square * square).fma(cos_tail(square), lo.fma(-r, parabola.lo));
    (Wide::new(r, sin_lo), Wide::new(parabola.hi, cos_lo))
}

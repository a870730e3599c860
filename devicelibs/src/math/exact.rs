//! Correctly rounded `f32` division and square root, from a device's approximate ones.
//!
//! The approximation, which may be 3 ULP off, only sees zero, infinity, NaN and magnitudes in
//! `[1, 4)`.

use super::exponent::{pow2, scale, split};
use super::real::{Real, select};

#[inline]
pub fn divide(a: f32, b: f32, recip: impl Fn(f32) -> f32) -> f32 {
    let (top, top_exponent) = mantissa_or_special(a.abs());
    let (bottom, bottom_exponent) = mantissa_or_special(b.abs());
    let doubled = top < bottom;
    let top = select(doubled, top + top, top);
    let exponent = top_exponent
        .wrapping_sub(bottom_exponent)
        .wrapping_sub(doubled.into());
    let exponent = select(exponent < -152, -152, select(exponent > 128, 128, exponent));

    let recip = recip(bottom);
    let guess = top * recip;
    // In `[1, 2]`, less than 1 ULP off, and exact if the quotient is.
    let quotient = guess.fma(-bottom, top).fma(recip, guess);
    let remainder = quotient.fma(-bottom, top);

    // A subnormal result has fewer bits, so its last place is larger.
    let lost_bits = (-126i32).wrapping_sub(exponent);
    let shift = select(lost_bits > 0, pow2(lost_bits), 0.0);
    let last_place = shift.at_least(1.0) * f32::EPSILON;
    let candidate = (quotient + shift) - shift;
    let beyond = |offset: f32| bottom.fma((quotient - candidate) - offset, remainder);
    let up = select(beyond(0.5 * last_place) > 0.0, last_place, 0.0);
    let step = select(beyond(-0.5 * last_place) < 0.0, -last_place, up);

    let magnitude = select(
        guess.is_positive_finite(),
        scale(candidate + step, exponent),
        guess,
    );
    magnitude.negate_if(a.is_sign_negative() != b.is_sign_negative())
}

#[inline]
pub fn square_root(x: f32, sqrt: impl Fn(f32) -> f32) -> f32 {
    let (mantissa, exponent) = mantissa_or_special(x.abs());
    let square = select(exponent & 1 == 0, mantissa, mantissa + mantissa).copysign(x);
    let guess = sqrt(square);

    // `1 / (2 guess)` to 6% is enough for Newton's step to end less than 1 ULP off.
    let slope = guess.fma(-4.0 / 17.0, 12.0 / 17.0);
    let root = guess.fma(-guess, square).fma(slope, guess);

    // Tuckerman's test: the root rounds to `r` if `r * below < square <= r * above`.
    let above = f32::from_bits(root.to_bits().wrapping_add(1));
    let below = f32::from_bits(root.to_bits().wrapping_sub(1));
    let raised = select(root.fma(-above, square) > 0.0, above, root);
    let rounded = select(root.fma(-below, square) <= 0.0, below, raised);
    select(
        x.is_positive_finite(),
        rounded * pow2::<f32>(exponent >> 1),
        guess,
    )
}

#[inline]
fn mantissa_or_special(magnitude: f32) -> (f32, i32) {
    let (mantissa, exponent) = split(magnitude, 1.0);
    (
        select(magnitude.is_positive_finite(), mantissa, magnitude),
        exponent,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random bits, with many zero or one bits in some, so that ties and near-ties occur.
    fn samples(seed: u64) -> impl Iterator<Item = f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        core::iter::repeat_with(move || {
            let (bits, run) = (random.u32(..), u32::MAX >> random.u32(9..32));
            let bits = [bits, bits & !run, bits | run][random.usize(..3)];
            let exponent_mask = [u32::MAX, 0x80ff_ffff, 0xc0ff_ffff][random.usize(..3)];
            f32::from_bits(bits & exponent_mask)
        })
    }

    const EDGES: [f32; 12] = [
        0.0,
        -0.0,
        1e-45,
        4e-45,
        f32::MIN_POSITIVE,
        0.999_999_94,
        -1.0,
        1.000_000_1,
        2.0,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];

    fn perturbed(value: f32, ulps: i32) -> f32 {
        let moved = value + ulps as f32 * (value.abs().next_up() - value.abs());
        select(value.is_normal(), moved, value)
    }

    fn same(a: f32, b: f32) -> bool {
        a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
    }

    #[test]
    fn division_survives_a_bad_reciprocal() {
        let edges = EDGES.iter().flat_map(|&a| EDGES.map(|b| (a, b)));
        for (a, b) in edges.chain(samples(1).zip(samples(2)).take(100_000)) {
            for ulps in -3..=3 {
                let got = divide(a, b, |divisor| perturbed(1.0 / divisor, ulps));
                assert!(same(got, a / b), "{a:e} / {b:e} gave {got:e} at {ulps} ULP");
            }
        }
    }

    #[test]
    fn square_root_survives_a_bad_guess() {
        for x in EDGES.into_iter().chain(samples(3).take(100_000)) {
            for ulps in -3..=3 {
                let got = square_root(x, |square| perturbed(Real::sqrt(square), ulps));
                assert!(same(got, Real::sqrt(x)), "{x:e} gave {got:e} at {ulps} ULP");
            }
        }
    }
}

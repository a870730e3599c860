//! The arguments that functions are tried on.

use std::f64::consts::{E, FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};

use fastrand::Rng;

use crate::Float;

/// Special values, the edges of the formats, and the points where an algorithm changes method,
/// each with its neighbours and in both signs.
pub fn edges<F: Float>() -> Vec<F> {
    let least = F::MIN_POSITIVE * F::EPSILON;
    let integral = 1.0 / F::EPSILON;
    let format = [
        0.0,
        least,
        F::MIN_POSITIVE,
        F::EPSILON,
        integral,
        2.0 * integral,
        F::MAX,
        f64::INFINITY,
    ];
    let small = [
        0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 6.0, 10.0, 20.0, 40.0,
    ];
    let constants = [
        E,
        LN_2 / 2.0,
        FRAC_1_SQRT_2,
        SQRT_2,
        FRAC_PI_4,
        FRAC_PI_2,
        PI,
    ];
    let switches = [
        1e-90, 1e-9, 1e-8, 2.5e-4, 131_072.0, 1e9, 3e13, 1e15, 1e20, 1e120,
    ];
    // The closest that an `f32` and an `f64` come to a multiple of π/2.
    let near_right_angles = [
        16_367_173.0 * 2f64.powi(72),
        6_381_956_970_095_103.0 * 2f64.powi(797),
    ];
    let range_ends = [least, F::MIN_POSITIVE, F::MAX]
        .map(|x| [x.ln(), x.ln() + LN_2, x.log2(), x.log10(), x.sqrt()]);

    [
        &format[..],
        &small,
        &constants,
        &switches,
        &near_right_angles,
        range_ends.as_flattened(),
    ]
    .concat()
    .into_iter()
    .flat_map(|x| [F::nearest(x), F::nearest(-x)])
    .flat_map(|x| [-1, 0, 1].map(|step| F::with_bits(x.bits().wrapping_add_signed(step))))
    .collect()
}

/// Two arguments, which are often related in a way that is hard for some function.
pub fn pair<F: Float>(random: &mut Rng) -> (F, F) {
    let x = single::<F>(random);
    let y = match random.u8(..5) {
        0 => F::nearest(x.into() * signed(random, 4.0)),
        // `x^y` spans the whole range.
        1 => F::nearest(signed(random, 1.06 * F::MAX.ln()) / x.into().abs().ln()),
        2 => F::nearest(signed(random, 40.0).round()),
        _ => single(random),
    };
    (x, y)
}

fn single<F: Float>(random: &mut Rng) -> F {
    let tiny = signed(random, 1.0) * F::EPSILON.powf(random.f64());
    F::nearest(match random.u8(..10) {
        0 | 1 => return F::with_bits(random.u64(..)),
        2 => signed(random, 1.0),
        3 => signed(random, 6.0),
        4 => signed(random, 40.0),
        5 => signed(random, 1.06 * F::MAX.log2()),
        6 => tiny,
        7 => 1.0 / tiny,
        8 => signed(random, 5.0).round() + tiny,
        _ => (1.0 / tiny).round() * FRAC_PI_2,
    })
}

fn signed(random: &mut Rng, limit: f64) -> f64 {
    (2.0 * random.f64() - 1.0) * limit
}

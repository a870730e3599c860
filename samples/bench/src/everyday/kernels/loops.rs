//! Loops over arrays, of the kinds in the Livermore loops and RAJAPerf.

use super::prelude::*;

kernels! {
    "axpy" => race_axpy,
    "hydro" => race_hydro,
    "quadratic" => race_quadratic,
    "planck" => race_planck,
    "fir" => race_fir,
    "logistic" => race_logistic,
}

#[kernel]
#[inline(always)]
fn axpy(a: f64, x: &f64, y: &mut f64) {
    *y += a * x;
}

fn race_axpy(race: &Race) -> Timed {
    let (n, a) = (race.size(1 << 18, 100), black_box(0.5));
    let x = fractions(0, n);
    let xs = x.as_slice()?;
    race.run(
        vec![1.0; n],
        |queue, y| axpy::launch(queue, n, a, x.each(), y.each_mut()),
        |y| plain!(race.zip(xs, y), |x, y| axpy(a, x, y)),
    )
}

#[kernel]
#[inline(always)]
fn hydro(#[index] i: usize, factors: [f64; 3], y: &[f64], z: &[f64], x: &mut f64) {
    let [q, r, t] = factors;
    *x = q + y[i] * (r * z[i + 10] + t * z[i + 11]);
}

fn race_hydro(race: &Race) -> Timed {
    let (n, factors) = (race.size(1 << 17, 100), black_box([0.5, 0.25, 0.125]));
    let (y, z) = (fractions(0, n), fractions(1, n + 11));
    let (ys, zs) = (y.as_slice()?, z.as_slice()?);
    race.run(
        vec![0.0; n],
        |queue, x| hydro::launch(queue, n, factors, &y, &z, x.each_mut()),
        |x| plain!(race.each(x), |i, x| hydro(i, factors, ys, zs, x)),
    )
}

/// The real roots of a quadratic, or zeros.
#[kernel]
#[inline(always)]
fn quadratic(#[index] i: usize, a: &[f64], b: &[f64], c: &[f64], roots: &mut [f64; 2]) {
    let discriminant = b[i] * b[i] - 4.0 * a[i] * c[i];
    *roots = if discriminant >= 0.0 {
        let root = discriminant.sqrt();
        [(-b[i] + root) / (2.0 * a[i]), (-b[i] - root) / (2.0 * a[i])]
    } else {
        [0.0; 2]
    };
}

fn race_quadratic(race: &Race) -> Timed {
    let n = race.size(1 << 16, 100);
    let [a, b, c] = [0, 1, 2].map(|seed| digits(seed, n));
    let slices = [a.as_slice()?, b.as_slice()?, c.as_slice()?];
    race.run(
        vec![[1.0; 2]; n],
        |queue, roots| quadratic::launch(queue, n, &a, &b, &c, roots.each_mut()),
        |roots| {
            let [a, b, c] = slices;
            plain!(race.each(roots), |i, roots| quadratic(i, a, b, c, roots));
        },
    )
}

/// Planck's distribution.
#[kernel]
#[inline(always)]
fn planck(temperature: f64, frequency: &f64, radiance: &mut f64) {
    let frequency = frequency + 0.1;
    *radiance = frequency * frequency * frequency / ((frequency / temperature).exp() - 1.0);
}

fn race_planck(race: &Race) -> Timed {
    let (n, temperature) = (race.size(1 << 16, 100), black_box(0.7));
    let x = fractions(0, n);
    let xs = x.as_slice()?;
    race.run_with(
        vec![0.0; n],
        close,
        |queue, y| planck::launch(queue, n, temperature, x.each(), y.each_mut()),
        |y| plain!(race.zip(xs, y), |x, y| planck(temperature, x, y)),
    )
}

/// A finite impulse response filter.
#[kernel]
#[inline(always)]
fn fir(#[index] i: usize, taps: &[f32], x: &[f32], y: &mut f32) {
    *y = taps.iter().zip(&x[i..]).map(|(tap, x)| tap * x).sum();
}

fn race_fir(race: &Race) -> Timed {
    let (n, count) = race.size((1 << 16, 24), (100, 5));
    let (taps, x) = (fractions(0, count), fractions(1, n + count));
    let (weights, xs) = (taps.as_slice()?, x.as_slice()?);
    race.run(
        vec![0.0; n],
        |queue, y| fir::launch(queue, n, &taps, &x, y.each_mut()),
        |y| plain!(race.each(y), |i, y| fir(i, weights, xs, y)),
    )
}

/// The logistic map, which is one long chain of dependent operations.
#[kernel]
#[inline(always)]
fn logistic(steps: u32, rate: &f64, state: &mut f64) {
    *state = (0..steps).fold(0.5, |x, _| (3.0 + rate) * x * (1.0 - x));
}

fn race_logistic(race: &Race) -> Timed {
    let (n, steps) = race.size((1 << 12, 100), (100, 10));
    let rate = fractions(0, n);
    let rates = rate.as_slice()?;
    race.run(
        vec![0.0; n],
        |queue, x| logistic::launch(queue, n, steps, rate.each(), x.each_mut()),
        |x| plain!(race.zip(rates, x), |rate, x| logistic(steps, rate, x)),
    )
}

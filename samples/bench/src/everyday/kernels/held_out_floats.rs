//! Held-out kernels on floats: simulation, finance, statistics and geometry.

use std::f32::consts::TAU;

use super::prelude::*;

kernels! {
    "tridiagonal" => race_tridiagonal,
    "black-scholes" => race_black_scholes,
    "regression" => race_regression,
    "k-means" => race_k_means,
    "polygon" => race_polygon,
}

const MAX_LEVELS: usize = 64;

/// Implicit diffusion in one column of air, by the Thomas algorithm, as in PolyBench's ADI.
#[kernel]
#[inline(always)]
fn tridiagonal(#[index] column: usize, rates: &[f64], old: &[f64], new: &mut [f64]) {
    let n = new.len();
    let (rates, old) = (&rates[column * n..][..n], &old[column * n..][..n]);
    let mut upper = [0.0; MAX_LEVELS];
    upper[0] = -rates[0] / (1.0 + 2.0 * rates[0]);
    new[0] = old[0] / (1.0 + 2.0 * rates[0]);
    for i in 1..n {
        let pivot = 1.0 + 2.0 * rates[i] + rates[i] * upper[i - 1];
        upper[i] = -rates[i] / pivot;
        new[i] = (old[i] + rates[i] * new[i - 1]) / pivot;
    }
    for i in (0..n - 1).rev() {
        new[i] -= upper[i] * new[i + 1];
    }
}

fn race_tridiagonal(race: &Race) -> Timed {
    let [columns, levels] = race.size([1500, 60], [37, 7]);
    let [r, u] = [0, 1].map(|seed| fractions(seed, columns * levels));
    let (rates, old) = (r.as_slice()?, u.as_slice()?);
    race.run(
        vec![0.0; columns * levels],
        |queue, new| tridiagonal::launch(queue, columns, &r, &u, new.chunks_mut(levels)),
        |new| {
            plain!(race.rows(new, levels), |column, new| {
                tridiagonal(column, rates, old, new);
            });
        },
    )
}

#[derive(Clone, Copy)]
struct Contract {
    spot: f64,
    strike: f64,
    years: f64,
    is_call: bool,
}

/// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
#[inline(always)]
fn normal_cdf(x: f64) -> f64 {
    let k = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let high = 1.781_477_937 + k * (-1.821_255_978 + k * 1.330_274_429);
    let series = k * (0.319_381_530 + k * (-0.356_563_782 + k * high));
    let tail = 0.398_942_280_4 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

/// The price of a European option.
#[kernel]
#[inline(always)]
fn black_scholes(rate: f64, volatility: f64, option: &Contract, price: &mut f64) {
    let spread = volatility * option.years.sqrt();
    let drift = (rate + 0.5 * volatility * volatility) * option.years;
    let d1 = ((option.spot / option.strike).ln() + drift) / spread;
    let d2 = d1 - spread;
    let discounted = option.strike * (-rate * option.years).exp();
    *price = if option.is_call {
        option.spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    } else {
        discounted * normal_cdf(-d2) - option.spot * normal_cdf(-d1)
    };
}

fn race_black_scholes(race: &Race) -> Timed {
    let (n, (rate, volatility)) = (race.size(20_000, 101), black_box((0.02, 0.3)));
    let book = Buffer::from_fn(n, |i| Contract {
        spot: 50.0 + 100.0 * f64::from(fraction(0, i)),
        strike: 50.0 + 100.0 * f64::from(fraction(1, i)),
        years: 0.25 + 5.0 * f64::from(fraction(2, i)),
        is_call: fraction(3, i) < 0.5,
    });
    let options = book.as_slice()?;
    race.run_with(
        vec![0.0; n],
        close,
        |queue, out| black_scholes::launch(queue, n, rate, volatility, book.each(), out.each_mut()),
        |out| {
            plain!(race.zip(options, out), |option, price| {
                black_scholes(rate, volatility, option, price);
            });
        },
    )
}

/// The count, and the sums of x, y, x², xy and y².
type Sums = [f64; 6];

#[inline(always)]
fn add_sums(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|k| a[k] + b[k])
}

/// The sums for a least-squares line and a correlation, where a missing value is NaN.
#[kernel]
#[inline(always)]
fn regression(x: &f64, y: &f64, sums: &mut Sums) {
    if !x.is_nan() && !y.is_nan() {
        *sums = add_sums(*sums, [1.0, *x, *y, x * x, x * y, y * y]);
    }
}

fn race_regression(race: &Race) -> Timed {
    let (n, zero) = (race.size(200_000, 1001), [0.0; 6]);
    let [x, y] = [0, 1].map(|seed| {
        Buffer::from_fn(n, |i| match fraction(seed + 2, i) < 0.02 {
            true => f64::NAN,
            false => f64::from(digit(seed, i)),
        })
    });
    let (xs, ys) = (x.as_slice()?, y.as_slice()?);
    race.run(
        vec![zero],
        |queue, sums| regression::launch(queue, n, x.each(), y.each(), sums.reduce(zero, add_sums)),
        |sums| {
            sums[0] = plain!(race.fold(n, zero, add_sums), |range, sums| {
                for (x, y) in xs[range.clone()].iter().zip(&ys[range]) {
                    regression(x, y, sums);
                }
            });
        },
    )
}

/// The assignment step of k-means: a point's nearest centre.
#[kernel]
#[inline(always)]
fn k_means(#[index] i: usize, features: usize, points: &[f32], centres: &[f32], label: &mut u32) {
    let point = &points[i * features..][..features];
    let mut least = f32::INFINITY;
    for (number, centre) in centres.chunks_exact(features).enumerate() {
        let squares = point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c));
        let distance: f32 = squares.sum();
        if distance < least {
            (least, *label) = (distance, number as u32);
        }
    }
}

fn race_k_means(race: &Race) -> Timed {
    let [n, features, k] = race.size([10_000, 10, 12], [101, 3, 5]);
    let (p, c) = (fractions(0, n * features), fractions(1, k * features));
    let (points, centres) = (p.as_slice()?, c.as_slice()?);
    race.run(
        vec![u32::MAX; n],
        |queue, labels| k_means::launch(queue, n, features, &p, &c, labels.each_mut()),
        |labels| {
            plain!(race.each(labels), |i, label| {
                k_means(i, features, points, centres, label);
            });
        },
    )
}

/// Whether a point is in a polygon, by counting the edges that a ray from it crosses.
#[kernel]
#[inline(always)]
fn polygon(corners: &[[f32; 2]], point: &[f32; 2], is_inside: &mut bool) {
    let [x, y] = *point;
    let [mut x0, mut y0] = corners[corners.len() - 1];
    *is_inside = false;
    for &[x1, y1] in corners {
        if (y0 > y) != (y1 > y) && x < x0 + (x1 - x0) * (y - y0) / (y1 - y0) {
            *is_inside = !*is_inside;
        }
        (x0, y0) = (x1, y1);
    }
}

fn race_polygon(race: &Race) -> Timed {
    let (n, sides) = race.size((10_000, 50), (101, 7));
    let outline = Buffer::from_fn(sides, |i| {
        let (angle, radius) = (TAU * i as f32 / sides as f32, 0.3 + 0.2 * fraction(0, i));
        [0.5 + radius * angle.cos(), 0.5 + radius * angle.sin()]
    });
    let cloud = Buffer::from_fn(n, |i| [fraction(1, i), fraction(2, i)]);
    let (corners, points) = (outline.as_slice()?, cloud.as_slice()?);
    race.run(
        vec![false; n],
        |queue, out| polygon::launch(queue, n, &outline, cloud.each(), out.each_mut()),
        |out| plain!(race.zip(points, out), |at, out| polygon(corners, at, out)),
    )
}

//! Reductions. The peers keep one running accumulator, in each task under rayon.

use std::ops::Add;

use super::prelude::*;

kernels! {
    "dot" => race_dot,
    "trapezoid" => race_trapezoid,
    "least" => race_least,
    "thin-norm" => race_thin_norm,
}

#[kernel]
#[inline(always)]
fn inner_product(x: &f64, y: &f64, sum: &mut f64) {
    *sum += x * y;
}

fn race_dot(race: &Race) -> Timed {
    let n = race.size(1 << 17, 1000);
    let (x, y) = (digits(0, n), digits(1, n));
    let (xs, ys) = (x.as_slice()?, y.as_slice()?);
    race.run(
        vec![f64::MAX],
        |queue, sum| inner_product::launch(queue, n, x.each(), y.each(), sum.sum()),
        |sum| {
            sum[0] = plain!(race.fold(n, 0.0, f64::add), |range, sum| {
                for (x, y) in xs[range.clone()].iter().zip(&ys[range]) {
                    inner_product(x, y, sum);
                }
            });
        },
    )
}

/// Integrates 4 / (1 + x²).
#[kernel]
#[inline(always)]
fn trapezoid(#[index] i: usize, step: f64, area: &mut f64) {
    let x = (i as f64 + 0.5) * step;
    *area += step * 4.0 / (1.0 + x * x);
}

fn race_trapezoid(race: &Race) -> Timed {
    let n = race.size(1 << 17, 1000);
    let step = 1.0 / n as f64;
    race.run_with(
        vec![0.0],
        close,
        |queue, area| trapezoid::launch(queue, n, step, area.sum()),
        |area| {
            area[0] = plain!(race.fold(n, 0.0, f64::add), |range, area| {
                range.for_each(|i| trapezoid(i, step, area));
            });
        },
    )
}

/// The first of two values with their indices, unless the second is less.
#[inline(always)]
fn lesser(a: (f32, u32), b: (f32, u32)) -> (f32, u32) {
    if b.0 < a.0 { b } else { a }
}

#[kernel]
#[inline(always)]
fn least(#[index] i: usize, x: &f32, best: &mut (f32, u32)) {
    *best = lesser(*best, (*x, i as u32));
}

fn race_least(race: &Race) -> Timed {
    let (n, none) = (race.size(1 << 18, 1000), (f32::INFINITY, 0));
    let x = fractions(0, n);
    let xs = x.as_slice()?;
    race.run(
        vec![none],
        |queue, best| least::launch(queue, n, x.each(), best.reduce(none, lesser)),
        |best| {
            best[0] = plain!(race.fold(n, none, lesser), |range, best| {
                for (i, x) in range.clone().zip(&xs[range]) {
                    least(i, x, best);
                }
            });
        },
    )
}

/// The squared norm of a tall and thin matrix.
#[kernel]
#[inline(always)]
fn thin_norm(#[index] at: [usize; 2], matrix: Grid<'_, f32>, sum: &mut f32) {
    *sum += matrix[at] * matrix[at];
}

fn race_thin_norm(race: &Race) -> Timed {
    let shape @ [height, width] = race.size([1 << 15, 6], [100, 6]);
    let x = digits(0, height * width);
    let matrix = grid(&x, shape)?;
    race.run(
        vec![0.0],
        |queue, sum| thin_norm::launch(queue, shape, x.shaped(shape), sum.sum()),
        |sum| {
            sum[0] = plain!(race.fold(height, 0.0, f32::add), |rows, sum| {
                for y in rows {
                    (0..width).for_each(|x| thin_norm([y, x], matrix, sum));
                }
            });
        },
    )
}

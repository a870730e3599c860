//! Stencils, with each kind of boundary.

use super::prelude::*;

kernels! {
    "jacobi" => race_jacobi,
    "heat" => race_heat,
    "life" => race_life,
    "wave" => race_wave,
}

#[kernel]
#[inline(always)]
fn jacobi(#[index] [y, x]: [usize; 2], old: Grid<'_, f64>, new: &mut f64) {
    *new =
        0.2 * (old[[y, x]] + old[[y, x - 1]] + old[[y, x + 1]] + old[[y - 1, x]] + old[[y + 1, x]]);
}

fn race_jacobi(race: &Race) -> Timed {
    let shape @ [height, width] = race.size([400, 500], [9, 37]);
    let (cells, inside) = (fractions(0, height * width), || {
        [1..height - 1, 1..width - 1]
    });
    let old = grid(&cells, shape)?;
    race.run(
        vec![0.0; height * width],
        |queue, new| {
            let new = new.shaped_mut(shape).slice(inside()).each_mut();
            jacobi::launch(queue, inside(), cells.shaped(shape), new)
        },
        |new| plain!(race.cells(new, shape, 1), |at, new| jacobi(at, old, new)),
    )
}

/// Heat in a cube, whose faces keep their temperatures.
#[kernel]
#[inline(always)]
fn heat(#[index] [z, y, x]: [usize; 3], n: usize, old: &[f32], new: &mut f32) {
    let at = (z * n + y) * n + x;
    *new = old[at];
    if [z, y, x].iter().all(|&i| i > 0 && i < n - 1) {
        let around = old[at - 1] + old[at + 1] + old[at - n] + old[at + n];
        *new += 0.125 * (around + old[at - n * n] + old[at + n * n] - 6.0 * old[at]);
    }
}

fn race_heat(race: &Race) -> Timed {
    let n = race.size(60, 11);
    let cells = fractions(0, n * n * n);
    let old = cells.as_slice()?;
    race.run(
        vec![0.0; n * n * n],
        |queue, new| heat::launch(queue, [n; 3], n, &cells, new.each_mut()),
        |new| {
            plain!(race.rows(new, n * n), |z, plane| {
                for (y, row) in plane.chunks_mut(n).enumerate() {
                    for (x, new) in row.iter_mut().enumerate() {
                        heat([z, y, x], n, old, new);
                    }
                }
            });
        },
    )
}

/// Conway's Game of Life on a torus.
#[kernel]
#[inline(always)]
fn life(#[index] [y, x]: [usize; 2], old: Grid<'_, u8>, new: &mut u8) {
    let [height, width] = old.shape();
    let mut alive = 0;
    for dy in [height - 1, 0, 1] {
        for dx in [width - 1, 0, 1] {
            alive += old[[(y + dy) % height, (x + dx) % width]];
        }
    }
    *new = u8::from(alive == 3 || alive == 4 && old[[y, x]] == 1);
}

fn race_life(race: &Race) -> Timed {
    let shape @ [height, width] = race.size([300, 500], [9, 37]);
    let cells = Buffer::from_fn(height * width, |i| u8::from(fraction(0, i) < 0.3));
    let old = grid(&cells, shape)?;
    race.run(
        vec![0; height * width],
        |queue, new| life::launch(queue, shape, cells.shaped(shape), new.each_mut()),
        |new| plain!(race.cells(new, shape, 0), |at, new| life(at, old, new)),
    )
}

/// A wave on a ring, whose positions are one flat index.
#[kernel]
#[inline(always)]
fn wave(#[index] i: usize, now: &[f32], before: &mut f32) {
    let n = now.len();
    let curvature = now[(i + n - 1) % n] - 2.0 * now[i] + now[(i + 1) % n];
    *before = 2.0 * now[i] - *before + 0.25 * curvature;
}

fn race_wave(race: &Race) -> Timed {
    let n = race.size(200_000, 100);
    let heights = fractions(0, n);
    let now = heights.as_slice()?;
    race.run(
        vec![0.0; n],
        |queue, before| wave::launch(queue, n, &heights, before.each_mut()),
        |before| plain!(race.each(before), |i, before| wave(i, now, before)),
    )
}

//! The conjugate gradient method for Poisson's equation, with three launches in each iteration. The
//! host reads both sums, as a solver that tests for convergence does.

use super::prelude::*;

kernels! {
    "solver" => |race| race_solver(race, race.size(256, 9)),
    "small-solver" => |race| race_solver(race, race.size(32, 5)),
}

const ITERATIONS: usize = 8;

/// A cell's estimate of the solution, and its residual.
type Cell = [f64; 2];

/// Applies the Laplacian to the search direction, which is zero outside the grid.
#[kernel]
#[inline(always)]
fn laplacian(#[index] [y, x]: [usize; 2], p: Grid<'_, f64>, q: &mut f64, p_dot_q: &mut f64) {
    let at = |y, x| p.get([y, x]).copied().unwrap_or(0.0);
    let around = at(y.wrapping_sub(1), x) + at(y + 1, x) + at(y, x.wrapping_sub(1)) + at(y, x + 1);
    *q = 4.0 * p[[y, x]] - around;
    *p_dot_q += p[[y, x]] * *q;
}

#[kernel]
#[inline(always)]
fn descend(alpha: f64, p: &f64, q: &f64, cell: &mut Cell, norm: &mut f64) {
    cell[0] += alpha * p;
    cell[1] -= alpha * q;
    *norm += cell[1] * cell[1];
}

#[kernel]
#[inline(always)]
fn redirect(beta: f64, cell: &Cell, p: &mut f64) {
    *p = cell[1] + beta * *p;
}

fn race_solver(race: &Race, side: usize) -> Timed {
    let (shape, n) = ([side; 2], side * side);
    let start = Buffer::from_fn(n, |i| [0.0, f64::from(digit(0, i))]);
    let cells = start.as_slice()?;
    let first_norm: f64 = cells.iter().map(|cell| cell[1] * cell[1]).sum();
    let [mut p, mut q, mut peer_p, mut peer_q] = [(); 4].map(|()| Buffer::filled(n, 0.0));
    let (peer_p, peer_q) = (peer_p.as_mut_slice()?, peer_q.as_mut_slice()?);
    let mut sum = Buffer::filled(1, 0.0);
    race.run_with(
        vec![[0.0; 2]; n],
        |a: &Cell, b: &Cell| close(&a[0], &b[0]) && close(&a[1], &b[1]),
        |queue, state| {
            let (mut norm, mut beta) = (first_norm, 0.0);
            let mut last = queue.copy(&start, state)?;
            for _ in 0..ITERATIONS {
                redirect::launch(queue, n, beta, state.each(), p.each_mut())?;
                laplacian::launch(queue, shape, p.shaped(shape), q.each_mut(), sum.sum())?;
                let alpha = norm / sum.as_slice()?[0];
                last = descend::launch(
                    queue,
                    n,
                    alpha,
                    p.each(),
                    q.each(),
                    state.each_mut(),
                    sum.sum(),
                )?;
                let next = sum.as_slice()?[0];
                (norm, beta) = (next, next / norm);
            }
            Ok(last)
        },
        |state| {
            let (mut norm, mut beta) = (first_norm, 0.0);
            state.copy_from_slice(cells);
            for _ in 0..ITERATIONS {
                plain!(race.zip(state, peer_p), |cell, p| redirect(beta, cell, p));
                let direction = Grid::new(peer_p, shape).expect("it has a value for each cell");
                let p_dot_q = plain!(race.sum_rows(peer_q, side), |y, row, sum| {
                    for (x, q) in row.iter_mut().enumerate() {
                        laplacian([y, x], direction, q, sum);
                    }
                });
                let alpha = norm / p_dot_q;
                let next = plain!(race.sum_rows(state, side), |y, row, sum| {
                    let inputs = peer_p[y * side..].iter().zip(&peer_q[y * side..]);
                    for (cell, (p, q)) in row.iter_mut().zip(inputs) {
                        descend(alpha, p, q, cell, sum);
                    }
                });
                (norm, beta) = (next, next / norm);
            }
        },
    )
}

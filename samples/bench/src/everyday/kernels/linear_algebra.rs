//! Dense linear algebra, of the kinds in PolyBench.

use super::prelude::*;

kernels! {
    "gemv" => race_gemv,
    "gemv-transposed" => race_gemv_transposed,
    "naive-gemm" => race_naive_gemm,
    "shortest-paths" => race_shortest_paths,
}

#[kernel]
#[inline(always)]
fn gemv(#[index] row: usize, matrix: &[f32], x: &[f32], y: &mut f32) {
    let row = &matrix[row * x.len()..][..x.len()];
    *y = row.iter().zip(x).map(|(a, x)| a * x).sum();
}

fn race_gemv(race: &Race) -> Timed {
    let [height, width] = race.size([1000, 768], [37, 21]);
    let (a, x) = (fractions(0, height * width), fractions(1, width));
    let (matrix, xs) = (a.as_slice()?, x.as_slice()?);
    race.run(
        vec![0.0; height],
        |queue, y| gemv::launch(queue, height, &a, &x, y.each_mut()),
        |y| plain!(race.each(y), |row, y| gemv(row, matrix, xs, y)),
    )
}

#[kernel]
#[inline(always)]
fn gemv_transposed(#[index] column: usize, matrix: Grid<'_, f64>, x: &[f64], y: &mut f64) {
    *y = (0..x.len()).map(|row| matrix[[row, column]] * x[row]).sum();
}

fn race_gemv_transposed(race: &Race) -> Timed {
    let shape @ [height, width] = race.size([400, 1000], [21, 37]);
    let (a, x) = (fractions(0, height * width), fractions(1, height));
    let (matrix, xs) = (grid(&a, shape)?, x.as_slice()?);
    race.run(
        vec![0.0; width],
        |queue, y| gemv_transposed::launch(queue, width, a.shaped(shape), &x, y.each_mut()),
        |y| {
            plain!(race.each(y), |column, y| gemv_transposed(
                column, matrix, xs, y
            ))
        },
    )
}

#[kernel]
#[inline(always)]
fn naive_gemm(#[index] [y, x]: [usize; 2], n: usize, a: &[f32], b: &[f32], c: &mut f32) {
    *c = 0.0;
    for k in 0..n {
        *c += a[y * n + k] * b[k * n + x];
    }
}

fn race_naive_gemm(race: &Race) -> Timed {
    let n = race.size(150, 19);
    let (a, b) = (fractions(0, n * n), fractions(1, n * n));
    let (left, right) = (a.as_slice()?, b.as_slice()?);
    race.run(
        vec![0.0; n * n],
        |queue, c| naive_gemm::launch(queue, [n, n], n, &a, &b, c.each_mut()),
        |c| {
            plain!(race.cells(c, [n, n], 0), |at, c| naive_gemm(
                at, n, left, right, c
            ))
        },
    )
}

/// One step of the Floyd-Warshall algorithm.
#[kernel]
#[inline(always)]
fn shortest_paths(#[index] [from, to]: [usize; 2], via: usize, old: Grid<'_, u32>, new: &mut u32) {
    *new = old[[from, to]].min(old[[from, via]] + old[[via, to]]);
}

fn race_shortest_paths(race: &Race) -> Timed {
    let (n, via) = race.size((500, 7), (19, 7));
    let (shape, lengths) = ([n, n], Buffer::from_fn(n * n, |i| bits(0, i) % 1000));
    let old = grid(&lengths, shape)?;
    race.run(
        vec![0; n * n],
        |queue, new| {
            shortest_paths::launch(queue, shape, via, lengths.shaped(shape), new.each_mut())
        },
        |new| {
            plain!(race.cells(new, shape, 0), |at, new| shortest_paths(
                at, via, old, new
            ))
        },
    )
}

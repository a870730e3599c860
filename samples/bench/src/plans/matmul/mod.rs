//! The product of square matrices. On a CPU a lane keeps a column of 8 sums in registers. On a GPU
//! a group makes 64 x 64 through local memory, and each item 4 x 4 of that in registers.

use super::prelude::*;

const ROWS: usize = 8;

pub const PLAN: Plan = Plan {
    name: "matmul",
    entry: "run_matmul",
    unit: Unit::Rate("GFLOP/s"),
    mode: FloatMode::Contract,
    sizes: Sizes {
        quick: 128,
        cpu: 576,
        gpu: 4096,
    },
    sources: sources!(),
    problem,
    tercet,
    rayon: |inputs, c, n| {
        let (a, b) = (inputs[0].get::<f32>(), inputs[1].get());
        let bands = c
            .get_mut()
            .par_chunks_mut(ROWS * n)
            .zip(a.par_chunks(ROWS * n));
        bands.for_each(|(c, a)| widest!(band(a, b, c, n)));
    },
};

fn tercet(problem: &Problem) -> Prepared {
    let (n, style) = (problem.n, problem.style);
    let [a, b] = [0, 1].map(|at| problem.inputs[at].buffer());
    offload(problem, move |queue, c| {
        let (a, b, c) = (a.shaped([n, n]), b.shaped([n, n]), c.shaped_mut([n, n]));
        match style {
            Style::Cpu => {
                columns::launch(queue, [n / ROWS, n], a, b, c.tiles_mut(Fixed2::<ROWS, 1>))
            }
            Style::Gpu => {
                let (sa, sb) = (local::filled(Fixed2, 0.0), local::filled(Fixed2, 0.0));
                matmul::launch(
                    queue,
                    [n / 4, n / 4],
                    a,
                    b,
                    sa,
                    sb,
                    c.tiles_mut(Fixed2::<4, 4>),
                )
            }
        }
    })
}

#[kernel(contract)]
fn columns(
    #[index] [band, x]: [usize; 2],
    a: Grid<'_, f32>,
    b: Grid<'_, f32>,
    mut c: GridMut<'_, f32>,
) {
    let mut sums = [0.0; ROWS];
    for k in 0..a.shape()[1] {
        let b = b[[k, x]];
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum += a[[ROWS * band + row, k]] * b;
        }
    }
    for (row, &sum) in sums.iter().enumerate() {
        c[[row, 0]] = sum;
    }
}

#[kernel(group = [16, 16], contract)]
fn matmul(
    #[index] group: &mut Group<[usize; 2]>,
    a: Grid<'_, f32>,
    b: Grid<'_, f32>,
    mut sa: Shared<'_, f32, Fixed2<64, 16>>,
    mut sb: Shared<'_, f32, Fixed2<16, 64>>,
    mut c: GridMut<'_, f32>,
) {
    let ([gy, gx], [ty, tx]) = (group.id(), group.local_id());
    let mut sums = [[0.0; 4]; 4];
    for k0 in (0..a.shape()[1]).step_by(16) {
        group.write((sa.striped(), sb.striped()), |(sa, sb)| {
            sa.for_each(|([r, k], v)| *v = a[[64 * gy + r, k0 + k]]);
            sb.for_each(|([k, c], v)| *v = b[[k0 + k, 64 * gx + c]]);
        });
        for k in 0..16 {
            for (i, row) in sums.iter_mut().enumerate() {
                for (j, sum) in row.iter_mut().enumerate() {
                    *sum += sa[[4 * ty + i, k]] * sb[[k, 4 * tx + j]];
                }
            }
        }
    }
    for (i, row) in sums.iter().enumerate() {
        for (j, &sum) in row.iter().enumerate() {
            c[[i, j]] = sum;
        }
    }
}

#[inline(always)]
fn band(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    let rows: [&[f32]; ROWS] = std::array::from_fn(|row| &a[row * n..][..n]);
    for x in (0..n).step_by(LANES) {
        let mut sums = [[0.0f32; LANES]; ROWS];
        for (k, b) in (0..n).zip(b.chunks_exact(n)) {
            let b = &b[x..][..LANES];
            for (sums, row) in sums.iter_mut().zip(&rows) {
                let a = row[k];
                for lane in 0..LANES {
                    sums[lane] = a.mul_add(b[lane], sums[lane]);
                }
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            c[row * n + x..][..LANES].copy_from_slice(sums);
        }
    }
}

fn problem(n: usize, style: Style) -> Problem {
    let [a, b] = [0, 1].map(|seed| Array::from_fn(n * n, |i| noise::digit(seed, i)));
    let mut expected = Array::from_fn(n * n, |_| 0.0f32);
    let rows = expected
        .get_mut::<f32>()
        .par_chunks_mut(n)
        .zip(a.get::<f32>().par_chunks(n));
    rows.for_each(|(c, a)| {
        for (a, b) in a.iter().zip(b.get::<f32>().chunks(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    });
    Problem {
        n,
        style,
        inputs: vec![a, b],
        scratch_bytes: 0,
        expected,
        tolerance: None,
        work: 2.0 * (n as f64).powi(3),
        passes: vec![match style {
            Style::Cpu => Pass::grouped("run_columns", [n, n / ROWS, 1], [64, 1, 1]),
            Style::Gpu => Pass::grouped("run_matmul", [n / 4, n / 4, 1], [16, 16, 1]),
        }],
    }
}

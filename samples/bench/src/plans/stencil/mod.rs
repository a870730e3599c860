//! One step of diffusion in a cube: each inner cell from itself and its six neighbours.

use std::ops::Range;

use super::prelude::*;

pub const PLAN: Plan = Plan {
    name: "stencil",
    entry: "run_stencil",
    unit: Unit::Rate("G cells/s"),
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 34,
        cpu: 258,
        gpu: 514,
    },
    sources: sources!(),
    problem,
    tercet: |problem| {
        let (n, old) = (problem.n, problem.inputs[0].buffer());
        offload(problem, move |queue, new| {
            let cells = new.shaped_mut([n; 3]).slice(inside(n)).each_mut();
            stencil::launch(queue, inside(n), old.shaped([n; 3]), cells)
        })
    },
    rayon: |inputs, new, n| {
        let planes = new
            .get_mut()
            .par_chunks_mut(n * n)
            .enumerate()
            .skip(1)
            .take(n - 2);
        planes.for_each(|(z, new)| widest!(plane(inputs[0].get(), z, n, new)));
    },
};

#[kernel]
fn stencil(#[index] [z, y, x]: [usize; 3], old: Grid<'_, f32, [usize; 3]>, new: &mut f32) {
    let around = old[[z, y, x - 1]]
        + old[[z, y, x + 1]]
        + old[[z, y - 1, x]]
        + old[[z, y + 1, x]]
        + old[[z - 1, y, x]]
        + old[[z + 1, y, x]];
    *new = 0.4 * old[[z, y, x]] + 0.1 * around;
}

fn inside(n: usize) -> [Range<usize>; 3] {
    [1..n - 1, 1..n - 1, 1..n - 1]
}

#[inline(always)]
fn plane(old: &[f32], z: usize, n: usize, new: &mut [f32]) {
    for y in 1..n - 1 {
        let (at, len) = ((z * n + y) * n + 1, n - 2);
        let row = |first: usize| &old[first..][..len];
        let (own, west, east) = (row(at), row(at - 1), row(at + 1));
        let (north, south, below, above) =
            (row(at - n), row(at + n), row(at - n * n), row(at + n * n));
        let new = &mut new[y * n + 1..][..len];
        for x in 0..len {
            new[x] = 0.4 * own[x]
                + 0.1 * (west[x] + east[x] + north[x] + south[x] + below[x] + above[x]);
        }
    }
}

fn problem(n: usize, style: Style) -> Problem {
    let old = |i| noise::fraction(0, i);
    let untouched = f32::from_ne_bytes([crate::array::POISON; 4]);
    Problem {
        n,
        style,
        inputs: vec![Array::from_fn(n * n * n, old)],
        scratch_bytes: 0,
        expected: Array::from_fn(n * n * n, |i| {
            if [i % n, i / n % n, i / n / n]
                .iter()
                .any(|&at| at == 0 || at == n - 1)
            {
                return untouched;
            }
            let around = [i - 1, i + 1, i - n, i + n, i - n * n, i + n * n].map(old);
            0.4 * old(i) + 0.1 * around.iter().sum::<f32>()
        }),
        tolerance: None,
        work: (n - 2).pow(3) as f64,
        passes: vec![Pass::free("run_stencil", [n - 2; 3], [32, 4, 2])],
    }
}

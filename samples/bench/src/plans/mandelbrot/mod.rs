//! Divergence: each pixel's loop runs until its point escapes.

use super::prelude::*;

const LIMIT: u32 = 256;

pub const PLAN: Plan = Plan {
    name: "mandelbrot",
    entry: "run_mandelbrot",
    unit: Unit::Rate("G steps/s"),
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 32,
        cpu: 768,
        gpu: 8192,
    },
    sources: sources!(),
    problem,
    tercet: |problem| {
        let n = problem.n;
        offload(problem, move |queue, out| {
            mandelbrot::launch(queue, [n, n], pitch(n), out.each_mut())
        })
    },
    rayon: |_, out, n| {
        let rows = out.get_mut().par_chunks_mut(n).enumerate();
        rows.for_each(|(row, out)| widest!(in_lanes(row, pitch(n), out)));
    },
};

#[kernel]
fn mandelbrot(#[index] [row, column]: [usize; 2], pitch: f32, out: &mut u32) {
    let (cx, cy) = point(row, column, pitch);
    let (mut x, mut y, mut steps) = (0.0, 0.0, 0);
    while steps < LIMIT && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        steps += 1;
    }
    *out = steps;
}

fn pitch(n: usize) -> f32 {
    2.5 / n as f32
}

#[inline(always)]
fn point(row: usize, column: usize, pitch: f32) -> (f32, f32) {
    (column as f32 * pitch - 2.0, row as f32 * pitch - 1.25)
}

/// A point that has escaped never returns, so its lane runs on with no mask.
#[inline(always)]
fn in_lanes(row: usize, pitch: f32, out: &mut [u32]) {
    for (run, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let cx: [f32; LANES] = std::array::from_fn(|lane| point(row, run * LANES + lane, pitch).0);
        let (cy, mut xs, mut ys) = (point(row, 0, pitch).1, [0.0f32; LANES], [0.0f32; LANES]);
        let mut steps = [0; LANES];
        for _ in 0..LIMIT {
            let mut any = false;
            for lane in 0..LANES {
                let (x, y) = (xs[lane], ys[lane]);
                let inside = x * x + y * y <= 4.0;
                steps[lane] += u32::from(inside);
                any |= inside;
                (xs[lane], ys[lane]) = (x * x - y * y + cx[lane], 2.0 * x * y + cy);
            }
            if !any {
                break;
            }
        }
        *out = steps;
    }
}

fn problem(n: usize, style: Style) -> Problem {
    let expected = Array::from_fn(n * n, |i| {
        let mut steps = 0;
        mandelbrot([i / n, i % n], pitch(n), &mut steps);
        steps
    });
    Problem {
        n,
        style,
        inputs: Vec::new(),
        scratch_bytes: 0,
        work: expected
            .get::<u32>()
            .iter()
            .map(|&steps| f64::from(steps))
            .sum(),
        expected,
        tolerance: None,
        passes: vec![Pass::grouped("run_mandelbrot", [n, n, 1], [32, 8, 1])],
    }
}

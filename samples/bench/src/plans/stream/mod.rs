//! Memory bandwidth: four loops over arrays of `f64` that no cache holds.

use super::prelude::*;

const SCALAR: f64 = 0.4;
/// The elements in one of rayon's tasks.
const RUN: usize = 1 << 14;

pub const COPY: Plan = Plan {
    name: "copy",
    entry: "run_copy",
    unit: Unit::Rate("GB/s"),
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 2 * RUN,
        cpu: 1 << 24,
        gpu: 1 << 27,
    },
    sources: sources!(),
    problem: |n, style| problem(n, style, "run_copy", 1, |a, _| a),
    tercet: |problem| {
        let a = problem.inputs[0].buffer();
        offload(problem, move |queue, out| {
            copy::launch(queue, a.len(), a.each(), out.each_mut())
        })
    },
    rayon: |inputs, out, _| with_rayon(inputs, out, |a, _| a),
};

pub const MUL: Plan = Plan {
    name: "mul",
    entry: "run_mul",
    problem: |n, style| problem(n, style, "run_mul", 1, |a, _| SCALAR * a),
    tercet: |problem| {
        let a = problem.inputs[0].buffer();
        offload(problem, move |queue, out| {
            mul::launch(queue, a.len(), a.each(), out.each_mut())
        })
    },
    rayon: |inputs, out, _| with_rayon(inputs, out, |a, _| SCALAR * a),
    ..COPY
};

pub const ADD: Plan = Plan {
    name: "add",
    entry: "run_add",
    problem: |n, style| problem(n, style, "run_add", 2, |a, b| a + b),
    tercet: |problem| {
        let [a, b] = [0, 1].map(|at| problem.inputs[at].buffer());
        offload(problem, move |queue, out| {
            add::launch(queue, a.len(), a.each(), b.each(), out.each_mut())
        })
    },
    rayon: |inputs, out, _| with_rayon(inputs, out, |a, b| a + b),
    ..COPY
};

pub const TRIAD: Plan = Plan {
    name: "triad",
    entry: "run_triad",
    problem: |n, style| problem(n, style, "run_triad", 2, |a, b| a + SCALAR * b),
    tercet: |problem| {
        let [a, b] = [0, 1].map(|at| problem.inputs[at].buffer());
        offload(problem, move |queue, out| {
            triad::launch(queue, a.len(), a.each(), b.each(), out.each_mut())
        })
    },
    rayon: |inputs, out, _| with_rayon(inputs, out, |a, b| a + SCALAR * b),
    ..COPY
};

#[kernel]
fn copy(a: &f64, out: &mut f64) {
    *out = *a;
}

#[kernel]
fn mul(a: &f64, out: &mut f64) {
    *out = SCALAR * a;
}

#[kernel]
fn add(a: &f64, b: &f64, out: &mut f64) {
    *out = a + b;
}

#[kernel]
fn triad(a: &f64, b: &f64, out: &mut f64) {
    *out = a + SCALAR * b;
}

fn with_rayon(inputs: &[Array], out: &mut Array, operation: impl Fn(f64, f64) -> f64 + Sync) {
    let [a, b] = [0, inputs.len() - 1].map(|at| inputs[at].get::<f64>().par_chunks(RUN));
    let runs = (out.get_mut::<f64>().par_chunks_mut(RUN), a, b).into_par_iter();
    runs.for_each(|(out, a, b)| {
        widest!(for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
            *out = operation(a, b);
        })
    });
}

fn problem(
    n: usize,
    style: Style,
    entry: &'static str,
    inputs: u32,
    operation: fn(f64, f64) -> f64,
) -> Problem {
    let value = |seed, i| f64::from(noise::fraction(seed, i));
    Problem {
        n,
        style,
        inputs: Vec::from_iter((0..inputs).map(|seed| Array::from_fn(n, |i| value(seed, i)))),
        scratch_bytes: 0,
        expected: Array::from_fn(n, |i| operation(value(0, i), value(1, i))),
        tolerance: None,
        work: f64::from(inputs + 1) * 8.0 * n as f64,
        passes: vec![Pass::linear(entry, n)],
    }
}

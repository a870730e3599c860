//! The cost of a launch and its wait. Each of 256 items stores its index and does nothing else,
//! since a kernel that is wholly empty could be skipped unseen.

use super::prelude::*;

pub const PLAN: Plan = Plan {
    name: "launch",
    entry: "run_launch",
    unit: Unit::Latency,
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 256,
        cpu: 256,
        gpu: 256,
    },
    sources: sources!(),
    problem: |n, style| Problem {
        n,
        style,
        inputs: Vec::new(),
        scratch_bytes: 0,
        expected: Array::from_fn(n, |i| i as u32),
        tolerance: None,
        work: 1.0,
        passes: vec![Pass::linear("run_launch", n)],
    },
    tercet: |problem| {
        offload(problem, |queue, out| {
            launch::launch(queue, out.len(), out.each_mut())
        })
    },
    rayon: |_, out, _| {
        let items = out
            .get_mut::<u32>()
            .par_iter_mut()
            .enumerate()
            .with_min_len(64);
        items.for_each(|(i, out)| *out = i as u32);
    },
};

#[kernel]
fn launch(#[index] i: usize, out: &mut u32) {
    *out = i as u32;
}

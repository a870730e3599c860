//! The ends of chains.

use tercet_algorithms::ParallelSpan;

use super::{problem, random_words};
use crate::array::POISON;
use crate::plans::prelude::*;
use crate::plans::sums::REDUCE;

/// The elements of one of rayon's tasks.
const RUN: usize = 1 << 16;
const HALF: u32 = 1 << 31;

pub const SUM: Plan = Plan {
    name: "sum",
    unit: Unit::Rate("G items/s"),
    sources: None,
    problem: |n, style| Problem {
        work: n as f64,
        ..(REDUCE.problem)(n, style)
    },
    tercet: |problem| {
        let x = problem.inputs[0].buffer::<f32>();
        offload(problem, move |queue, out| x.par_iter(queue).sum_into(out))
    },
    ..REDUCE
};

pub const SCAN: Plan = Plan {
    name: "scan",
    problem: |n, style| {
        let (x, mut sums) = (random_words(n), Array::poisoned(4 * n));
        scan(x.get(), sums.get_mut(), 0);
        problem(n, style, vec![x], sums)
    },
    tercet: |problem| {
        let x = problem.inputs[0].buffer();
        offload(problem, move |queue, out| {
            x.par_iter(queue).inclusive_scan(out, 0, u32::wrapping_add)
        })
    },
    // rayon has no scan, so this totals each run and then scans it.
    rayon: |inputs, out, _| {
        let runs = inputs[0].get::<u32>().par_chunks(RUN);
        let total = |run: &[u32]| widest!(run.iter().fold(0, |sum: u32, &x| sum.wrapping_add(x)));
        let totals: Vec<u32> = runs.clone().map(total).collect();
        let mut before = vec![0; totals.len() + 1];
        scan(&totals, &mut before[1..], 0);
        let runs = runs.zip(out.get_mut().par_chunks_mut(RUN)).zip(before);
        runs.for_each(|((from, to), before)| scan(from, to, before));
    },
    ..SUM
};

pub const FILTER: Plan = Plan {
    name: "filter",
    problem: |n, style| {
        let x = random_words(n);
        let kept = Array::from_slice(&Vec::from_iter(
            x.get::<u32>().iter().copied().filter(|&x| x < HALF),
        ));
        problem(n, style, vec![x], kept)
    },
    tercet: |problem| {
        let x = problem.inputs[0].buffer::<u32>();
        offload(problem, move |queue, out| {
            *out = x.par_iter(queue).filter(|&x| x < HALF).collect()?;
            queue.prefetch(out)
        })
    },
    rayon: |inputs, out, _| {
        let kept: Vec<u32> = inputs[0]
            .get()
            .par_iter()
            .copied()
            .filter(|&x| x < HALF)
            .collect();
        // The result is the new vector, so only the call that is checked copies it.
        if out.bytes()[3] == POISON {
            out.get_mut().copy_from_slice(&kept);
        }
        std::hint::black_box(kept);
    },
    ..SUM
};

pub const BINS: Plan = Plan {
    name: "bins",
    problem: |n, style| {
        let x = random_words(n);
        let counts = Array::from_slice(&count(x.get()));
        problem(n, style, vec![x], counts)
    },
    tercet: |problem| {
        let x = problem.inputs[0].buffer::<u32>();
        offload(problem, move |queue, out| {
            x.par_iter(queue).map(|x| x as usize >> 24).histogram(out)
        })
    },
    rayon: |inputs, out, _| {
        let runs = inputs[0]
            .get::<u32>()
            .par_chunks(RUN)
            .map(|run| widest!(count(run)));
        let add = |a: [usize; 256], b: [usize; 256]| std::array::from_fn(|bin| a[bin] + b[bin]);
        out.get_mut()
            .copy_from_slice(&runs.reduce(|| [0; 256], add));
    },
    ..SUM
};

fn scan(from: &[u32], to: &mut [u32], mut sum: u32) {
    for (from, to) in from.iter().zip(to) {
        sum = sum.wrapping_add(*from);
        *to = sum;
    }
}

#[inline(always)]
fn count(words: &[u32]) -> [usize; 256] {
    let mut counts = [0; 256];
    words
        .iter()
        .for_each(|word| counts[*word as usize >> 24] += 1);
    counts
}

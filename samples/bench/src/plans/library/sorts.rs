//! Sorts of random words. A sort in place first copies them, and that is timed too.

use tercet_algorithms::{sort, sort_by};

use super::sequences::SUM;
use super::{problem, random_words};
use crate::plans::prelude::*;

pub const SORT: Plan = Plan {
    name: "sort",
    sizes: Sizes {
        quick: 5000,
        cpu: 1 << 24,
        gpu: 1 << 28,
    },
    problem: |n, style| {
        let (x, mut sorted) = (random_words(n), random_words(n));
        sorted.get_mut::<u32>().par_sort_unstable();
        problem(n, style, vec![x], sorted)
    },
    tercet: |problem| {
        let x = problem.inputs[0].buffer::<u32>();
        offload(problem, move |queue, out| {
            queue.copy(&x, out).and_then(|_| sort(queue, out))
        })
    },
    rayon: |inputs, out, _| copied(inputs, out).par_sort_unstable(),
    ..SUM
};

pub const SORT_BY: Plan = Plan {
    name: "sort-by",
    sizes: Sizes {
        quick: 500,
        cpu: 1 << 22,
        gpu: 1 << 26,
    },
    tercet: |problem| {
        let x = problem.inputs[0].buffer::<u32>();
        offload(problem, move |queue, out| {
            queue
                .copy(&x, out)
                .and_then(|_| sort_by(queue, out, u32::cmp))
        })
    },
    rayon: |inputs, out, _| copied(inputs, out).par_sort_by(u32::cmp),
    ..SORT
};

pub fn copied<'a>(inputs: &[Array], out: &'a mut Array) -> &'a mut [u32] {
    let runs = out.get_mut::<u32>().par_chunks_mut(1 << 16);
    (runs.zip(inputs[0].get().par_chunks(1 << 16))).for_each(|(to, from)| to.copy_from_slice(from));
    out.get_mut()
}

//! Counts the bytes of `n` words. On a CPU each run of words has counts of its own, which are then
//! added up. On a GPU each group counts with local atomics, and adds with global ones.

use tercet::atomic::Ordering::Relaxed;

use super::prelude::*;

const BINS: usize = 256;
/// The words of a run, and of a group.
const RUN: usize = 1 << 14;

pub const PLAN: Plan = Plan {
    name: "histogram",
    entry: "run_histogram",
    unit: Unit::Rate("GB/s"),
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 2 * RUN,
        cpu: 1 << 23,
        gpu: 1 << 28,
    },
    sources: sources!(),
    problem,
    tercet,
    rayon: |inputs, out, _| {
        let runs = inputs[0].get::<u32>().par_chunks(RUN);
        let counts = runs.map(|run| widest!(count(run))).reduce(
            || [0; BINS],
            |a, b| std::array::from_fn(|bin| a[bin] + b[bin]),
        );
        out.get_mut::<[u32; BINS]>()[0] = counts;
    },
};

fn tercet(problem: &Problem) -> Prepared {
    let (runs, words) = (problem.n / RUN, problem.inputs[0].buffer());
    if problem.style == Style::Gpu {
        return offload(problem, move |queue, counts| {
            queue.parallel_for(BINS, counts.each_mut(), |_, count| *count = 0)?;
            histogram::launch(
                queue,
                runs * BINS,
                &words,
                local::atomic(BINS, 0),
                counts.atomic(),
            )
        });
    }
    let mut partials = Buffer::filled(runs, [0; BINS]);
    offload(problem, move |queue, counts| {
        count_run::launch(queue, runs, &words, partials.each_mut())?;
        merge::launch(queue, BINS, &partials, counts.each_mut())
    })
}

#[kernel]
fn count_run(#[index] run: usize, words: &[u32], counts: &mut [u32; BINS]) {
    *counts = count(&words[run * RUN..][..RUN]);
}

#[kernel]
fn merge(#[index] bin: usize, partials: &[[u32; BINS]], count: &mut u32) {
    *count = partials.iter().map(|counts| counts[bin]).sum();
}

#[kernel(group = 256)]
fn histogram(
    #[index] group: &mut Group,
    words: &[u32],
    own: &[Atomic<u32>],
    counts: &[Atomic<u32>],
) {
    let (words, id, own) = (
        &words[group.id() * RUN..][..RUN],
        group.local_id(),
        &own[..BINS],
    );
    for step in 0..RUN / BINS {
        for byte in words[step * BINS + id].to_le_bytes() {
            own[usize::from(byte)].fetch_add(1, Relaxed);
        }
    }
    group.barrier();
    counts[id].fetch_add(own[id].load(Relaxed), Relaxed);
}

#[inline(always)]
fn count(words: &[u32]) -> [u32; BINS] {
    let mut counts = [0; BINS];
    for word in words {
        for byte in word.to_le_bytes() {
            counts[usize::from(byte)] += 1;
        }
    }
    counts
}

fn problem(n: usize, style: Style) -> Problem {
    let words = Array::from_fn(n, |i| noise::bits(0, i));
    let mut expected = [0u32; BINS];
    words
        .bytes()
        .iter()
        .for_each(|&byte| expected[usize::from(byte)] += 1);
    let runs = n / RUN;
    Problem {
        n,
        style,
        inputs: vec![words],
        scratch_bytes: runs * size_of_val(&expected),
        expected: Array::from_slice(&expected),
        tolerance: None,
        work: (4 * n) as f64,
        passes: match style {
            Style::Cpu => vec![
                Pass::grouped("count_run", [runs, 1, 1], [1, 1, 1]),
                Pass::linear("merge", BINS),
            ],
            Style::Gpu => vec![
                Pass::linear("clear", BINS),
                Pass::grouped("run_histogram", [runs * BINS, 1, 1], [BINS, 1, 1]),
            ],
        },
    }
}

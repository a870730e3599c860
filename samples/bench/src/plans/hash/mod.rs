//! Integer arithmetic: 32-bit MurmurHash3 of a 16-byte key, 16 times over, each seeded by the last.

use super::prelude::*;

const ROUNDS: usize = 16;
/// The keys in one of rayon's tasks.
const RUN: usize = 1024;

type Key = [u32; 4];

pub const PLAN: Plan = Plan {
    name: "hash",
    entry: "run_hash",
    unit: Unit::Rate("G hashes/s"),
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 2 * RUN,
        cpu: 1 << 20,
        gpu: 1 << 26,
    },
    sources: sources!(),
    problem,
    tercet: |problem| {
        let keys = problem.inputs[0].buffer();
        offload(problem, move |queue, out| {
            hash::launch(queue, keys.len(), keys.each(), out.each_mut())
        })
    },
    rayon: |inputs, out, _| {
        let runs = out
            .get_mut()
            .par_chunks_mut(RUN)
            .zip(inputs[0].get().par_chunks(RUN));
        runs.for_each(|(out, keys)| widest!(in_lanes(keys, out)));
    },
};

#[kernel]
fn hash(key: &Key, out: &mut u32) {
    *out = (0..ROUNDS).fold(0, |seed, _| murmur(*key, seed));
}

#[inline(always)]
fn murmur(key: Key, seed: u32) -> u32 {
    let mut h = seed;
    for word in key {
        h ^= word
            .wrapping_mul(0xcc9e_2d51)
            .rotate_left(15)
            .wrapping_mul(0x1b87_3593);
        h = h.rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
    }
    h ^= size_of::<Key>() as u32;
    h = (h ^ h >> 16).wrapping_mul(0x85eb_ca6b);
    h = (h ^ h >> 13).wrapping_mul(0xc2b2_ae35);
    h ^ h >> 16
}

#[inline(always)]
fn in_lanes(keys: &[Key], out: &mut [u32]) {
    for (keys, out) in keys
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(out.as_chunks_mut::<LANES>().0)
    {
        let [a, b, c, d]: [[u32; LANES]; 4] = [0, 1, 2, 3].map(|word| keys.map(|key| key[word]));
        let mut seeds = [0; LANES];
        for _ in 0..ROUNDS {
            for lane in 0..LANES {
                seeds[lane] = murmur([a[lane], b[lane], c[lane], d[lane]], seeds[lane]);
            }
        }
        *out = seeds;
    }
}

fn problem(n: usize, style: Style) -> Problem {
    let key = |i| [0, 1, 2, 3].map(|seed| noise::bits(seed, i));
    Problem {
        n,
        style,
        inputs: vec![Array::from_fn(n, key)],
        scratch_bytes: 0,
        expected: Array::from_fn(n, |i| {
            let mut out = 0;
            hash(&key(i), &mut out);
            out
        }),
        tolerance: None,
        work: (n * ROUNDS) as f64,
        passes: vec![Pass::linear("run_hash", n)],
    }
}

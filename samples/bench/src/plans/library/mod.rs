//! The algorithms of `tercet-algorithms`, whose peers are libraries.

mod products;
mod sequences;
mod sorts;

use super::prelude::*;
pub use sorts::copied;

pub const ALL: [&Plan; 8] = [
    &sequences::SUM,
    &sequences::SCAN,
    &sequences::FILTER,
    &sequences::BINS,
    &sorts::SORT,
    &sorts::SORT_BY,
    &products::GEMM,
    &products::GEMM_BF16,
];

/// One whose result must match bit for bit, and whose work is its `n` elements.
fn problem(n: usize, style: Style, inputs: Vec<Array>, expected: Array) -> Problem {
    Problem {
        n,
        style,
        inputs,
        scratch_bytes: 0,
        expected,
        tolerance: None,
        work: n as f64,
        passes: Vec::new(),
    }
}

fn random_words(n: usize) -> Array {
    Array::from_fn(n, |i| noise::bits(0, i))
}

//! Products of square matrices. Their elements are small whole numbers, so any order of sums is exact.

use half::bf16;
use tercet_algorithms::matmul;

use super::problem;
use super::sequences::SUM;
use crate::plans::prelude::*;

pub const GEMM: Plan = Plan {
    name: "gemm",
    unit: Unit::Rate("GFLOP/s"),
    mode: FloatMode::Contract,
    sizes: Sizes {
        quick: 40,
        cpu: 2048,
        gpu: 4096,
    },
    problem: |n, style| product(n, style, |x| x, |x| x),
    tercet: |problem| {
        let (n, [a, b]) = (
            problem.n,
            [0, 1].map(|at| problem.inputs[at].buffer::<f32>()),
        );
        offload(problem, move |queue, out| {
            matmul(queue, [n; 3], &a, &b, out)
        })
    },
    rayon: |inputs, out, n| multiply(inputs, out, n, |x: f32| x),
    ..SUM
};

pub const GEMM_BF16: Plan = Plan {
    name: "gemm-bf16",
    sizes: Sizes {
        quick: 40,
        cpu: 1024,
        gpu: 4096,
    },
    problem: |n, style| product(n, style, |x| bf16::from_f32(x).to_bits(), widen),
    tercet: |problem| {
        let factors = |at: usize| {
            Buffer::from_iter(
                problem.inputs[at]
                    .get()
                    .iter()
                    .copied()
                    .map(bf16::from_bits),
            )
        };
        let (n, a, b) = (problem.n, factors(0), factors(1));
        offload(problem, move |queue, out| {
            matmul(queue, [n; 3], &a, &b, out)
        })
    },
    rayon: |inputs, out, n| multiply(inputs, out, n, widen),
    ..GEMM
};

#[inline(always)]
fn widen(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

fn product<T: bytemuck::Pod + Element>(
    n: usize,
    style: Style,
    narrow: impl Fn(f32) -> T + Sync,
    widen: impl Fn(T) -> f32 + Sync,
) -> Problem {
    let inputs =
        Vec::from([0, 1].map(|seed| Array::from_fn(n * n, |i| narrow(noise::digit(seed, i)))));
    let mut expected = Array::poisoned(4 * n * n);
    multiply(&inputs, &mut expected, n, widen);
    Problem {
        work: 2.0 * (n as f64).powi(3),
        ..problem(n, style, inputs, expected)
    }
}

/// The plain loop, which is the reference and no rival.
fn multiply<T: bytemuck::Pod + Element>(
    inputs: &[Array],
    out: &mut Array,
    n: usize,
    widen: impl Fn(T) -> f32 + Sync,
) {
    let [a, b] = [0, 1].map(|at| inputs[at].get::<T>());
    let rows = out.get_mut::<f32>().par_chunks_mut(n).zip(a.par_chunks(n));
    rows.for_each(|(sums, a)| {
        sums.fill(0.0);
        for (&a, b) in a.iter().zip(b.chunks(n)) {
            widest!(for (sum, &b) in sums.iter_mut().zip(b) {
                *sum += widen(a) * widen(b);
            });
        }
    });
}

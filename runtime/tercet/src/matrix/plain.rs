//! A product with no matrix unit: each item fetches the factors of its own sums.

use super::{DEPTH, Layout, Operand, Sum, unroll};

/// The factors `4 * quad` to `4 * quad + 3`. They are fetched together, so that where they lie side by
/// side that is one load.
#[inline]
pub(super) fn four<T>(quad: usize, factor: impl Fn(usize) -> T) -> [T; 4] {
    let k = quad.wrapping_mul(4);
    [factor(k), factor(k | 1), factor(k | 2), factor(k | 3)]
}

#[inline]
pub(super) fn multiply_add<T: Operand, const H: usize, const W: usize>(
    sums: &mut [[T::Sum; W]; H],
    layout: Layout<H, W>,
    a: impl Fn([usize; 2]) -> T,
    b: impl Fn([usize; 2]) -> T,
) {
    for quad in 0..const { DEPTH / 4 } {
        let mut rows = const { [[T::Sum::ZERO; 4]; H] };
        unroll::<H, 1>(|i| rows[i] = four(quad, |k| a([layout.row(i), k]).widen()));
        unroll::<W, 1>(|j| {
            let column = four(quad, |k| b([k, layout.column(j)]).widen());
            unroll::<4, 1>(|k| {
                unroll::<H, 1>(|i| sums[i][j] = rows[i][k].mul_add(column[k], sums[i][j]));
            });
        });
    }
}

//! The innermost loop of a product on a CPU, which keeps a tile of sums in vector registers.
//!
//! | vectors | registers | lines in a panel | vectors of sums |
//! |---|--:|--:|--:|
//! | AVX-512 | 32 | [`WIDE`] | 24 |
//! | AVX2 | 16 | 1 | 12 |
//! | NEON | 32 | 1 | 24 |
//!
//! It is scalar code with constant indices, which LLVM's straight-line vectoriser makes into vectors.

use tercet::matrix::Sum;

/// The number of rows in a tile.
pub(super) const ROWS: usize = 6;
/// The number of lines across a tile, where one vector holds a line.
pub(super) const WIDE: usize = 4;
pub(super) const LINE_BYTES: usize = 64;

/// A cache line of `L` sums.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line<S, const L: usize>(pub(super) [S; L]);

pub(super) type Tile<S, const L: usize, const N: usize> = [[Line<S, L>; N]; ROWS];

impl<S: Sum, const L: usize> Line<S, L> {
    /// Writes a line of the first `len` values of `element`, or as many as fit, and then zeros.
    ///
    /// # Safety
    /// `to` may be written.
    #[inline(always)]
    pub(super) unsafe fn fill(to: *mut Self, len: usize, element: impl Fn(usize) -> S) {
        let mut line = Self([S::ZERO; L]);
        // SAFETY: the caller may write the line, and `x` is below its length.
        unsafe {
            if len >= L {
                for x in 0..L {
                    line.0[x] = element(x);
                }
                return to.write(line);
            }
            to.write(line);
            for x in 0..len {
                (*to).0[x] = element(x);
            }
        }
    }

    /// Copies the first `len` sums of a line, or all that it has.
    ///
    /// # Safety
    /// `from` may be read, and that many sums at `to` written.
    #[inline(always)]
    pub(super) unsafe fn store(from: *const Self, to: *mut S, len: usize) {
        // SAFETY: the caller may make these accesses, and an array has its elements' alignment.
        unsafe {
            if len >= L {
                return to.cast::<[S; L]>().write((*from).0);
            }
            for x in 0..len {
                to.add(x).write((*from).0[x]);
            }
        }
    }
}

/// Adds `depth` terms to each sum of `tile`, in order.
///
/// # Safety
/// `tile` may be read and written. `panel` and each row of `band` have `depth` elements to read.
#[inline(always)]
pub(super) unsafe fn add_terms<S: Sum, const L: usize, const N: usize>(
    tile: *mut Tile<S, L, N>,
    band: [*const S; ROWS],
    panel: *const [Line<S, L>; N],
    depth: usize,
) {
    // These nests are too large for LLVM to unroll, and only a constant index leaves a sum in a register.
    macro_rules! each_sum {
        ($y:ident, $line:ident, $x:ident => $body:expr) => {
            unroll!($y in [0, 1, 2, 3, 4, 5] below ROWS => {
                unroll!($line in [0, 1, 2, 3] below N => for $x in 0..L { $body });
            })
        };
    }
    macro_rules! unroll {
        ($name:ident in [$($index:literal),+] below $end:ident => $body:expr) => {{
            const { assert!($end <= [$($index),+].len()) };
            $(if const { $index < $end } {
                let $name = $index % $end;
                $body
            })+
        }};
    }
    let mut sums = [[[S::ZERO; L]; N]; ROWS];
    // SAFETY: the caller may use the tile, and `term` is below `depth`.
    unsafe {
        each_sum!(y, line, x => sums[y][line][x] = (*tile)[y][line].0[x]);
        for term in 0..depth {
            let (column, row) = (band.map(|row| row.add(term).read()), &*panel.add(term));
            each_sum!(y, line, x => {
                sums[y][line][x] = column[y].mul_add(row[line].0[x], sums[y][line][x])
            });
        }
        each_sum!(y, line, x => (*tile)[y][line].0[x] = sums[y][line][x]);
    }
}

/// Asks for some cache lines from `start` on, which need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch<T>(start: *const T, lines: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..lines {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, which never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_byte_add(line * LINE_BYTES).cast()) };
    }
}

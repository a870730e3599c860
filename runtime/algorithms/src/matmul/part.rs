//! One thread's part of a product, computed as in Goto's algorithm.
//!
//! It packs a *block* of `b` into *panels*, which stay in the second-level cache while each *band* of
//! rows of `a` passes them. A band and a panel make a *tile* of sums, which stays in registers.

use std::ops::Range;

use tercet::matrix::{Operand, Sum};

use super::Factor;
use super::micro_kernel::{LINE_BYTES, Line, ROWS, Tile, WIDE, add_terms, prefetch};

/// The maximum number of lines in a block of narrow panels, and of wide ones. Each fills half the
/// second-level cache of most processors that use it.
pub(super) const BLOCK_LINES: [usize; 2] = [(256 << 10) / LINE_BYTES, (512 << 10) / LINE_BYTES];

/// Whether factors have the type of sums, so that `a` is read where it lies.
pub(super) const fn is_sum<T: Factor>() -> bool {
    size_of::<T>() == size_of::<T::Sum>()
}

/// Some rows and columns of the product, and the memory in which one thread computes them.
///
/// Its methods require that the matrices have their shapes, that nothing else uses this part of `c` or
/// the scratch memory, and that the ranges they are given lie in the part and in `0..k`.
pub(super) struct Part<T: Factor, const L: usize> {
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
    pub(super) n: usize,
    pub(super) k: usize,
    /// The number of terms in each slice but the last.
    pub(super) depth: usize,
    pub(super) a: *const T,
    pub(super) b: *const T,
    pub(super) c: *mut T::Sum,
    pub(super) block: *mut Line<T::Sum, L>,
    /// The length of `block`, which is at least `depth`.
    pub(super) block_lines: usize,
    /// Room for a band of a slice, if factors must be widened.
    pub(super) band: *mut T::Sum,
    /// Room for a wide tile.
    pub(super) tile: *mut Line<T::Sum, L>,
}

impl<T: Factor, const L: usize> Part<T, L> {
    /// Chooses the tile that fills the processor's registers.
    ///
    /// `host` runs code for the baseline, where `mul_add` is a call, so it has copies for later levels.
    /// A compiled kernel detects no features, and its sub-group has a vector's `lanes`, so its image
    /// keeps only one form.
    ///
    /// # Safety
    /// See [`Part`].
    #[inline(always)]
    pub(super) unsafe fn multiply_by_level(&self, lanes: usize) {
        // SAFETY: the caller meets the part's requirements, and each copy's features were detected.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx512f") {
                return self.multiply_with_avx512();
            } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                return self.multiply_with_avx2();
            }
            match lanes * size_of::<f32>() == LINE_BYTES {
                true => self.multiply::<WIDE>(),
                false => self.multiply::<1>(),
            }
        }
    }

    /// # Safety
    /// See [`Part`].
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    unsafe fn multiply_with_avx512(&self) {
        // SAFETY: the caller meets the part's requirements.
        unsafe { self.multiply::<WIDE>() }
    }

    /// # Safety
    /// See [`Part`].
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn multiply_with_avx2(&self) {
        // SAFETY: the caller meets the part's requirements.
        unsafe { self.multiply::<1>() }
    }

    /// Computes the part, with panels of `N` lines. Columns that fill no such panel get panels of one.
    ///
    /// # Safety
    /// See [`Part`].
    #[inline(always)]
    unsafe fn multiply<const N: usize>(&self) {
        let lines = self.block_lines.min(BLOCK_LINES[usize::from(N > 1)]) / self.depth;
        let is_whole = lines < N || lines * L >= self.columns.len();
        let width = L * if is_whole { lines } else { lines - lines % N };
        for left in self.columns.clone().step_by(width) {
            let columns = left..self.columns.end.min(left + width);
            for first in (0..self.k).step_by(self.depth) {
                let terms = first..self.k.min(first + self.depth);
                // SAFETY: the ranges are the part's, and the block holds `depth` rows of `width`.
                unsafe {
                    self.pack::<N>(&terms, &columns);
                    for top in self.rows.clone().step_by(ROWS) {
                        let rows = top..self.rows.end.min(top + ROWS);
                        self.add_band::<N>(&rows, &terms, &columns);
                    }
                }
            }
        }
    }

    /// Copies a block of `b` into its panels, each of which is stored row by row, padded with zeros.
    ///
    /// # Safety
    /// See [`Part`]. The block has room.
    #[inline(always)]
    unsafe fn pack<const N: usize>(&self, terms: &Range<usize>, columns: &Range<usize>) {
        let (depth, lines) = (terms.len(), columns.len().div_ceil(L));
        for term in 0..depth {
            for line in 0..lines {
                let at = match line < lines - lines % N {
                    true => (line - line % N) * depth + term * N + line % N,
                    false => line * depth + term,
                };
                let left = columns.start + line * L;
                // SAFETY: the row of `b` has these columns, and `at` is below `lines * depth`.
                unsafe {
                    let from = self.b.add((terms.start + term) * self.n + left);
                    Line::fill(self.block.add(at), columns.end - left, |x| {
                        from.add(x).read().operand().widen()
                    });
                }
            }
        }
    }

    /// Adds the product of a band and the packed block to `c`.
    ///
    /// # Safety
    /// See [`Part`]. `rows` has from one to [`ROWS`] rows, and the block holds these terms and columns.
    #[inline(always)]
    unsafe fn add_band<const N: usize>(
        &self,
        rows: &Range<usize>,
        terms: &Range<usize>,
        columns: &Range<usize>,
    ) {
        let (depth, lines) = (terms.len(), columns.len().div_ceil(L));
        // SAFETY: `a` has these rows and terms, and `band` has room for them. A factor that has the
        // size of a sum is one. The panels are where `pack` put them.
        unsafe {
            let corner = self.a.add(rows.start * self.k + terms.start);
            let (corner, stride) = if const { is_sum::<T>() } {
                (corner.cast::<T::Sum>(), self.k)
            } else {
                for y in 0..rows.len() {
                    let (from, to) = (corner.add(y * self.k), self.band.add(y * depth));
                    for term in 0..depth {
                        to.add(term).write(from.add(term).read().operand().widen());
                    }
                }
                (self.band.cast_const(), depth)
            };
            // A short band repeats its last row, whose other sums are dropped.
            let band = std::array::from_fn(|y| corner.add(y.min(rows.len() - 1) * stride));
            let panel = |line: usize| (self.block.add(line * depth), columns.start + line * L);
            for line in (0..lines - lines % N).step_by(N) {
                self.add_tile::<N>(band, panel(line), rows, terms, columns);
            }
            if const { N > 1 } {
                for line in lines - lines % N..lines {
                    self.add_tile::<1>(band, panel(line), rows, terms, columns);
                }
            }
        }
    }

    /// Adds the product of a band and the panel at the column `left` to `c`.
    ///
    /// # Safety
    /// As for [`add_band`](Self::add_band). The panel has `N` lines, each of which starts in `columns`.
    #[inline(always)]
    unsafe fn add_tile<const N: usize>(
        &self,
        band: [*const T::Sum; ROWS],
        (panel, left): (*mut Line<T::Sum, L>, usize),
        rows: &Range<usize>,
        terms: &Range<usize>,
        columns: &Range<usize>,
    ) {
        let end = columns.end;
        // SAFETY: only the part's own elements of `c` are used, and none is read before the first slice
        // has written it. The whole tile is written before it is read.
        unsafe {
            let corner = self.c.add(rows.start * self.n + left);
            let sums = |y: usize, line: usize| corner.add(y * self.n + line * L);
            let known = if terms.start == 0 { 0 } else { rows.len() };
            for y in 0..ROWS {
                for line in 0..N {
                    let to = self.tile.add(y * N + line);
                    match y < known {
                        true => {
                            Line::fill(to, end - left - line * L, |x| sums(y, line).add(x).read())
                        }
                        false => to.write(Line([Sum::ZERO; L])),
                    }
                }
            }
            self.prefetch_next::<N>(rows, terms, columns, left + N * L);
            let tile = self.tile.cast::<Tile<T::Sum, L, N>>();
            add_terms(tile, band, panel.cast_const().cast(), terms.len());
            for y in 0..rows.len() {
                for line in 0..N {
                    let from = self.tile.add(y * N + line);
                    Line::store(from, sums(y, line), end - left - line * L);
                }
            }
        }
    }

    /// Prefetches the sums of the tile at the column `next`. After a band's last tile, it prefetches those
    /// of the next band's first, and enough of that band for the processor to see where it leads.
    #[inline(always)]
    fn prefetch_next<const N: usize>(
        &self,
        rows: &Range<usize>,
        terms: &Range<usize>,
        columns: &Range<usize>,
        next: usize,
    ) {
        let is_last = next >= columns.end;
        let (top, left) = match is_last {
            true => (rows.end, columns.start),
            false => (rows.start, next),
        };
        for y in top..self.rows.end.min(top + ROWS) {
            // The sums may straddle one more line.
            prefetch(self.c.wrapping_add(y * self.n + left), N + 1);
            if is_last {
                let lines = (terms.len() * size_of::<T>() / LINE_BYTES).min(8);
                prefetch(self.a.wrapping_add(y * self.k + terms.start), lines);
            }
        }
    }
}

//! Loops that are gone before the optimiser decides anything.

/// The most rounds that [`unroll`] makes.
pub(super) const MOST: usize = 16;

/// Calls `body` with 0, `STEP` and so on, below `END`. An array stays in registers only if each index
/// into it is a constant, and LLVM leaves nests of this size as loops.
#[inline]
pub(crate) fn unroll<const END: usize, const STEP: usize>(mut body: impl FnMut(usize)) {
    const { assert!(END <= MOST * STEP) };
    macro_rules! rounds {
        ($($round:literal)+) => {$(
            if const { $round < END.div_ceil(STEP) } {
                body(const { STEP.wrapping_mul($round) });
            }
        )+};
    }
    rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

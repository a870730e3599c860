//! Polynomials, as straight-line code with their coefficients as immediates.

/// Defines a function that evaluates one polynomial per width. The constant term comes first.
///
/// Each is a weighted near-minimax fit whose coefficients were rounded one at a time, refitting
/// the rest. A stated error is that of the rounded coefficients in exact arithmetic, for `f32` and
/// then for `f64`.
macro_rules! polynomial {
    ($(#[$doc:meta])* fn $name:ident; f32: [$($single:expr,)+] f64: [$($double:expr,)+]) => {
        $(#[$doc])*
        #[inline]
        fn $name<F: Real>(x: F) -> F {
            x.map_width(
                |x| polynomial!(@horner x; $($single,)+),
                |x| polynomial!(@horner x; $($double,)+),
            )
        }
    };
    (@horner $x:ident; $last:expr,) => { $last };
    (@horner $x:ident; $first:expr, $($rest:expr,)+) => {
        $x.fma(polynomial!(@horner $x; $($rest,)+), $first)
    };
}

pub(super) use polynomial;

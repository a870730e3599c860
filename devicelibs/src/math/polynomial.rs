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
                |x| polynomial!(@two_chains x; $($double,)+),
            )
        }
    };
    // Long polynomials run their even and odd terms side by side, which halves the latency. The
    // first two terms decide the rounding error, and stay in Horner's form.
    (@two_chains $x:ident; $c0:expr, $c1:expr, $c2:expr, $c3:expr, $c4:expr, $c5:expr, $($rest:expr,)+) => {{
        let square = $x * $x;
        let even = polynomial!(@alternate square; $c2, $c3, $c4, $c5, $($rest,)+);
        let odd = polynomial!(@alternate square; $c3, $c4, $c5, $($rest,)+);
        polynomial!(@horner $x; $c0, $c1, even, odd,)
    }};
    (@two_chains $x:ident; $($all:expr,)+) => { polynomial!(@horner $x; $($all,)+) };
    (@alternate $x:ident; $last:expr, $_skipped:expr,) => { $last };
    (@alternate $x:ident; $last:expr,) => { $last };
    (@alternate $x:ident; $first:expr, $_skipped:expr, $($rest:expr,)+) => {
        $x.fma(polynomial!(@alternate $x; $($rest,)+), $first)
    };
    (@horner $x:ident; $last:expr,) => { $last };
    (@horner $x:ident; $first:expr, $($rest:expr,)+) => {
        $x.fma(polynomial!(@horner $x; $($rest,)+), $first)
    };
}

pub(super) use polynomial;

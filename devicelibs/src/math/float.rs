//! The special functions, for users, over both widths.

use crate::exports::math as exports;

/// `f32` or `f64`.
pub trait Float: sealed::Sealed {}

impl Float for f32 {}
impl Float for f64 {}

mod sealed {
    use crate::math::real::Real;

    pub trait Sealed: Copy {
        fn apply(x: Self, single: impl Fn(f32) -> f32, double: impl Fn(f64) -> f64) -> Self;
    }

    impl<F: Real> Sealed for F {
        #[inline]
        fn apply(x: Self, single: impl Fn(f32) -> f32, double: impl Fn(f64) -> f64) -> Self {
            x.map_width(single, double)
        }
    }
}

/// The error function.
///
/// ```
/// # use tercet_devicelibs::math;
/// let within_one_sigma = math::erf(0.5f32.sqrt());
/// assert!((within_one_sigma - 0.682_689_5).abs() < 1e-6);
/// ```
#[inline]
pub fn erf<F: Float>(x: F) -> F {
    F::apply(x, exports::erff, exports::erf)
}

/// `1 - erf(x)`, accurate even where that is tiny.
#[inline]
pub fn erfc<F: Float>(x: F) -> F {
    F::apply(x, exports::erfcf, exports::erfc)
}

/// The gamma function: infinite at zero, and NaN at negative integers.
///
/// ```
/// # use tercet_devicelibs::math;
/// assert_eq!(math::tgamma(6.0), 120.0);
/// ```
#[inline]
pub fn tgamma<F: Float>(x: F) -> F {
    F::apply(x, exports::tgammaf, exports::tgamma)
}

/// The natural logarithm of the gamma function's magnitude.
///
/// Near its zeros, which for negative `x` lie below -2, the error is small beside 1 but not beside
/// the result.
#[inline]
pub fn lgamma<F: Float>(x: F) -> F {
    F::apply(x, exports::lgammaf, exports::lgamma)
}

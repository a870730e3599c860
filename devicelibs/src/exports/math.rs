//! C's `math.h`, and the few Rust float methods that have no C name.

use crate::math::{
    basic, error_function, exact, exp, gamma, hyperbolic, inverse_trig, log, power, primitive,
    remainder, trig,
};

macro_rules! both_widths {
    ($($(#[$doc:meta])* $single:ident, $module:ident::$double:ident($($arg:ident),+);)+) => {$(
        $(#[$doc])*
        pub fn $single($($arg: f32),+) -> f32 {
            $module::$double($($arg),+)
        }

        $(#[$doc])*
        pub fn $double($($arg: f64),+) -> f64 {
            $module::$double($($arg),+)
        }
    )+};
}

both_widths! {
    /// The sine.
    sinf, trig::sin(x);
    /// The cosine.
    cosf, trig::cos(x);
    /// The tangent.
    tanf, trig::tan(x);
    /// The inverse sine.
    asinf, inverse_trig::asin(x);
    /// The inverse cosine.
    acosf, inverse_trig::acos(x);
    /// The inverse tangent.
    atanf, inverse_trig::atan(x);
    /// The angle of the point `(x, y)`.
    atan2f, inverse_trig::atan2(y, x);
    /// The hyperbolic sine.
    sinhf, hyperbolic::sinh(x);
    /// The hyperbolic cosine.
    coshf, hyperbolic::cosh(x);
    /// The hyperbolic tangent.
    tanhf, hyperbolic::tanh(x);
    /// The inverse hyperbolic sine.
    asinhf, hyperbolic::asinh(x);
    /// The inverse hyperbolic cosine.
    acoshf, hyperbolic::acosh(x);
    /// The inverse hyperbolic tangent.
    atanhf, hyperbolic::atanh(x);
    /// `e^x`.
    expf, exp::exp(x);
    /// `2^x`.
    exp2f, exp::exp2(x);
    /// `10^x`.
    exp10f, exp::exp10(x);
    /// `e^x - 1`.
    expm1f, exp::expm1(x);
    /// The natural logarithm.
    logf, log::log(x);
    /// The logarithm to base 2.
    log2f, log::log2(x);
    /// The logarithm to base 10.
    log10f, log::log10(x);
    /// `ln(1 + x)`.
    log1pf, log::log1p(x);
    /// Rust's `x.log(base)`.
    log_basef, log::log_base(x, base);
    /// `x^y`.
    powf, power::pow(x, y);
    /// The cube root.
    cbrtf, power::cbrt(x);
    /// `sqrt(x^2 + y^2)`.
    hypotf, power::hypot(x, y);
    /// Rust's `x % y`, which is exact.
    fmodf, remainder::fmod(x, y);
    /// `x - y`, or zero if that is negative.
    fdimf, basic::fdim(x, y);
    /// The smaller value, ignoring a NaN, with `-0 < +0`.
    fminf, basic::fmin(x, y);
    /// The larger value, ignoring a NaN, with `-0 < +0`.
    fmaxf, basic::fmax(x, y);
    /// The nearest integer, with halves rounded away from zero.
    roundf, basic::round(x);
    /// The error function.
    erff, error_function::erf(x);
    /// `1 - erf(x)`.
    erfcf, error_function::erfc(x);
    /// The gamma function.
    tgammaf, gamma::tgamma(x);
    /// `ln|Γ(x)|`.
    lgammaf, gamma::lgamma(x);
}

/// Rust's `x.powi(n)`.
pub fn powif(x: f32, n: i32) -> f32 {
    power::powi(x, n)
}

/// Rust's `x.powi(n)`.
pub fn powi(x: f64, n: i32) -> f64 {
    power::powi(x, n)
}

/// Rust's `x.midpoint(y)`, which `core` computes in `f64`.
pub fn midpointf(x: f32, y: f32) -> f32 {
    basic::midpoint(x, y)
}

/// `a / b`, correctly rounded even if the one `/` within is 3 ULP off.
pub fn exact_divf(a: f32, b: f32) -> f32 {
    exact::divide(a, b, |divisor| 1.0 / divisor)
}

/// The square root, correctly rounded even if the one `sqrtf` within is 3 ULP off.
pub fn exact_sqrtf(x: f32) -> f32 {
    exact::square_root(x, |square| primitive::sqrtf(square))
}

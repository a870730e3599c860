//! Edge cases and seeded samples for every export of the math library.

use std::hint::black_box;

use half::{bf16, f16};
use tercet_accuracy::{FUNCTIONS, Float};
use tercet_devicelibs::exports::math::*;
use tercet_devicelibs::math;

const SAMPLES: usize = 1 << 14;

#[test]
fn every_function_keeps_to_its_bound() {
    let mut failures = Vec::new();
    for function in FUNCTIONS {
        failures.extend(
            function
                .check(&function.single.sample(function.unary, SAMPLES))
                .err(),
        );
        if let Some(double) = &function.double {
            failures.extend(
                function
                    .check(&double.sample(function.unary, SAMPLES))
                    .err(),
            );
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn distance_tells_special_values_apart() {
    assert_eq!(1f32.next_up().distance(1f32.next_down()), 2);
    assert_eq!(f32::NAN.distance(-f32::NAN), 0);
    for (got, want) in [
        (0.0, -0.0),
        (f64::MAX, f64::INFINITY),
        (f64::NAN, 1.0),
        (1.0, f64::NAN),
    ] {
        assert_eq!(got.distance(want), u64::MAX);
    }
}

macro_rules! exact_cases {
    ($test:ident: $float:ident, $exp:ident, $exp2:ident, $exp10:ident, $log:ident, $log2:ident, $log10:ident,
     $log_base:ident, $pow:ident, $cbrt:ident, $hypot:ident, $cos:ident) => {
        #[test]
        fn $test() {
            assert_eq!([$exp(0.0), $cos(0.0), $log(1.0)], [1.0, 1.0, 0.0]);
            assert_eq!([math::erfc::<$float>(0.0), math::erf(9.0)], [1.0, 1.0]);
            assert_eq!([math::lgamma::<$float>(1.0), math::lgamma(2.0)], [0.0, 0.0]);
            for n in $float::MIN_EXP - $float::MANTISSA_DIGITS as i32..$float::MAX_EXP {
                let (n, power) = (n as $float, core_math::$exp2(n as $float));
                assert_eq!([$exp2(n), $pow(2.0, n), $log2(power)], [power, power, n]);
            }
            let (mut power, mut factorial) = (1.0, 1.0);
            for n in (1..=10).map(|n| n as $float) {
                (power, factorial) = (power * 10.0, factorial * n);
                assert_eq!([$exp10(n), $pow(10.0, n)], [power, power]);
                assert_eq!([$log10(power), $log_base(power, 10.0)], [n, n]);
                assert_eq!(math::tgamma(n + 1.0), factorial);
            }
            for n in (1..=255).map(|n| n as $float) {
                assert_eq!([$pow(n, 1.0), $pow(n * n, 0.5), $cbrt(n * n * n)], [n; 3]);
                assert_eq!($pow(-n, 3.0), -n * n * n);
                assert_eq!($hypot(n * n - 1.0, 2.0 * n), n * n + 1.0);
            }
        }
    };
}

exact_cases!(exact_f32_results_are_exact: f32, expf, exp2f, exp10f, logf, log2f, log10f, log_basef, powf, cbrtf, hypotf, cosf);
exact_cases!(exact_f64_results_are_exact: f64, exp, exp2, exp10, log, log2, log10, log_base, pow, cbrt, hypot, cos);

#[test]
#[cfg_attr(target_env = "msvc", ignore = "there the host's `powi` calls `pow`")]
fn powi_matches_the_host() {
    for x in [
        0.0,
        -0.0,
        1e-40,
        0.3,
        1.000_001,
        -1.7,
        9.0,
        f64::INFINITY,
        f64::NAN,
    ] {
        for n in (-70..70)
            .chain([i32::MIN, i32::MAX, 1_000_003])
            .map(black_box)
        {
            assert_eq!(powi(x, n).distance(x.powi(n)), 0, "{x}^{n}");
            assert_eq!(
                powif(x as f32, n).distance((x as f32).powi(n)),
                0,
                "{x}^{n}"
            );
        }
    }
}

#[test]
fn every_16_bit_float_widens() {
    for bits in 0..=u16::MAX {
        assert_eq!(
            math::f16_to_f32(bits).to_bits(),
            f16::from_bits(bits).to_f32().to_bits()
        );
        assert_eq!(
            math::bf16_to_f32(bits).to_bits(),
            bf16::from_bits(bits).to_f32().to_bits()
        );
    }
}

#[test]
fn narrowing_rounds_to_even_around_every_tie() {
    for step in 0..1u32 << 20 {
        for x in [-1, 0, 1].map(|nudge| f32::from_bits((step << 12).wrapping_add_signed(nudge))) {
            assert_eq!(math::f32_to_f16(x), f16::from_f32(x).to_bits(), "{x:e}");
            assert_eq!(math::f32_to_bf16(x), bf16::from_f32(x).to_bits(), "{x:e}");
        }
    }
}

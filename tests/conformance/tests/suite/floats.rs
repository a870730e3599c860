//! IEEE arithmetic, and the float modes.

use tercet::prelude::*;
use tercet_tests::{Bits, check, on_each_device, pairs, words};
use tercet_triple::ImageFormat;

macro_rules! ieee {
    ($test:ident, $float:ident, $bits:ident) => {
        #[test]
        fn $test() {
            let mut values = vec![
                0.0,
                1.0,
                3.3,
                1e10,
                0.5,
                2.5,
                $float::MAX,
                $float::INFINITY,
                $float::NAN,
            ];
            values.extend([1, 3, 0x7f_ffff].map($float::from_bits));
            values.extend([$float::MIN_POSITIVE, $float::EPSILON]);
            values.extend(values.clone().iter().map(|it| -it));
            values.extend(
                words(60, 2)[15..]
                    .iter()
                    .map(|&it| $float::from_bits(it as $bits)),
            );
            check(&pairs(&values), |(a, b)| {
                let arithmetic = [
                    a + b,
                    a - b,
                    a * b,
                    a / b,
                    a % b,
                    a * b + a,
                    a.mul_add(b, a),
                    a.sqrt(),
                    a.recip(),
                ];
                let rounding = [
                    a.floor(),
                    a.ceil(),
                    a.trunc(),
                    a.round(),
                    a.round_ties_even(),
                    a.abs(),
                    a.fract(),
                ];
                #[allow(clippy::eq_op)]
                let order = (
                    a != a,
                    a < b,
                    a >= b,
                    a == b,
                    a.partial_cmp(&b),
                    a.classify(),
                );
                (arithmetic.map(Bits::bits), rounding.map(Bits::bits), order)
            });
        }
    };
}

ieee!(f32_is_ieee, f32, u32);
ieee!(f64_is_ieee, f64, u64);

#[kernel(fast_math)]
fn relaxed(x: &f32, out: &mut [f32; 3]) {
    let sum: f32 = (1..100).map(|k| x / k as f32).sum();
    *out = [sum, 1.0 / x.sqrt(), x.tan()];
}

#[test]
fn fast_math_is_close_and_leaves_the_math_library_accurate() {
    let inputs = [0.25_f32, 3.0, 1e6, 3e30];
    on_each_device(|queue| {
        let mut out = Buffer::filled(inputs.len(), [0.0; 3]);
        relaxed::launch(
            queue,
            inputs.len(),
            Buffer::from_slice(&inputs).each(),
            out.each_mut(),
        )?;
        for (x, actual) in inputs.iter().zip(out.to_vec()?) {
            let mut expected = [0.0; 3];
            relaxed(x, &mut expected);
            for ((actual, expected), tolerance) in
                actual.iter().zip(expected).zip([1e-5, 1e-3, 2e-7])
            {
                assert!(
                    (actual / expected - 1.0).abs() < tolerance,
                    "{actual} is not {expected}"
                );
            }
        }
        Ok(())
    });
}

#[kernel(fast_math)]
fn rough(x: &f32, out: &mut [f32; 7]) {
    *out = [
        x.sin(),
        x.cos(),
        x.exp(),
        x.exp2(),
        x.ln(),
        x.log2(),
        x.log10(),
    ];
}

#[test]
fn approximate_functions_are_close() {
    let inputs = Vec::from_iter((1..100).map(|it| it as f32 / 32.0));
    on_each_device(|queue| {
        let mut out = Buffer::filled(inputs.len(), [0.0; 7]);
        rough::launch(
            queue,
            inputs.len(),
            Buffer::from_slice(&inputs).each(),
            out.each_mut(),
        )?;
        for (x, actual) in inputs.iter().zip(out.to_vec()?) {
            let mut expected = [0.0; 7];
            rough(x, &mut expected);
            let is_close = |(a, b): (&f32, f32)| (a - b).abs() < 2e-6 * b.abs().max(1.0);
            assert!(
                actual.iter().zip(expected).all(is_close),
                "{actual:?} is not {expected:?}"
            );
        }
        Ok(())
    });
}

#[test]
fn only_fast_math_gets_approximate_instructions() {
    let mut images = crate::images::images();
    images.retain(|it| it.target.info().format == ImageFormat::Ptx);
    let mut checked = 0;
    for image in images {
        let code = String::from_utf8_lossy(&image.code);
        let wanted: &[&str] = match &*image.kernel.name {
            "suite::floats::rough" => &["sin.approx", "cos.approx", "ex2.approx", "lg2.approx"],
            "suite::floats::relaxed" => &["sqrt.approx"],
            _ => {
                assert!(!code.contains(".approx"), "{}", image.kernel.name);
                continue;
            }
        };
        assert!(wanted.iter().all(|it| code.contains(it)), "{code}");
        checked += 1;
    }
    assert!(checked >= 2, "build with the target nvptx64");
}

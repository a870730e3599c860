//! Arithmetic and conversions, on edge cases and random words.

#[path = "fixtures/rust.rs"]
mod rust;

use half::{bf16, f16};

use crate::{Launch, block, run};

const NVCC: &str = include_str!("fixtures/scalar.ptx");

fn inputs() -> Vec<[u64; 3]> {
    let reals = [
        0.0, 0.5, 1.0, 2.5, 65_520.0, 3e-8, 1e-40, 1e-310, 3e9, 1e19, 1e39,
    ];
    let reals = reals.into_iter().chain([f64::INFINITY, f64::NAN]);
    let mut edges: Vec<u64> = (reals.flat_map(|real| [real, -real]))
        .flat_map(|real| [real.to_bits(), (real as f32).to_bits().into()])
        .collect();
    edges.extend((0..64).flat_map(|bit| [1 << bit, (1 << bit) - 1, u64::MAX << bit]));
    let mut random = fastrand::Rng::with_seed(7);
    let mut word = move || match random.u8(..4) {
        0 => edges[random.usize(..52)],
        1 => edges[random.usize(..edges.len())],
        2 => random.u64(..) >> random.u32(..64),
        _ => random.u64(..),
    };
    (0..20_000).map(|_| [word(), word(), word()]).collect()
}

/// Checks a kernel in which each thread turns one input into one row.
fn check_rows<const N: usize>(name: &str, expected: fn([u64; 3]) -> [u64; N]) {
    let mut inputs = inputs();
    let mut rows = vec![[0; N]; inputs.len()];
    let launch = Launch {
        grid: [inputs.len() as u32 / 100, 1, 1],
        ..block(100)
    };
    let buffers = &mut [inputs.as_flattened_mut(), rows.as_flattened_mut()];
    run(NVCC, name, launch, buffers).unwrap();
    for (input, row) in inputs.into_iter().zip(rows) {
        for (column, (found, expected)) in row.into_iter().zip(expected(input)).enumerate() {
            assert_eq!(found, expected, "column {column} of {input:x?}");
        }
    }
}

fn from_bits(bit: impl Fn(u32) -> bool) -> u64 {
    (0..32).map(|index| u64::from(bit(index)) << index).sum()
}

#[test]
fn nvcc_integers() {
    check_rows("integers", |[a, b, c]| {
        let [x, y, z] = [a, b, c].map(|word| word as u32);
        let join = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
        let wide = join(a, b).wrapping_sub(join(c, a));
        let pair = u64::from(y) << 32 | u64::from(x);
        let signed_product = i64::from(x as i32) * i64::from(y as i32);
        let (start, len) = (y & 63, z & 63);
        let bit = |word: u32, index: u32| word >> index.min(31) & 1 == 1;
        let first_set = (x.trailing_zeros() + 1) % 33;
        [
            ((u128::from(a) * u128::from(b)) >> 64) as u64,
            ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64,
            signed_product as u64 >> 32,
            c.wrapping_add_signed(signed_product),
            (a.leading_zeros() | x.leading_zeros() << 8 | a.count_ones() << 16 | first_set << 24)
                .into(),
            a.reverse_bits() ^ u64::from(y.reverse_bits()),
            from_bits(|at| pair >> ((z >> (at / 8 * 4) & 7) * 8 + at % 8) & 1 == 1),
            pair << (z % 32) >> 32,
            pair >> len.min(32) & 0xffff_ffff,
            (a as i64 / (b >> 9 | 1) as i64) as u64,
            ((x as i32 % (y >> 20 | 1) as i32) as u32).into(),
            (a as i64).min(b as i64) as u64 ^ u64::from(x.max(y)),
            (a as i64 >> (b & 63)) as u64,
            (i64::from(x as i16) * i64::from(y as i8)) as u64,
            (wide >> 64) as u64,
            (wide.wrapping_mul(join(b, c)) >> 64) as u64,
            x.abs_diff(y).wrapping_add(z).into(),
            (x & 0xff_ffff).wrapping_mul(y & 0xff_ffff).into(),
            from_bits(|at| len > 0 && bit(x, start + at.min(len - 1))),
            from_bits(|at| match at.checked_sub(start) {
                Some(inside) if inside < len => bit(x, inside),
                _ => !bit(x, at),
            }),
            x.checked_shl(start).unwrap_or(0).into(),
            (x as i8 as u16 as u64) | ((x >> 8) as i8 as u16 as u64) << 16,
            ((x as i32 >> 23).clamp(-128, 127) as u32).into(),
            (x & y | !x & z).into(),
        ]
    });
}

#[test]
fn nvcc_floats() {
    check_rows("floats", |[a, b, c]| {
        let [x, y, z] = [a, b, c].map(|word| f32::from_bits(word as u32));
        let [p, q, s] = [a, b, c].map(f64::from_bits);
        let single = |v: f32| if v.is_nan() { 1 } else { v.to_bits().into() };
        let twice = |v: f64| if v.is_nan() { 1 } else { v.to_bits() };
        let half = |v: f32| {
            u64::from(if v.is_nan() {
                0x7fff
            } else {
                f16::from_f32(v).to_bits()
            })
        };
        let flush = |v: f32| if v.is_subnormal() { v * 0.0 } else { v };
        let or_top_bit = |is_nan: bool, value: u64| if is_nan { 1 << 63 } else { value };
        let (from_double, from_long) = (p as f32, a as i64 as f32);
        let too_high = f64::from(from_double) > p;
        let too_low = (from_long as i128) < (a as i64).into();
        let comparisons = [x < y, x < y || x.partial_cmp(&y).is_none(), p != q, p == q];
        [
            single(x.mul_add(y, z)),
            single(x / y),
            single(x.sqrt()),
            single(x.round_ties_even()),
            single(x.floor()),
            single(x.copysign(y)),
            single(if x > 0.0 { x.min(1.0) } else { 0.0 }),
            single(from_double),
            single([from_double, from_double.next_down()][usize::from(too_high)]),
            single([from_long, from_long.next_up()][usize::from(too_low)]),
            single(a as f32),
            single(f16::from_f32(x).into()),
            single(f16::from_bits(a as u16).into()),
            single(bf16::from_f32(x).into()),
            single(flush(flush(x) * flush(y))),
            twice(p.mul_add(q, s)),
            twice(p / q),
            twice(p.trunc()),
            twice(a as i64 as f64),
            if p == q { a & b } else { twice(p.max(q)) },
            (x as i32 as u32).into(),
            (x.ceil() as u32).into(),
            or_top_bit(p.is_nan(), p.round_ties_even() as i64 as u64),
            or_top_bit(x.is_nan(), x as u64),
            x.is_infinite().into(),
            half(x) << 16 | half(y),
            from_bits(|at| comparisons.get(at as usize) == Some(&true)),
        ]
    });
}

#[test]
fn llvm_on_rust() {
    for mut input in inputs().into_iter().take(1000) {
        let [mut found, mut expected] = [[0; 20]; 2];
        rust::mix(&input, &mut expected);
        let ptx = include_str!("fixtures/rust.ptx");
        run(ptx, "mix", block(1), &mut [&mut input, &mut found]).unwrap();
        assert_eq!(found, expected, "{input:x?}");
    }
}

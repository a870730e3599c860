use tercet::Error;
use tercet::prelude::*;
use tercet::view::Segments;
use tercet_algorithms::{ParallelSpan, indices};

use crate::{SAME, affine, around, assert_same, compose, random};

#[test]
fn a_fused_sum_agrees_with_an_iterator() {
    around(
        &[32, 128, 2048, 16_384],
        &[32, 128, 2048, 16_384],
        |queue, len, rng| {
            let ((xs, x), (ys, y)) = (random(len, || rng.i16(..)), random(len, || rng.u8(..)));
            let term = |(i, (x, y)): (usize, (i16, u8))| i as i64 * i64::from(x) - i64::from(y);
            let keeps = |item: &i64| item & 3 != 0;
            let found = x
                .par_iter(queue)
                .zip(&y)
                .enumerate()
                .map(term)
                .filter(keeps)
                .sum()?;
            assert_eq!(
                found,
                xs.into_iter()
                    .zip(ys)
                    .enumerate()
                    .map(term)
                    .filter(keeps)
                    .sum::<i64>()
            );
            Ok(())
        },
    );
}

/// It is long enough for longer blocks, and for a second level of partial sums.
#[test]
fn a_float_sum_has_the_same_bits_on_every_device() {
    let x = Buffer::from_fn(17 * 4096 * 128 + 5, |i| 1.0 / (i % 1001 + 1) as f32);
    let exact: f64 = x
        .as_slice()
        .unwrap()
        .iter()
        .map(|&item| f64::from(item))
        .sum();
    let devices = Device::all().into_iter().filter(|device| {
        !device.to_string().ends_with(":1") || device.backend() == Backend::OpenCl
    });
    let sums = Vec::from_iter(
        devices.map(|device| x.par_iter(&Queue::on(&device).unwrap()).sum().unwrap()),
    );
    assert!(sums.iter().all(|&sum| sum == sums[0]), "{sums:?}");
    assert!((f64::from(sums[0]) / exact - 1.0).abs() < 1e-6);
}

#[test]
fn a_reduction_keeps_the_order_of_its_items() {
    around(&[64, 16_384], &[64, 16_384], |queue, len, rng| {
        let (xs, x) = random(len, || affine(rng));
        assert_eq!(
            x.par_iter(queue).reduce(SAME, compose)?,
            xs.into_iter().fold(SAME, compose)
        );
        Ok(())
    });
}

#[test]
fn extremes_are_the_first_and_pass_over_nan() {
    around(&[2048, 16_384], &[2048], |queue, len, rng| {
        let (xs, x) = random(len, || {
            if rng.bool() {
                f32::NAN
            } else {
                rng.i8(-50..50).into()
            }
        });
        let first = |value: f32| {
            xs.iter()
                .position(|&item| item == value)
                .or((len > 0).then_some(0))
        };
        for (found, extreme) in [
            (x.par_iter(queue).arg_min()?, f32::min as fn(_, _) -> _),
            (x.par_iter(queue).arg_max()?, f32::max),
        ] {
            let expected = first(xs.iter().copied().fold(f32::NAN, extreme));
            assert_eq!(found.map(|best| best.0), expected);
            assert!(found.is_none_or(|(at, item)| item.to_bits() == xs[at].to_bits()));
        }
        Ok(())
    });
}

#[test]
fn items_are_tested_collected_and_written() {
    around(&[], &[], |queue, len, _| {
        let squares = indices(queue, len).map(|i| i * i);
        assert_eq!(squares.all(|item| item != 25)?, len < 6);
        let mut x = squares.collect()?;
        assert_same(&x.to_vec()?, &Vec::from_iter((0..len).map(|i| i * i)));
        indices(queue, len).collect_into(&mut x)?;
        assert_same(&x.to_vec()?, &Vec::from_iter(0..len));
        Ok(())
    });
}

#[test]
fn a_partition_keeps_the_order_of_both_sides() {
    around(
        &[16_384, 32_768],
        &[16, 4096, 16 * 1791],
        |queue, len, rng| {
            let (xs, x) = random(len, || (rng.u8(..), rng.bool().then(|| rng.i16(..))));
            for limit in [0, 100] {
                let holds = move |item: &(u8, _)| item.0 < limit;
                let (yes, no) = x.par_iter(queue).partition(holds)?;
                let expected: (Vec<_>, Vec<_>) = xs.iter().copied().partition(holds);
                assert_same(&yes.to_vec()?, &expected.0);
                assert_same(&no.to_vec()?, &expected.1);
            }
            Ok(())
        },
    );
}

#[test]
fn a_histogram_counts_into_few_bins_or_many() {
    around(&[16_384, 131_072], &[256, 16_384], |queue, len, rng| {
        for bins in [1, 100, 256, 257, 4096, 4097] {
            let (xs, x) = random(len, || rng.u16(..bins).min(rng.u16(..bins)));
            let (mut counts, mut expected) = (Buffer::filled(bins.into(), 9), vec![0; bins.into()]);
            x.par_iter(queue)
                .filter(|&item| item != 7)
                .map(usize::from)
                .histogram(&mut counts)?;
            xs.iter()
                .filter(|&&item| item != 7)
                .for_each(|&item| expected[usize::from(item)] += 1);
            assert_same(&counts.to_vec()?, &expected);

            if let Some(&most) = xs
                .iter()
                .filter(|&&item| item > 7)
                .max()
                .filter(|_| len == 77)
            {
                let bins = &mut counts.part_mut(..usize::from(most))?;
                let chain = x.par_iter(queue).filter(|&item| item != 7).map(usize::from);
                assert!(
                    chain
                        .histogram(bins)?
                        .wait()
                        .unwrap_err()
                        .as_panic()
                        .is_some()
                );
            }
        }
        Ok(())
    });
}

#[test]
fn segments_of_any_length_keep_their_order() {
    around(&[3000], &[32, 3000], |queue, len, rng| {
        let (xs, x) = random(len, || affine(rng));
        for count in [0, 1, len / 70, len / 3] {
            let mut offsets = Vec::from_iter((0..count).map(|_| rng.usize(..=len)).chain([len]));
            offsets.sort();
            let (segments, mut totals) = (
                Segments::new(Buffer::from_slice(&offsets))?,
                Buffer::filled(count, (5, 5)),
            );
            x.par_iter(queue)
                .reduce_segments(&segments, &mut totals, SAME, compose)?;
            let expected = offsets
                .windows(2)
                .map(|bounds| xs[bounds[0]..bounds[1]].iter().copied().fold(SAME, compose));
            assert_same(&totals.to_vec()?, &Vec::from_iter(expected));

            let mut more = Buffer::filled(count + 1, SAME);
            let refused = x
                .par_iter(queue)
                .reduce_segments(&segments, &mut more, SAME, compose);
            assert!(matches!(refused, Err(Error::Lengths { .. })));
            if len > 0 {
                let refused = x.part(1..)?.par_iter(queue).reduce_segments(
                    &segments,
                    &mut totals,
                    SAME,
                    compose,
                );
                assert!(matches!(refused, Err(Error::InvalidIndices { .. })));
            }
        }
        Ok(())
    });
}

#[test]
fn float_segments_have_the_bits_of_one_grouping() {
    /// The sum of `width` terms, of which any beyond `terms` are zero.
    fn tree(terms: &[f32], width: usize) -> f32 {
        let (left, right) = terms.split_at(terms.len().min(width / 2));
        match width {
            1 => terms.first().copied().unwrap_or(0.0),
            _ => tree(left, width / 2) + tree(right, width / 2),
        }
    }
    around(&[3200, 40_000], &[3200], |queue, len, rng| {
        let (xs, x) = random(len, || rng.f32() - 0.4);
        let kept = Vec::from_iter(xs.iter().map(|&item| if item < 0.5 { item } else { 0.0 }));
        for count in [1, 100] {
            let inner = (1..count).map(|_| rng.usize(..=len));
            let mut offsets = Vec::from_iter(inner.chain([0, len]));
            offsets.sort();
            let segments = Segments::new(Buffer::from_slice(&offsets))?;
            let mut totals = Buffer::filled(count, f32::NAN);
            let chain = x.par_iter(queue).filter(|&item| item < 0.5);
            chain.reduce_segments(&segments, &mut totals, 0.0, |a, b| a + b)?;
            let width = if len < 32 * count { 1 } else { 32 };
            let expected = offsets.windows(2).map(|bounds| {
                let chunks = kept[bounds[0]..bounds[1]].chunks(width);
                chunks.fold(0.0, |sum, chunk| sum + tree(chunk, width))
            });
            assert_same(
                &Vec::from_iter(totals.to_vec()?.into_iter().map(f32::to_bits)),
                &Vec::from_iter(expected.map(f32::to_bits)),
            );
        }
        Ok(())
    });
}

#[test]
fn unequal_lengths_are_an_error_that_gives_both() {
    let (queue, x) = (
        Queue::on(&"host".parse().unwrap()).unwrap(),
        Buffer::filled(2, 0_usize),
    );
    let error = Err(Error::Lengths {
        first: 3,
        second: 2,
    });
    assert_eq!(
        indices(&queue, 3).zip(&x).enumerate().count().map(drop),
        error
    );
    assert_eq!(
        indices(&queue, 3)
            .collect_into(&mut Buffer::filled(2, 0))
            .map(drop),
        error
    );
}

use fastrand::Rng;
use tercet::Result;
use tercet::prelude::*;
use tercet_algorithms::{ParallelSpan, indices};

use crate::{SAME, affine, around, assert_same, compose, random};

fn check<T: Element + PartialEq + std::fmt::Debug>(
    queue: &Queue,
    (xs, x): (Vec<T>, Buffer<T>),
    identity: T,
    combine: impl Fn(T, T) -> T + Element,
) -> Result<()> {
    let mut expected = vec![identity];
    for it in &xs {
        expected.push(combine(expected[expected.len() - 1], *it));
    }
    let mut y = Buffer::from_slice(&xs);
    x.par_iter(queue)
        .inclusive_scan(&mut y, identity, combine)?;
    assert_same(&y.to_vec()?, &expected[1..]);
    x.par_iter(queue)
        .exclusive_scan(&mut y, identity, combine)?;
    assert_same(&y.to_vec()?, &expected[..xs.len()]);
    Ok(())
}

#[test]
fn scans_keep_the_order_of_their_items() {
    around(
        &[8, 2048, 32_768, 5 * 32_768],
        &[8, 2048, 5 * 2048],
        |queue, len, rng: &mut Rng| check(queue, random(len, || affine(rng)), SAME, compose),
    );
}

#[test]
fn scans_take_elements_of_any_size() {
    around(&[65_536], &[1024, 4096], |queue, len, rng| {
        check(queue, random(len, || rng.u8(..)), 0, u8::wrapping_add)?;
        check(queue, random(len, || [rng.u64(..); 3]), [0; 3], |a, b| {
            [a[0] ^ b[0], a[1].max(b[1]), a[2].wrapping_add(b[2])]
        })
    });
}

/// The manual's grouping, level by level. Returns what precedes each item's run, and what precedes the
/// item in that run.
fn grouped<T: Copy>(items: &[T], run: usize, zero: T, add: impl Fn(T, T) -> T) -> Vec<(T, T)> {
    let level = |parts: &[T], len: usize| {
        let (mut prefixes, mut totals) = (Vec::new(), Vec::new());
        for whole in parts.chunks(len) {
            totals.push(whole.iter().fold(zero, |before, &part| {
                prefixes.push(before);
                add(before, part)
            }));
        }
        (prefixes, totals)
    };
    let (in_run, runs) = level(items, run);
    let (in_row, rows) = level(&runs, 16);
    let (in_tile, tiles) = level(&rows, 16);
    let (in_all, _) = level(&tiles, usize::MAX);
    let before = |run: usize| add(in_all[run / 256], add(in_tile[run / 16], in_row[run]));
    Vec::from_iter((0..items.len()).map(|at| (before(at / run), in_run[at])))
}

#[test]
fn float_scans_have_the_bits_of_one_grouping() {
    let bits = |floats: Vec<f32>| Vec::from_iter(floats.into_iter().map(f32::to_bits));
    around(&[16, 4096, 3 * 65_536], &[3 * 4096], |queue, len, rng| {
        let ((xs, x), add) = (random(len, || rng.f32() - 0.4), |a: f32, b: f32| a + b);
        let (prefixes, mut y) = (grouped(&xs, 16, 0.0, add), Buffer::filled(len, 0.0));
        x.par_iter(queue).exclusive_scan(&mut y, 0.0, add)?;
        let expected = prefixes.iter().map(|(runs, items)| runs + items);
        assert_same(&bits(y.to_vec()?), &bits(expected.collect()));
        x.par_iter(queue).inclusive_scan(&mut y, 0.0, add)?;
        let expected = (prefixes.iter().zip(&xs)).map(|((runs, items), own)| runs + (items + own));
        assert_same(&bits(y.to_vec()?), &bits(expected.collect()));
        Ok(())
    });
}

#[test]
fn large_items_are_grouped_in_runs_of_four() {
    around(&[30_720], &[3072], |queue, len, rng| {
        let (xs, x) = random(len, || [rng.f64(), rng.f64() - 0.5, 1.0 / rng.f64()]);
        let add = |a: [f64; 3], b: [f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
        let mut y = Buffer::from_slice(&xs);
        x.par_iter(queue).exclusive_scan(&mut y, [0.0; 3], add)?;
        let prefixes = grouped(&xs, 4, [0.0; 3], add).into_iter();
        let expected = prefixes.map(|(runs, items)| add(runs, items));
        assert_same(&y.to_vec()?, &Vec::from_iter(expected));
        Ok(())
    });
}

#[test]
fn a_panic_in_one_tile_does_not_hang_the_others() {
    around(&[200_000], &[8000], |queue, len, _| {
        let items = indices(queue, len).map(|i| 1000 / i.abs_diff(50));
        let event = items.inclusive_scan(&mut Buffer::filled(len, 0), 0, usize::max)?;
        assert_eq!(
            event.wait().is_err_and(|error| error.as_panic().is_some()),
            len > 50
        );
        Ok(())
    });
}

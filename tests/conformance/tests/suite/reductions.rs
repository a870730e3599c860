//! Reductions as views.

use tercet::prelude::*;
use tercet_tests::{on_each_device, words};

fn tree(values: &[f32]) -> f32 {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], only) => only.first().copied().unwrap_or(0.0),
        (left, right) => tree(left) + tree(right),
    }
}

#[test]
fn a_float_sum_is_one_tree_for_any_length() {
    let all = Vec::from_iter(
        words(66_000, 35)
            .into_iter()
            .map(|it| (it >> 40) as f32 / 977.0),
    );
    on_each_device(|queue| {
        let (mut sum, mut best) = (Buffer::filled(1, f32::NAN), Buffer::filled(1, (0.0, 0)));
        for len in [1, 0, 256, 257, 257, 66_000, 1000] {
            let x = Buffer::from_slice(&all[..len]);
            let first_largest = |a: (f32, usize), b: (f32, usize)| if b.0 > a.0 { b } else { a };
            let views = (x.each(), sum.sum(), best.reduce((-1.0, 7), first_largest));
            queue
                .parallel_for(len, views, |i, (&x, sum, best)| (*sum, *best) = (x, (x, i)))?
                .wait()?;
            assert_eq!(sum.to_vec()?, [tree(&all[..len])], "{len}");
            assert_eq!(
                best.to_vec()?,
                [all[..len]
                    .iter()
                    .copied()
                    .zip(0..)
                    .fold((-1.0, 7), first_largest)]
            );
        }
        Ok(())
    });
}

#[kernel]
fn jacobi(#[index] [y, x]: [usize; 2], old: Grid<'_, f32>, new: &mut f32, residual: &mut f32) {
    *new = 0.25 * (old[[y - 1, x]] + old[[y + 1, x]] + old[[y, x - 1]] + old[[y, x + 1]]);
    *residual += (*new - old[[y, x]]).powi(2);
}

#[test]
fn a_jacobi_step_sums_its_residual_and_the_next_kernel_reads_it() {
    const SHAPE: [usize; 2] = [21, 75];
    let inside = || SHAPE.map(|it| 1..it - 1);
    let start = Vec::from_iter(words(21 * 75, 36).into_iter().map(|it| f32::from(it as u8)));
    let (mut old, mut expected) = (start.clone(), Vec::new());
    for _ in 0..3 {
        let (mut new, mut sum) = (old.clone(), 0.0);
        for (y, x) in (1..20).flat_map(|y| (1..74).map(move |x| (y, x))) {
            jacobi(
                [y, x],
                Grid::new(&old, SHAPE).unwrap(),
                &mut new[y * 75 + x],
                &mut sum,
            );
        }
        expected.push(sum);
        old = new;
    }
    let mut first = None;
    on_each_device(|queue| {
        let (mut a, mut b) = (Buffer::from_slice(&start), Buffer::from_slice(&start));
        let (mut residual, mut history) = (Buffer::filled(1, 0.0), Buffer::filled(3, 0.0));
        for step in 0..3 {
            jacobi::launch(
                queue,
                inside(),
                a.shaped(SHAPE),
                b.shaped_mut(SHAPE).slice(inside()).each_mut(),
                residual.sum(),
            )?;
            let entry = history.shaped_mut(3).slice(step..step + 1).each_mut();
            queue.parallel_for(1, (residual.each(), entry), |_, (residual, entry)| {
                *entry = *residual
            })?;
            (a, b) = (b, a);
        }
        let history = history.to_vec()?;
        assert_eq!(a.to_vec()?, old);
        assert!(
            history
                .iter()
                .zip(&expected)
                .all(|(a, b)| (a / b - 1.0).abs() < 1e-5),
            "{history:?}"
        );
        assert_eq!(&history, first.get_or_insert_with(|| history.clone()));
        Ok(())
    });
}

#[derive(View)]
struct Totals<'a> {
    counts: [tercet::view::Reduce<'a, usize>; 2],
    tile: local::Filled<usize>,
}

#[test]
fn reductions_in_groups_and_derived_views_recover_from_a_panic() {
    on_each_device(|queue| {
        let [mut inside, mut all] = [(); 2].map(|()| Buffer::filled(1, 0));
        for bad in [400, usize::MAX] {
            let totals = Totals {
                counts: [inside.sum(), all.sum()],
                tile: local::filled(1, 2),
            };
            let event = queue.parallel_for(
                1000.groups(48),
                totals,
                move |group, TotalsItem { counts, tile }| {
                    assert!(group.global_id() != bad);
                    *counts[1] = tile[0];
                    if group.in_range() {
                        *counts[0] = 1;
                    }
                },
            )?;
            if bad == 400 {
                let error = event.wait().unwrap_err();
                assert!(
                    error
                        .as_panic()
                        .is_some_and(|it| it.item == [400] && !it.inherited),
                    "{error}"
                );
                assert!(inside.to_vec().is_err());
                inside.fill(0)?;
                all.clear_error()?;
            }
        }
        assert_eq!([inside.to_vec()?, all.to_vec()?], [[1000], [2 * 21 * 48]]);
        Ok(())
    });
}

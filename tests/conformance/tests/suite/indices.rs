//! Index arithmetic that a CPU simplifies: periodic, clamped and guarded indices, division by a
//! launch-wide number, and casts between floats and integers.

use std::fmt::Debug;

use tercet::prelude::*;
use tercet_tests::{check, on_each_device, words};

/// Lengths that end before, at and after a vector, and that are long enough for spans.
const LENGTHS: [usize; 7] = [1, 2, 16, 33, 130, 513, 1000];

/// Asserts that `item` gives plain Rust's results for each length and each of `numbers`.
fn check_items<N: Element + Debug>(
    numbers: &[N],
    item: impl Fn(usize, N, &[u32], &mut u32) + Element,
) {
    for len in LENGTHS {
        let input = Vec::from_iter(words(len, 61).into_iter().map(|word| word as u32));
        on_each_device(|queue| {
            let buffer = Buffer::from_slice(&input);
            for &number in numbers {
                let (mut expected, mut out) = (vec![1; len], Buffer::filled(len, 1));
                for (i, out) in expected.iter_mut().enumerate() {
                    item(i, number, &input, out);
                }
                queue.parallel_for(len, (&buffer, out.each_mut()), move |i, (input, out)| {
                    item(i, number, input, out);
                })?;
                assert_eq!(out.to_vec()?, expected, "for {len} items and {number:?}");
            }
            Ok(())
        });
    }
}

#[test]
fn periodic_indices_wrap_and_no_item_runs_twice() {
    check_items(
        &[(1, 0), (3, -1), (40, 7), (300, -450), (5000, 1)],
        |i, (period, shift): (usize, isize), x, out| {
            let shifted = (i as isize)
                .wrapping_add(shift)
                .rem_euclid(x.len() as isize);
            let sum = x[(i + 1) % x.len()] ^ x[shifted as usize] ^ x[i % period] >> 1;
            *out = out.wrapping_add(sum ^ (i / period) as u32);
        },
    );
}

#[test]
fn a_loop_moves_a_clamped_index() {
    check_items(&[0, 1, 3, 70], |i, radius: i32, x, out| {
        let at = |offset| {
            (i as i32)
                .wrapping_add(offset)
                .max(0)
                .min(x.len() as i32 - 1)
        };
        *out = (-radius..radius + 1).fold(0, |sum: u32, offset| {
            sum.rotate_left(1) ^ x[at(offset) as usize]
        });
    });
}

#[test]
fn a_guarded_index_wraps_around_its_type() {
    check_items(&[0, 1, u32::MAX, u32::MAX - 200], |i, offset, x, out| {
        let at = (i as u32).wrapping_add(offset) as usize;
        *out = x.get(at).copied().unwrap_or(7) ^ x[i.saturating_sub(2)];
    });
}

/// In an even item, LLVM turns `i + 1` into `i | 1`. The clamp makes a span start at an odd one.
#[test]
fn a_span_starts_at_an_item_that_skips_an_index() {
    check_items(&[1, 3], |i, back: usize, x, out| {
        *out = x[i.saturating_sub(back)];
        if i & 1 == 0 {
            *out ^= x[i.wrapping_add(1) % x.len()];
        }
    });
}

#[kernel]
fn stencil_past_the_end(#[index] i: usize, x: &[u32], out: &mut u32) {
    *out = x[i.saturating_sub(1)];
    if i > 0 {
        *out += x[i + 3];
    }
}

#[test]
fn a_check_that_is_hoisted_out_of_a_span_panics_in_its_own_item() {
    on_each_device(|queue| {
        let (x, mut out) = (Buffer::filled(602, 1), Buffer::filled(600, 0));
        let launched = stencil_past_the_end::launch(queue, 600, &x, out.each_mut());
        let error = launched.and_then(|_| queue.wait()).unwrap_err();
        let panic = error.as_panic().expect("a panic");
        assert_eq!(panic.item[0], 599);
        assert_eq!(
            panic.message,
            "index out of bounds: the len is 602 but the index is 602"
        );
        Ok(())
    });
}

/// Quotients and remainders of each width and sign, or 0 where there is none.
fn divide(a: u64, b: u64) -> [u64; 13] {
    macro_rules! both {
        ($($ty:ty),*) => { [$(
            (a as $ty).checked_div(b as $ty).unwrap_or(0) as u64,
            (a as $ty).checked_rem(b as $ty).unwrap_or(0) as u64,
        )* u64::from(a as u32).checked_rem(b).unwrap_or(0)] };
    }
    both!(u64, i64, u32, i32, u8, i16)
}

#[test]
fn division_by_a_launch_wide_number_is_exact_at_the_edges() {
    let powers = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
    let positive = Vec::from_iter(powers.chain(words(24, 62)).chain([6, 10, 641]));
    let negative = positive.iter().map(|word| word.wrapping_neg());
    let numbers = Vec::from_iter(negative.chain(positive.iter().copied()));
    on_each_device(|queue| {
        for &divisor in &numbers {
            // The error of a reciprocal is greatest beside the largest multiples.
            let ends = [u64::MAX, i64::MAX as u64, u32::MAX.into(), i32::MAX as u64];
            let multiples = ends.map(|end| end - end % (divisor & end).max(1));
            let beside = multiples
                .into_iter()
                .flat_map(|multiple| [multiple, multiple.wrapping_sub(1)]);
            let dividends = Vec::from_iter(beside.chain(numbers.iter().copied()));
            let actual =
                tercet_tests::map(queue, &dividends, move |dividend| divide(dividend, divisor))?;
            for (&dividend, actual) in dividends.iter().zip(actual) {
                assert_eq!(actual, divide(dividend, divisor), "{dividend} / {divisor}");
            }
        }
        Ok(())
    });
}

#[test]
fn floats_saturate_whether_or_not_their_neighbours_are_small() {
    let edges = [7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 2_f32.powi(bits));
    let edges = edges
        .into_iter()
        .flat_map(|edge| [edge.next_down(), edge, edge.next_up()]);
    let edges = edges
        .chain([0.0, 0.9, f32::INFINITY, f32::NAN])
        .flat_map(|edge| [edge, -edge]);
    let small = (0..67).map(|at| at as f32 * 4.5 - 130.0);
    let inputs = Vec::from_iter(edges.flat_map(|edge| small.clone().chain([edge])));
    check(&inputs, |x| {
        (
            x as u8,
            x as i8,
            x as u16,
            x as i32,
            x as u32,
            x as i64,
            f64::from(x) as usize,
        )
    });
}

#[test]
fn an_index_becomes_a_float_across_the_ends_of_i32() {
    check_items(
        &[0, (1 << 31) - 300, -(1 << 31) - 300, -300, 1 << 40],
        |i, offset: i64, x, out| {
            let index = (i as i64).wrapping_add(offset);
            *out = x[i] ^ (index as f32).to_bits() ^ (index as u64 as f32).to_bits() << 1;
        },
    );
}

#[kernel]
fn follow_links(#[index] i: usize, links: &[u32], visits: &mut u32) {
    if links[i] % 16 != 5 {
        return;
    }
    for link in &links[i / 2..][..links[i] as usize % 7] {
        *visits += links[*link as usize];
    }
}

/// A CPU has a form that runs only those items as scalars. Of many launches, some use each form.
#[test]
fn the_few_items_that_stay_run_once_and_may_panic() {
    const LEN: usize = 1 << 15;
    let mut links = Vec::from_iter(
        words(LEN, 63)
            .into_iter()
            .map(|word| (word % LEN as u64) as u32),
    );
    let mut expected = vec![1; LEN];
    (expected.iter_mut().enumerate()).for_each(|(i, visits)| follow_links(i, &links, visits));
    let good = links.clone();
    (links[9000], links[9001], links[4500]) = (5, 0, 1 << 20);
    on_each_device(|queue| {
        let [good, bad] = [&good, &links].map(|links| Buffer::from_slice(links));
        for round in 0..24 {
            let mut visits = Buffer::filled(LEN, 1);
            if round % 3 < 2 {
                follow_links::launch(queue, LEN, &good, visits.each_mut())?;
                assert_eq!(visits.to_vec()?, expected);
            } else {
                let launched = follow_links::launch(queue, LEN, &bad, visits.each_mut());
                let error = launched.and_then(|_| queue.wait()).unwrap_err();
                assert!(
                    error.to_string().contains("but the index is 1048576"),
                    "{error}"
                );
            }
        }
        Ok(())
    });
}

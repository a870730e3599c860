//! Atomic buffers that a kernel only updates, which a CPU gives its threads copies of.

use tercet::atomic::AtomicElement;
use tercet::atomic::Ordering::Relaxed;
use tercet::prelude::*;
use tercet_tests::{Bits, on_each_device, words};
use tercet_triple::ImageFormat;

use crate::inspect::images_of;

/// Enough items for a second thread to join in on a CPU, which no vector's length divides.
fn items(queue: &Queue) -> usize {
    match queue.device().backend() {
        tercet::Backend::Cpu | tercet::Backend::Host => 100_003,
        _ => 203,
    }
}

fn cells<T: AtomicElement>(values: &[T]) -> Vec<Atomic<T>> {
    values.iter().copied().map(Atomic::new).collect()
}

fn values<T: AtomicElement>(cells: &[Atomic<T>]) -> Vec<T> {
    cells.iter().map(|cell| cell.load(Relaxed)).collect()
}

/// Asserts the tables of each native image of `name`, without their offsets and counts.
fn assert_tables(name: &str, expected: &[&str]) {
    for image in images_of(&format!("privatization::{name}"), ImageFormat::Native) {
        let tables = image.kernel.tables.iter().map(|table| {
            table
                .updates
                .map_or("serial", |updates| updates.operation.name())
        });
        assert_eq!(Vec::from_iter(tables), expected, "{}", image.target);
    }
}

macro_rules! integers {
    ($($test:ident, $kernel:ident: $ty:ident;)+) => {$(
        #[kernel]
        fn $kernel(
            word: &u64,
            sums: &[Atomic<$ty>],
            least: &[Atomic<$ty>],
            most: &[Atomic<$ty>],
            all: &[Atomic<$ty>],
            any: &[Atomic<$ty>],
            odd: &[Atomic<$ty>],
        ) {
            let (at, value, bit) = ((*word >> 40) as usize, *word as $ty, 1 << (*word % 29));
            sums[at % sums.len()].fetch_add(value, Relaxed);
            if *word % 3 == 0 {
                sums[0].fetch_sub(7, Relaxed);
            }
            least[at % 37].fetch_min(value, Relaxed);
            most[at % 37].fetch_max(value, Relaxed);
            all[at % 37].fetch_and(!bit, Relaxed);
            any[at % 37].fetch_or(bit, Relaxed);
            odd[at % 37].fetch_xor(value, Relaxed);
        }

        #[test]
        fn $test() {
            on_each_device(|queue| {
                let inputs = words(items(queue), 5);
                // The last is too large to copy, while the other tables are not.
                for len in [1, 300, 3 * inputs.len()] {
                    let starts = [len, 38, 38, 38, 38, 38].map(|len| Vec::from_iter(words(len, 6).into_iter().map(|word| word as $ty)));
                    let expected = starts.each_ref().map(|start| cells(start));
                    let [a, b, c, d, e, f] = &expected;
                    inputs.iter().for_each(|word| $kernel(word, a, b, c, d, e, f));
                    let mut found = starts.map(|start| Buffer::from_slice(&start));
                    let [a, b, c, d, e, f] = found.each_mut().map(|table| table.atomic());
                    $kernel::launch(queue, inputs.len(), Buffer::from_slice(&inputs).each(), a, b, c, d, e, f)?;
                    for (found, expected) in found.iter().zip(&expected) {
                        assert!(found.to_vec()? == values(expected), "{len}");
                    }
                }
                Ok(())
            });
            assert_tables(stringify!($kernel), &["add", "min", "max", "and", "or", "xor"]);
        }
    )+};
}

integers! {
    each_operation_on_u32, update_u32: u32;
    each_operation_on_i64, update_i64: i64;
}

macro_rules! floats {
    ($($test:ident, $kernel:ident: $ty:ident;)+) => {$(
        #[kernel]
        fn $kernel(pair: &(u8, $ty), sums: &[Atomic<$ty>], least: &[Atomic<$ty>], most: &[Atomic<$ty>]) {
            let (at, value) = (usize::from(pair.0), pair.1);
            sums[at].fetch_add(value, Relaxed);
            least[at].fetch_min(value, Relaxed);
            most[at].fetch_max(value, Relaxed);
            least[0].fetch_min(value, Relaxed);
        }

        #[test]
        fn $test() {
            let (nan, tiny) = ($ty::NAN, $ty::from_bits(1));
            // Each element's first value, and two that it is updated with. The last gets none.
            let cases = [
                [5.0, 1.0, 2.0], [-0.0, -0.0, -0.0], [-0.0, 0.0, -0.0], [0.0, -0.0, -0.0], [nan, 1.0, -2.0],
                [3.0, nan, -nan], [nan, nan, 4.0], [0.0, tiny, tiny], [-0.0; 3],
            ];
            on_each_device(|queue| {
                let pair = |word: u64| (word as u8 % 8, cases[word as usize % 8][1 + (word >> 63) as usize]);
                let inputs = Vec::from_iter(words(items(queue), 7).into_iter().map(pair));
                let start = cases.map(|case| case[0]);
                let expected = [(); 3].map(|()| cells(&start));
                inputs.iter().for_each(|pair| $kernel(pair, &expected[0], &expected[1], &expected[2]));
                let mut found = [(); 3].map(|()| Buffer::from_slice(&start));
                let [sums, least, most] = found.each_mut().map(|table| table.atomic());
                $kernel::launch(queue, inputs.len(), Buffer::from_slice(&inputs).each(), sums, least, most)?;
                let bits = |floats: Vec<$ty>| Vec::from_iter(floats.into_iter().map(Bits::bits));
                for (found, expected) in found.iter().zip(&expected) {
                    assert_eq!(bits(found.to_vec()?), bits(values(expected)));
                }
                Ok(())
            });
            assert_tables(stringify!($kernel), &["add", "min", "max"]);
        }
    )+};
}

floats! {
    f32_zeros_and_nans_survive, update_f32: f32;
    f64_zeros_and_nans_survive, update_f64: f64;
}

#[kernel]
fn summarize(value: &i32, floor: i32, summary: &[Atomic<i32>]) {
    if *value > floor {
        summary[0].fetch_sub(1, Relaxed);
        summary[1].fetch_min(*value, Relaxed);
        summary[2].fetch_max(*value, Relaxed);
    }
}

#[test]
fn fixed_elements_each_have_an_operation_and_are_touched_only_if_updated() {
    on_each_device(|queue| {
        let inputs = Buffer::from_fn(items(queue), |i| (i as i32).wrapping_mul(0x3779_b9f1));
        let (mut found, expected) = (
            Buffer::from_slice(&[0, i32::MAX, 0]),
            cells(&[0, i32::MAX, 0]),
        );
        inputs
            .to_vec()?
            .iter()
            .for_each(|value| summarize(value, -99, &expected));
        summarize::launch(queue, inputs.len(), inputs.each(), -99, found.atomic())?;
        assert_eq!(found.to_vec()?, values(&expected));
        summarize::launch(
            queue,
            inputs.len(),
            inputs.each(),
            i32::MAX,
            Buffer::filled(0, 0).atomic(),
        )?
        .wait()
    });
    assert_tables("summarize", &[]);
}

#[inline(never)]
fn count_digits(mut number: usize, counts: &[Atomic<u64>]) {
    while number > 0 {
        counts[number % 10].fetch_add(1, Relaxed);
        number /= 10;
    }
}

#[test]
fn a_closure_with_groups_updates_in_a_callees_loop() {
    on_each_device(|queue| {
        let (items, mut found) = (items(queue) / 32 * 32, Buffer::filled(10, 1));
        queue.parallel_for(items.groups(32), found.atomic(), |group, counts| {
            count_digits(group.global_id(), counts);
            group.barrier();
            count_digits(group.local_id(), counts);
        })?;
        let expected = cells(&[1; 10]);
        (0..items)
            .flat_map(|i| [i, i % 32])
            .for_each(|number| count_digits(number, &expected));
        assert_eq!(found.to_vec()?, values(&expected));
        Ok(())
    });
    assert_tables(
        "a_closure_with_groups_updates_in_a_callees_loop::{closure}::{closure}",
        &["add"],
    );
}

#[kernel]
fn count_until(#[index] i: usize, bad: usize, has_run: &mut bool, counts: &[Atomic<u32>]) {
    counts[if i == bad { 99 } else { 1 + i % 4 }].fetch_add(1, Relaxed);
    counts[0].fetch_add(1, Relaxed);
    *has_run = true;
}

#[test]
fn a_panic_keeps_the_updates_of_the_items_that_ran() {
    on_each_device(|queue| {
        let items = items(queue);
        let (mut has_run, mut counts) = (Buffer::filled(items, false), Buffer::filled(5, 0));
        let launched =
            count_until::launch(queue, items, items - 9, has_run.each_mut(), counts.atomic());
        let error = launched?.wait().unwrap_err().to_string();
        assert!(
            error.contains("the len is 5 but the index is 99"),
            "{error}"
        );
        has_run.clear_error()?;
        counts.clear_error()?;
        let mut expected = [0; 5];
        for (i, _) in has_run
            .to_vec()?
            .into_iter()
            .enumerate()
            .filter(|&(_, has_run)| has_run)
        {
            expected[0] += 1;
            expected[1 + i % 4] += 1;
        }
        assert_eq!(counts.to_vec()?, expected);
        _ = queue.wait();
        Ok(())
    });
}

#[kernel]
fn take_ticket(ticket: &mut u32, next: &[Atomic<u32>]) {
    *ticket = next[0].fetch_add(1, Relaxed);
}

#[test]
fn a_buffer_whose_results_are_used_is_never_copied() {
    on_each_device(|queue| {
        for items in [1, items(queue)] {
            let (mut tickets, mut next) = (Buffer::filled(items, 0), Buffer::filled(1, 7));
            take_ticket::launch(queue, items, tickets.each_mut(), next.atomic())?;
            let mut all = [tickets.to_vec()?, next.to_vec()?].concat();
            all.sort_unstable();
            assert!(all.into_iter().eq(7..=7 + items as u32));
        }
        Ok(())
    });
    assert_tables("take_ticket", &["serial"]);
}

#[kernel]
fn count_and_sum(#[index] i: usize, counts: &[Atomic<u32>], total: &mut u64) {
    counts[i % 7].fetch_add(1, Relaxed);
    *total += i as u64;
}

#[test]
fn a_kernel_may_also_reduce() {
    on_each_device(|queue| {
        let items = items(queue) / 7 * 7;
        let (mut counts, mut total) = (Buffer::filled(7, 0), Buffer::filled(1, 0));
        count_and_sum::launch(queue, items, counts.atomic(), total.sum())?;
        assert_eq!(counts.to_vec()?, [items as u32 / 7; 7]);
        assert_eq!(total.to_vec()?, [(items * (items - 1) / 2) as u64]);
        Ok(())
    });
}

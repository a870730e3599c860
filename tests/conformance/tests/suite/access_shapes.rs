//! Interleaved fields and rows that are walked together, which a CPU loads wide and shuffles.

use std::fmt::Debug;

use tercet::Element;
use tercet::prelude::*;
use tercet_tests::{on_each_device, words};

/// Whole vectors of every width, then a masked one.
const ITEMS: usize = 2 * 64 + 7;

/// Compares a kernel that changes each element, and may read all of `input`, with plain Rust.
#[track_caller]
fn check_update<I: Element, T: Element + Debug + PartialEq>(
    input: &[I],
    make: impl Fn(u64) -> T,
    update: impl Fn(usize, &[I], &mut T) + Element,
) {
    let before = Vec::from_iter(words(ITEMS, 71).into_iter().map(make));
    let mut expected = before.clone();
    (expected.iter_mut().enumerate()).for_each(|(i, element)| update(i, input, element));
    on_each_device(|queue| {
        let (input, mut elements) = (Buffer::from_slice(input), Buffer::from_slice(&before));
        let views = (&input, elements.each_mut());
        queue.parallel_for(ITEMS, views, move |i, (input, own)| update(i, input, own))?;
        assert_eq!(elements.to_vec()?, expected);
        Ok(())
    });
}

fn inputs<T>(count: usize, make: impl Fn(u64) -> T) -> Vec<T> {
    words(count, 72).into_iter().map(make).collect()
}

#[test]
fn pixels_in_both_directions_and_under_a_condition() {
    let image = inputs(ITEMS, |word| [0, 8, 16].map(|shift| (word >> shift) as u8));
    check_update(
        &image,
        |word| (word as u32).to_le_bytes(),
        |i, image, pixel| {
            let ([red, green, blue], mirrored) = (image[i], &image[ITEMS - 1 - i]);
            pixel[0] = pixel[0].wrapping_mul(red) ^ mirrored[0];
            pixel[2] = blue.wrapping_sub(mirrored[2]);
            if green > 100 {
                pixel[1] = image[usize::from(red) % ITEMS][1] ^ image[i][1];
            }
        },
    );
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Body {
    position: [f32; 3],
    kind: u8,
    is_fixed: bool,
    age: u16,
    velocity: [f32; 3],
    spare: Option<u16>,
    mass: f64,
}

fn body(word: u64) -> Body {
    let triple = |first: u32| [0, 5, 10].map(|shift| f32::from((word >> (first + shift)) as i8));
    Body {
        position: triple(0),
        kind: (word >> 20) as u8,
        is_fixed: word >> 30 & 3 == 0,
        age: (word >> 32) as u16,
        velocity: triple(40),
        spare: (word & 1 == 0).then_some(word as u16),
        mass: f64::from((word >> 50) as u8),
    }
}

#[test]
fn fields_that_an_item_does_not_store_keep_their_values() {
    check_update(&inputs(ITEMS, body), body, |i, others, own| {
        if own.is_fixed {
            return;
        }
        let (next, far) = (&others[i], &others[usize::from(own.kind) % ITEMS]);
        for axis in 0..3 {
            own.position[axis] += own.velocity[axis] + far.position[axis];
            if own.position[axis] > next.velocity[axis] {
                own.velocity[axis] = -own.velocity[axis];
                own.age = next.age ^ u16::from(next.kind);
            }
        }
        own.mass += far.mass;
    });
}

#[test]
fn whole_structs_are_copied() {
    check_update(&inputs(ITEMS, body), body, |i, others, own| {
        *own = others[ITEMS - 1 - i];
    });
}

/// An item's fields lie between those of the item 64 places on, which another vector runs.
#[test]
fn a_store_leaves_the_gaps_that_other_items_own() {
    let mut expected = vec![[7_u16; 6]; 64];
    let update = |i: usize, [a, b, c]: [&mut u16; 3]| {
        (*a, *b) = (b.wrapping_add(i as u16), *a ^ 0x5a);
        if i % 3 != 1 {
            *c = *a + *b;
        }
    };
    for (i, [a, b, c, d, e, f]) in expected.iter_mut().enumerate() {
        update(i, [a, b, e]);
        update(i + 64, [c, d, f]);
    }
    on_each_device(|queue| {
        let mut rows = Buffer::filled(64 * 6, 7_u16);
        queue.parallel_for([2, 64], rows.unchecked(), move |[half, x], rows| {
            let at = [2 * half, 2 * half + 1, 4 + half];
            // SAFETY: the two items of a row take different elements of it.
            let fields = at.map(|at| unsafe { &mut *rows.as_ptr().add(6 * x + at) });
            update(64 * half + x, fields);
        })?;
        assert_eq!(rows.to_vec()?, expected.as_flattened());
        Ok(())
    });
}

/// Walks a row forwards with indices, and backwards with iterators.
#[kernel]
fn walk(#[index] row: usize, width: usize, floats: &[f32], bytes: &[u8], out: &mut [f32]) {
    let mut hash = 1_u32;
    for k in 0..out.len() as u32 {
        let byte = bytes[(row as u32 * width as u32 + k) as usize];
        hash = hash.wrapping_mul(31) ^ u32::from(byte);
    }
    let mut sum = f32::from(hash as u16);
    let floats = &floats[row * width..][..out.len()];
    for (out, float) in out.iter_mut().zip(floats).rev() {
        sum = 0.75 * sum + float;
        *out += sum;
    }
}

#[test]
fn rows_of_any_width_are_walked_in_order() {
    for width in [1, 3, 8, 16, 37] {
        // The last row is short.
        let len = 48 * width - width / 2;
        let bytes = inputs(len, |word| word as u8);
        let floats = inputs(len, |word| (word >> 40) as f32 / 3.0);
        let mut expected = floats.clone();
        for (row, out) in expected.chunks_mut(width).enumerate() {
            walk(row, width, &floats, &bytes, out);
        }
        on_each_device(|queue| {
            let [input, mut out] = [(); 2].map(|()| Buffer::from_slice(&floats));
            let bytes = Buffer::from_slice(&bytes);
            walk::launch(queue, 48, width, &input, &bytes, out.chunks_mut(width))?;
            assert_eq!(out.to_vec()?, expected);
            Ok(())
        });
    }
}

#[kernel]
fn segment(#[index] i: usize, starts: &[usize], data: &[f64], sum: &mut f64) {
    *sum = 0.5;
    let mut at = starts[i];
    while at < starts[i + 1] && !i.is_multiple_of(5) {
        *sum = *sum * 0.9 + data[at];
        at += 1;
    }
}

#[test]
fn rows_of_different_lengths_end_or_panic_where_each_would_alone() {
    let starts = Vec::from_iter((0..=ITEMS).map(|i| 20 * i + i * i % 11));
    let data = inputs(starts[ITEMS], |word| (word >> 20) as f64);
    let mut expected = vec![0.0; ITEMS];
    (expected.iter_mut().enumerate()).for_each(|(i, sum)| segment(i, &starts, &data, sum));
    on_each_device(|queue| {
        let (bounds, mut sums) = (Buffer::from_slice(&starts), Buffer::filled(ITEMS, 0.0));
        let whole = Buffer::from_slice(&data);
        segment::launch(queue, ITEMS, &bounds, &whole, sums.each_mut())?;
        assert_eq!(sums.to_vec()?, expected);

        // Only the last item of a full vector runs off the end, in the middle of a tile.
        let len = starts[63] + 9;
        let (cut, mut sums) = (Buffer::from_slice(&data[..len]), Buffer::filled(64, 0.0));
        let launch = segment::launch(queue, 64, &bounds, &cut, sums.each_mut());
        let error = launch
            .and_then(|event| event.wait())
            .unwrap_err()
            .to_string();
        let message = format!("the len is {len} but the index is {len}");
        assert!(error.contains(&message), "{error}");
        Ok(())
    });
}

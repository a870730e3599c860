//! The harness of the kernels that index buffers. It launches each with many widths and numbers.

use std::fmt::Debug;

use tercet::prelude::*;
use tercet::view::EachMut;

use crate::compare::Mismatch;
use crate::reference::{describe_panic, outcome};

const HEIGHT: usize = 2;
const WIDTHS: [usize; 9] = [1, 5, 32, 67, 130, 257, 300, 515, 700];
const LAUNCHES: usize = 6 * WIDTHS.len();
/// The elements that each buffer has for each column.
const COLUMN_ELEMENTS: usize = 40;

/// A struct whose fields are a stride apart.
pub type Fields = (u32, u8, u16);

/// What such a kernel reads.
#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    /// The width of the range.
    pub width: usize,
    /// Numbers near 0, the width, and the ends of the integer types.
    pub numbers: [usize; 4],
    /// At least 20 words for each column.
    pub words: &'a [u32],
    /// 40 bytes for each column.
    pub bytes: &'a [u8],
    /// A few more records than there are columns.
    pub records: &'a [Fields],
}

/// The buffers of a [`Sheet`], and the output.
pub type SheetViews<'a, T> = (
    &'a Buffer<u32>,
    &'a Buffer<u8>,
    &'a Buffer<Fields>,
    EachMut<'a, T>,
);
type Launch<T> = fn(&Queue, [usize; 2], [usize; 4], SheetViews<T>) -> tercet::Result<Event>;

/// Such a kernel under test.
pub struct IndexCase<T: Element> {
    /// What the inputs are made from.
    pub seed: u64,
    /// The kernel as plain Rust.
    pub reference: fn([usize; 2], Sheet, &mut T),
    /// Launches it over this shape, with these numbers.
    pub launch: Launch<T>,
}

/// The [`IndexCase`] with this seed and kernel.
#[macro_export]
macro_rules! index_case {
    ($seed:expr, $kernel:expr) => {
        $crate::IndexCase {
            seed: $seed,
            reference: $kernel,
            launch: |queue, shape @ [_, width], numbers, views| {
                queue.parallel_for(shape, views, move |item, (words, bytes, records, out)| {
                    let sheet = $crate::prelude::Sheet {
                        width,
                        numbers,
                        words,
                        bytes,
                        records,
                    };
                    $kernel(item, sheet, out);
                })
            },
        }
    };
}

impl<T: Element + Default + PartialEq + Debug> IndexCase<T> {
    /// Compares the kernel with plain Rust. If some items should panic, one of them must.
    pub fn compare(&self, queue: &Queue) -> Result<(), Mismatch> {
        let random = tercet_tests::words(15 + 8 * LAUNCHES, self.seed);
        for (&width, random) in WIDTHS.iter().cycle().zip(random[15..].chunks(8)) {
            let numbers = std::array::from_fn(|at| number(width, random[at]));
            self.compare_launch(queue, width, numbers, random[7])?;
        }
        Ok(())
    }

    fn compare_launch(
        &self,
        queue: &Queue,
        width: usize,
        numbers: [usize; 4],
        seed: u64,
    ) -> Result<(), Mismatch> {
        let random = tercet_tests::words(COLUMN_ELEMENTS * width, seed);
        let words = Vec::from_iter(random[..20 * width + 5].iter().map(|&word| word as u32));
        let bytes = Vec::from_iter(random.iter().map(|&word| (word >> 32) as u8));
        let record = |&word: &u64| (word as u32, (word >> 40) as u8, (word >> 48) as u16);
        let records = Vec::from_iter(random.iter().rev().take(width + 5).map(record));
        let sheet = Sheet {
            width,
            numbers,
            words: &words,
            bytes: &bytes,
            records: &records,
        };
        let expected = |item: usize| {
            let mut out = T::default();
            let run = || (self.reference)([item / width, item % width], sheet, &mut out);
            outcome(run).map(|()| out)
        };
        let check = |item: usize, actual: Result<T, String>| match expected(item) {
            expected if expected == actual => Ok(()),
            expected => Err(Mismatch::Cell(format!(
                "item {item} gave {actual:?}, not {expected:?}, for the width {width} and {numbers:?}"
            ))),
        };

        let mut out = Buffer::filled(HEIGHT * width, T::default());
        let buffers = (
            Buffer::from_slice(&words),
            Buffer::from_slice(&bytes),
            Buffer::from_slice(&records),
        );
        let views = (&buffers.0, &buffers.1, &buffers.2, out.each_mut());
        match (self.launch)(queue, [HEIGHT, width], numbers, views).and_then(|_| out.to_vec()) {
            Ok(all) => {
                (all.into_iter().enumerate()).try_for_each(|(item, actual)| check(item, Ok(actual)))
            }
            Err(error) => match error.as_panic() {
                Some(panic) => check(
                    panic.item[0] * width + panic.item[1],
                    Err(describe_panic(panic.location.as_ref(), &panic.message)),
                ),
                None => Err(Mismatch::Error(error)),
            },
        }
    }
}

/// A number at which an index changes from one linear piece to the next.
fn number(width: usize, random: u64) -> usize {
    let (small, column) = ((random >> 8) as usize % 4, (random >> 16) as usize % width);
    match random % 10 {
        0 | 1 => small,
        2 => width + small - 1,
        3 | 4 => column,
        5 => (1 << (5 + small)) - 1,
        6 => (1 << 31) - column,
        7 => (1 << 32) - column,
        8 => (1 << 63) - column,
        _ => column.wrapping_neg(),
    }
}

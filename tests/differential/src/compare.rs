//! One kernel on one device, against plain Rust.

use std::fmt;

use tercet::prelude::*;
use tercet::view::{Each, EachMut};

use crate::input::{ITEMS, Input, TABLE, UNIFORM};
use crate::reference::{Outcome, Reference, describe_panic};

/// A kernel's buffers: one for each field of [`Input`], so that loads can be vectorised.
pub type Views<'a> = (
    (
        Each<'a, u64>,
        Each<'a, i64>,
        Each<'a, u32>,
        Each<'a, i8>,
        Each<'a, f32>,
        Each<'a, f64>,
        Each<'a, usize>,
    ),
    &'a Buffer<u16>,
    EachMut<'a, u64>,
);

/// A generated kernel of any kind.
pub struct Generated {
    /// Its seed, and what was cut from it.
    pub name: &'static str,
    /// Its source.
    pub source: &'static str,
    /// Compares it on a device with plain Rust.
    pub compare: fn(&Queue) -> Result<(), Mismatch>,
}

/// A kernel under test.
pub struct Case {
    /// What the inputs are made from.
    pub seed: u64,
    /// The kernel as plain Rust.
    pub reference: Reference,
    /// Launches it over this many items, in groups of this many, with this [`Input::uniform`].
    pub launch: fn(&Queue, usize, usize, u64, Views) -> tercet::Result<Event>,
}

/// The [`Case`] with this seed and kernel.
#[macro_export]
macro_rules! case {
    ($seed:expr, $kernel:expr) => {
        $crate::Case {
            seed: $seed,
            reference: $crate::Reference::Item($kernel),
            launch: |queue, items, _, uniform, views| {
                queue.parallel_for(items, views, move |_, (fields, table, out)| {
                    *out = $crate::prelude::Input::load(fields, uniform, table).run($kernel);
                })
            },
        }
    };
}

/// As [`case!`], for a kernel with collectives.
#[macro_export]
macro_rules! group_case {
    ($seed:expr, $kernel:ident) => {
        $crate::Case {
            seed: $seed,
            reference: $crate::Reference::Group(|x, h, g| $kernel(x, h, g)),
            launch: |queue, items, size, uniform, views| {
                let range = tercet::LaunchRange::groups(items, size);
                queue.parallel_for(
                    range,
                    (views, tercet::local::filled(size, 0)),
                    move |group, ((fields, table, out), local)| {
                        let input = $crate::prelude::Input::load(fields, uniform, table);
                        *out = input.run(|x, h| $kernel(x, h, &mut $crate::OnDevice(group, local)));
                    },
                )
            },
        }
    };
}

/// How a device differed from plain Rust.
#[derive(Debug)]
pub enum Mismatch {
    /// An item gave another digest, panicked when it should not, or panicked otherwise.
    Item {
        /// The item's input.
        input: Box<Input<'static>>,
        /// What plain Rust gives.
        expected: Outcome,
        /// What the device gave.
        actual: Outcome,
    },
    /// An item of a kernel that indexes buffers differed, as this says.
    Cell(String),
    /// A reduction did not give the fold in row order.
    Total {
        /// The first of its elements that differs.
        element: usize,
    },
    /// The device could not run the kernel.
    Error(tercet::Error),
}

impl Case {
    /// Compares the kernel with plain Rust. If some items should panic, one of them must. The groups
    /// without a panic are then run again alone.
    pub fn compare(&self, queue: &Queue) -> Result<(), Mismatch> {
        let mut groups = Vec::new();
        for inputs in Input::all(self.seed, ITEMS).chunks_exact(self.group_size()) {
            groups.push(Vec::from_iter(
                inputs.iter().copied().zip(self.reference.run(inputs)),
            ));
        }
        let succeeds = |group: &Vec<(_, Outcome)>| group.iter().all(|item| item.1.is_ok());
        if !groups.iter().all(succeeds) {
            self.compare_items(queue, &groups.concat())?;
            groups.retain(succeeds);
        }
        self.compare_items(queue, &groups.concat())
    }

    fn group_size(&self) -> usize {
        match self.reference {
            Reference::Item(_) => 1,
            Reference::Group(_) => [8, 11, 35, 70][self.seed as usize / 2 % 4],
        }
    }

    fn compare_items(
        &self,
        queue: &Queue,
        items: &[(Input<'static>, Outcome)],
    ) -> Result<(), Mismatch> {
        let compare =
            |(input, expected): &(Input<'static>, Outcome), actual| match actual == *expected {
                true => Ok(()),
                false => Err(Mismatch::Item {
                    input: Box::new(*input),
                    expected: expected.clone(),
                    actual,
                }),
            };
        match self.run(queue, &Vec::from_iter(items.iter().map(|item| item.0))) {
            Ok(digests) => items
                .iter()
                .zip(digests)
                .try_for_each(|(item, digest)| compare(item, Ok(digest))),
            Err(error) => match error
                .as_panic()
                .and_then(|panic| Some((items.get(panic.item[0])?, panic)))
            {
                Some((item, panic)) => compare(
                    item,
                    Err(describe_panic(panic.location.as_ref(), &panic.message)),
                ),
                None => Err(Mismatch::Error(error)),
            },
        }
    }

    fn run(&self, queue: &Queue, inputs: &[Input]) -> tercet::Result<Vec<u64>> {
        with_views(inputs, |uniform, views| {
            (self.launch)(queue, inputs.len(), self.group_size(), uniform, views)
        })
    }
}

/// Calls `launch` with the [`Input::uniform`] and the views of `inputs`, and returns the digests.
pub(crate) fn with_views(
    inputs: &[Input],
    launch: impl FnOnce(u64, Views) -> tercet::Result<Event>,
) -> tercet::Result<Vec<u64>> {
    macro_rules! fields {
        ($($field:ident)*) => { ($(Buffer::from_fn(inputs.len(), |at| inputs[at].$field).each()),*) };
    }
    let (table, mut out) = (Buffer::from_slice(&TABLE), Buffer::filled(inputs.len(), 0));
    launch(
        UNIFORM,
        (fields!(a b c d single double id), &table, out.each_mut()),
    )?;
    out.to_vec()
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |outcome: &Outcome| match outcome {
            Ok(digest) => format!("{digest:#018x}"),
            Err(panic) => panic.clone(),
        };
        match self {
            Self::Item {
                input,
                expected,
                actual,
            } => {
                let (actual, expected) = (describe(actual), describe(expected));
                write!(
                    f,
                    "item {} gave {actual}, not {expected}, for {input:?}",
                    input.id
                )
            }
            Self::Cell(difference) => f.write_str(difference),
            Self::Total { element } => write!(f, "the reduction differs in element {element}"),
            Self::Error(error) => error.fmt(f),
        }
    }
}

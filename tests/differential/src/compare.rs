//! One kernel on one device, against plain Rust.

use std::fmt;

use tercet::prelude::*;
use tercet::view::{Each, EachMut};

use crate::input::{Input, TABLE, UNIFORM};
use crate::reference::{self, Outcome, describe_panic};
use crate::values::Digest;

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

/// A kernel under test.
pub struct Case {
    /// Its seed, and what was cut from it.
    pub name: &'static str,
    /// Its source.
    pub source: &'static str,
    /// The kernel as plain Rust.
    pub reference: fn(Input, &mut Digest),
    /// Launches it over this many items, with this [`Input::uniform`].
    pub launch: fn(&Queue, usize, u64, Views) -> tercet::Result<Event>,
}

/// The [`Case`] with this name, source and kernel.
#[macro_export]
macro_rules! case {
    ($name:expr, $source:expr, $kernel:expr) => {
        $crate::Case {
            name: $name,
            source: $source,
            reference: $kernel,
            launch: |queue, items, uniform, views| {
                queue.parallel_for(items, views, move |_, (fields, table, out)| {
                    *out = $crate::prelude::Input::load(fields, uniform, table).run($kernel);
                })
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
        input: Input<'static>,
        /// What plain Rust gives.
        expected: Outcome,
        /// What the device gave.
        actual: Outcome,
    },
    /// The device could not run the kernel.
    Error(tercet::Error),
}

impl Case {
    /// Runs all items. If some should panic, one must, and the others then run without them.
    pub fn compare(&self, queue: &Queue) -> Result<(), Mismatch> {
        let seed = self.name.split('-').next().and_then(|it| it.parse().ok());
        let inputs = Input::all(seed.unwrap_or_default()).into_iter();
        let mut items: Vec<_> = inputs
            .map(|it| (it, reference::run(self.reference, it)))
            .collect();
        if items.iter().any(|it| it.1.is_err()) {
            self.compare_items(queue, &items)?;
            items.retain(|it| it.1.is_ok());
        }
        self.compare_items(queue, &items)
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
                    input: *input,
                    expected: expected.clone(),
                    actual,
                }),
            };
        match self.run(queue, &Vec::from_iter(items.iter().map(|it| it.0))) {
            Ok(digests) => items
                .iter()
                .zip(digests)
                .try_for_each(|(item, it)| compare(item, Ok(it))),
            Err(error) => match error
                .as_panic()
                .and_then(|it| Some((items.get(it.item[0])?, it)))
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
        macro_rules! fields {
            ($($field:ident)*) => { ($(Buffer::from_fn(inputs.len(), |at| inputs[at].$field).each()),*) };
        }
        let (table, mut out) = (Buffer::from_slice(&TABLE), Buffer::filled(inputs.len(), 0));
        (self.launch)(
            queue,
            inputs.len(),
            UNIFORM,
            (fields!(a b c d single double id), &table, out.each_mut()),
        )?;
        out.to_vec()
    }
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
            Self::Error(error) => error.fmt(f),
        }
    }
}

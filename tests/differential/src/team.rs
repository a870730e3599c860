//! The collectives that generated kernels use: on a device, and in plain Rust.

use std::any::Any;
use std::panic::resume_unwind;

use tercet::prelude::*;

/// A group of at least eight items.
#[allow(missing_docs)]
pub trait Team {
    /// The `value` of the item `from`, modulo the group's size, by way of local memory.
    fn exchange(&mut self, value: u64, from: usize) -> u64;
    fn broadcast<T: Element>(&mut self, value: T, source: usize) -> T;
    fn reduce<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T;
    fn scan<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T;
    fn any(&mut self, vote: bool) -> bool;
    /// A number that the compiler does not know, but knows to be the same for all items.
    fn shared(&self, offset: usize) -> usize;
    /// Whether a sub-group's scan ends in its reduction, as it must whatever its size.
    fn lanes_agree(&mut self, value: u32) -> bool;
}

/// A device's group, with an element of local memory for each item.
pub struct OnDevice<'a>(pub &'a mut Group, pub Shared<'a, u64>);

impl Team for OnDevice<'_> {
    fn exchange(&mut self, value: u64, from: usize) -> u64 {
        self.0
            .write(self.1.striped(), |own| own.for_each(|(_, it)| *it = value));
        self.1[from % self.1.len()]
    }

    fn broadcast<T: Element>(&mut self, value: T, source: usize) -> T {
        self.0.broadcast(value, source)
    }

    fn reduce<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.0.reduce(value, combine)
    }

    fn scan<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.0.inclusive_scan(value, combine)
    }

    fn any(&mut self, vote: bool) -> bool {
        self.0.any(vote)
    }

    fn shared(&self, offset: usize) -> usize {
        self.0.items() + offset
    }

    fn lanes_agree(&mut self, value: u32) -> bool {
        let lanes = self.0.sub_group();
        let (through, last) = (
            lanes.inclusive_scan(value, u32::wrapping_add),
            lanes.items() - 1,
        );
        lanes.broadcast(through, last) == lanes.reduce(value, u32::wrapping_add)
    }
}

/// What all items brought to one collective.
pub(crate) type Round = Vec<Box<dyn Any + Send>>;

/// The payload with which an item stops at a collective whose round is not yet known.
pub(crate) struct Waiting(pub(crate) Box<dyn Any + Send>);

/// A group with no concurrency. An item is run from its start again and again, each time knowing
/// what the others brought to one more collective.
pub struct Replay<'a> {
    pub(crate) rounds: std::slice::Iter<'a, Round>,
    pub(crate) rank: usize,
    pub(crate) items: usize,
}

impl Replay<'_> {
    fn gather<T: Element>(&mut self, value: T) -> Vec<T> {
        let Some(round) = self.rounds.next() else {
            resume_unwind(Box::new(Waiting(Box::new(value))))
        };
        round
            .iter()
            .map(|it| *it.downcast_ref().expect("all items at one collective"))
            .collect()
    }
}

fn tree<T: Copy>(values: &[T], combine: &impl Fn(T, T) -> T) -> T {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], only) => only[0],
        (left, right) => combine(tree(left, combine), tree(right, combine)),
    }
}

impl Team for Replay<'_> {
    fn exchange(&mut self, value: u64, from: usize) -> u64 {
        self.gather(value)[from % self.items]
    }

    fn broadcast<T: Element>(&mut self, value: T, source: usize) -> T {
        self.gather(value)[source]
    }

    fn reduce<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
        tree(&self.gather(value), &combine)
    }

    fn scan<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
        tree(&self.gather(value)[..=self.rank], &combine)
    }

    fn any(&mut self, vote: bool) -> bool {
        self.gather(vote).contains(&true)
    }

    fn shared(&self, offset: usize) -> usize {
        self.items + offset
    }

    fn lanes_agree(&mut self, _: u32) -> bool {
        true
    }
}

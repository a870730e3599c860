//! A substitute for the coroutines, where a thread cannot switch stacks.
//!
//! The runtime refuses groups there, but for implicit ones, whose items never meet.

use std::panic::Location;

use super::current::Context;
use crate::panic::Fault;

pub(crate) enum Runner {}

impl Runner {
    pub(crate) const HAS_BARRIERS: bool = false;

    pub(super) fn new(_items: usize) -> Result<Self, String> {
        Err("work-items cannot wait for each other on this platform".to_owned())
    }

    pub(super) fn run(
        &mut self,
        _: &Context<'_>,
        _groups: impl Iterator<Item = [usize; 3]>,
        _item: impl Fn(),
    ) -> Result<(), (usize, Fault)> {
        match *self {}
    }
}

pub(crate) struct Meetings;

impl Meetings {
    pub(super) fn new(_items: usize) -> Self {
        Self
    }

    pub(super) fn meet(&self, _item: usize, _level: u32, _place: &Location<'_>, _tag: u64) {}

    pub(super) fn agree(&self, _item: usize, _level: u32, _operand: u32, _word: usize) {}

    pub(super) fn barrier(&self, _level: u32) {}
}

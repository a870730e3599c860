//! Where a thread cannot switch stacks, the items of a group run one after another.
//!
//! No item can wait for another, so this serves only the groups that reductions hide. In their one
//! collective each item writes a value, and the first item reads them all. So that item runs last, and
//! each collective has scratch memory of its own, which keeps the values until then.

use std::cell::Cell;
use std::panic::Location;

use super::current::Context;
use crate::panic::Fault;

/// Runs groups of one size.
pub(crate) struct Runner {
    items: usize,
}

impl Runner {
    pub(crate) const HAS_BARRIERS: bool = false;

    pub(super) fn new(items: usize) -> Result<Self, String> {
        Ok(Self { items })
    }

    /// Calls `item` once for each item of `context`, which is the current one.
    pub(super) fn run(
        &mut self,
        context: &Context<'_>,
        item: impl Fn(),
    ) -> Result<(), (usize, Fault)> {
        for index in (0..self.items).rev() {
            context.item.set(index);
            context.meetings.started.set(0);
            item();
        }
        Ok(())
    }
}

/// How far the running item is with its collectives. Their order is fixed by the launch's type, so
/// there is nothing to check.
pub(crate) struct Meetings {
    started: Cell<usize>,
}

impl Meetings {
    pub(super) fn new(_items: usize) -> Self {
        let started = Cell::new(0);
        Self { started }
    }

    pub(super) fn meet(&self, _item: usize, _level: u32, _place: &Location<'_>, _tag: u64) {
        self.started.update(|it| it + 1);
    }

    pub(super) fn agree(&self, _item: usize, _level: u32, _operand: u32, _word: usize) {}

    pub(super) fn barrier(&self, _level: u32) {}

    /// Which scratch memory the running collective has.
    pub(super) fn scratch_set(&self) -> usize {
        self.started.get()
    }
}

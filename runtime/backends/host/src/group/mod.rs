//! Running a group as plain Rust: each item is a coroutine, which a barrier suspends.
//!
//! Plain cargo runs no analysis, so each barrier checks that its items agree.

mod arrival;
mod current;
mod stacks;

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use corosensei::{Coroutine, CoroutineResult};
use tercet_bundle::Block;
use tercet_devicelibs::markers::{GROUP, SUB_GROUP};
use tercet_hal::{Group, RustEntry};

use crate::checker::Shadow;
use crate::panic::{self, Fault};
use crate::with_local_memory;
use arrival::Arrival;
use current::Context;
pub(crate) use current::install;
use stacks::Stacks;

/// A launch, as its threads see it.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    pub(crate) entry: RustEntry,
    pub(crate) args: *const u8,
    /// The history of its buffers, if the checker is on.
    pub(crate) shadow: Option<&'a Shadow>,
}

/// A fault, with its item's id as a device reports it.
type Failure = ([usize; 3], Fault);

fn ids(block: &Block) -> impl Iterator<Item = [usize; 3]> {
    let along = |axis: usize| block.start[axis]..block.end[axis];
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}

impl Kernel<'_> {
    /// # Safety
    /// As for [`RustEntry`], for the item or the running item of the group `id`.
    unsafe fn call(entry: RustEntry, args: *const u8, id: [usize; 3]) {
        let block = Block {
            start: id,
            end: id.map(|it| it + 1),
        };
        // SAFETY: the caller's promise.
        unsafe { entry(args, &block, &Cell::new(id)) }
    }

    /// Runs items that have no groups one by one, so that the checker can tell them apart.
    ///
    /// # Safety
    /// As for [`RustEntry`].
    pub(crate) unsafe fn run_checked(self, block: &Block) -> Result<(), Failure> {
        let alone = Group {
            items: 1,
            sub_group_size: 1,
            local_bytes: 0,
        };
        ids(block).try_for_each(|id| {
            let context = Context::new(id, alone, ptr::null_mut(), self.shadow);
            // SAFETY: the caller's promise.
            let run = || context.enter(|| unsafe { Self::call(self.entry, self.args, id) });
            panic::catch(run).map_err(|fault| (id, context.fault.take().unwrap_or(fault)))
        })
    }

    /// Runs each group of `block`, up to the first that fails.
    ///
    /// # Safety
    /// As for [`RustEntry`], and `group` is the launch's.
    pub(crate) unsafe fn run_groups(self, block: &Block, group: Group) -> Result<(), Failure> {
        let report = |[x, y, z]: [usize; 3], item| [x * group.items + item, y, z];
        let no_stacks = |error| {
            (
                report(block.start, 0),
                (None, format!("no room for the stacks of a group: {error}")),
            )
        };
        let mut stacks = Stacks::take(group.items).map_err(no_stacks)?;
        with_local_memory(group.local_bytes, |local| {
            ids(block).try_for_each(|id| {
                let context = Context::new(id, group, local, self.shadow);
                let mut verdict = Ok(());
                // SAFETY: the caller's promise.
                let work = || unsafe { self.run_group(&context, &mut stacks) };
                let run = || verdict = context.enter(work);
                let outcome = panic::catch(run)
                    .map_err(|fault| (context.item.get(), context.fault.take().unwrap_or(fault)));
                outcome
                    .and(verdict)
                    .map_err(|(item, fault)| (report(id, item), fault))
            })
        })
    }

    /// # Safety
    /// As for [`run_groups`](Self::run_groups), and `context` is current.
    unsafe fn run_group(
        self,
        context: &Context<'_>,
        stacks: &mut Stacks,
    ) -> Result<(), (usize, Fault)> {
        let (Self { entry, args, .. }, id) = (self, context.id);
        let start = |stack| {
            Coroutine::with_stack(stack, move |yielder, ()| {
                current::begin_item(yielder);
                // SAFETY: the caller's promise, and this item runs once.
                unsafe { Self::call(entry, args, id) }
            })
        };
        let items = Vec::from_iter(stacks.0.drain(..).map(start));
        let mut team = Team {
            context,
            items,
            levels: vec![None; context.group.items],
            stacks,
        };
        team.run()
    }
}

/// The items of a running group.
struct Team<'a> {
    context: &'a Context<'a>,
    items: Vec<Coroutine<(), u32, ()>>,
    /// The level of the barrier that each waits at, or `None` if it has ended.
    levels: Vec<Option<u32>>,
    stacks: &'a mut Stacks,
}

impl Team<'_> {
    fn run(&mut self) -> Result<(), (usize, Fault)> {
        let Group {
            items,
            sub_group_size,
            ..
        } = self.context.group;
        loop {
            for first in (0..items).step_by(sub_group_size) {
                let lanes = first..items.min(first + sub_group_size);
                loop {
                    lanes.clone().try_for_each(|item| self.resume(item))?;
                    if !self.meet(lanes.clone(), SUB_GROUP)? {
                        break;
                    }
                }
            }
            if !self.meet(0..items, GROUP)? {
                return Ok(());
            }
            self.context.barriers.update(|it| it + 1);
        }
    }

    fn resume(&mut self, item: usize) -> Result<(), (usize, Fault)> {
        self.context.item.set(item);
        self.levels[item] = match self.items[item].resume(()) {
            CoroutineResult::Yield(level) => Some(level),
            CoroutineResult::Return(()) => None,
        };
        if self.context.is_abandoned.get() {
            return Err((
                item,
                (
                    None,
                    "it caught a panic from inside a collective".to_owned(),
                ),
            ));
        }
        Ok(())
    }

    /// Whether `items` wait at a barrier of `level`. It is an error unless all or none do, and alike.
    fn meet(&self, items: Range<usize>, level: u32) -> Result<bool, (usize, Fault)> {
        let Some(first) = items.clone().find(|&item| self.levels[item] == Some(level)) else {
            return Ok(false);
        };
        let mut arrivals = self.context.arrivals.borrow_mut();
        for other in items.clone() {
            let theirs = self.levels[other].map(|level| (level, &arrivals[other][level as usize]));
            arrivals[first][level as usize]
                .compare(level, other, theirs)
                .map_err(|fault| (first, fault))?;
        }
        arrivals[items]
            .iter_mut()
            .for_each(|it| Arrival::clear(&mut it[level as usize]));
        Ok(true)
    }
}

/// Unwinds the items that still wait, and keeps their stacks.
impl Drop for Team<'_> {
    fn drop(&mut self) {
        let at_fault = self.context.item.get();
        for (index, mut item) in self.items.drain(..).enumerate() {
            self.context.item.set(index);
            item.force_unwind();
            self.stacks.0.push(item.into_stack());
        }
        self.context.item.set(at_fault);
    }
}

//! Running a group as plain Rust.

#[cfg(not(target_family = "wasm"))]
mod coroutines;
mod current;
#[cfg(target_family = "wasm")]
mod no_barriers;

use std::cell::Cell;
use std::ptr;

use tercet_bundle::Block;
use tercet_hal::{Group, RustEntry};

use crate::checker::Shadow;
use crate::panic::{self, Fault};
use crate::with_local_memory;
#[cfg(not(target_family = "wasm"))]
pub(crate) use coroutines::{Meetings, Runner};
use current::Context;
pub(crate) use current::install;
#[cfg(target_family = "wasm")]
pub(crate) use no_barriers::{Meetings, Runner};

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
            end: id.map(|start| start + 1),
        };
        // SAFETY: the caller passes the kernel's argument block, and an item that no other call
        // runs.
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
            is_implicit: true,
        };
        ids(block).try_for_each(|id| {
            let context = Context::new(id, alone, ptr::null_mut(), self.shadow);
            // SAFETY: the caller passes the kernel's argument block and a block of its own, each of
            // whose items runs once.
            let run = || context.enter(|| unsafe { Self::call(self.entry, self.args, id) });
            panic::catch(run)
                .map_err(|fault| (context.id.get(), context.fault.take().unwrap_or(fault)))
        })
    }

    /// Runs each group of `block`, up to the first that fails.
    ///
    /// # Safety
    /// As for [`RustEntry`], and `group` is the launch's.
    pub(crate) unsafe fn run_groups(self, block: &Block, group: Group) -> Result<(), Failure> {
        let report = |[x, y, z]: [usize; 3], item| [x * group.items + item, y, z];
        let no_runner = |reason| (report(block.start, 0), (None, reason));
        let mut runner = Runner::new(group.items).map_err(no_runner)?;
        let Self { entry, args, .. } = self;
        with_local_memory(group.local_bytes, |local| {
            let context = Context::new(block.start, group, local, self.shadow);
            let id = || current::with(|context| context.id.get());
            // SAFETY: the caller passes the kernel's argument block and a block of its own, and
            // the runner calls this once for each item.
            let item = move || unsafe { Self::call(entry, args, id()) };
            let mut result = Ok(());
            let run = || context.enter(|| result = runner.run(&context, ids(block), item));
            let outcome = panic::catch(run)
                .map_err(|fault| (context.item.get(), context.fault.take().unwrap_or(fault)));
            (outcome.and(result)).map_err(|(item, fault)| (report(context.id.get(), item), fault))
        })
    }
}

//! Each item of a group is a coroutine, which a barrier suspends.
//!
//! Plain cargo runs no analysis, so each barrier checks that its items agree.

mod arrival;
mod stacks;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::Location;
use std::ptr;

use corosensei::{Coroutine, CoroutineResult, Yielder};
use tercet_devicelibs::markers::{GROUP, SUB_GROUP};
use tercet_hal::Group;

use super::current::{self, Context};
use crate::panic::Fault;
use arrival::Arrival;
use stacks::{Stack, Stacks};

/// Runs groups of one size.
pub(crate) struct Runner(Stacks);

impl Runner {
    pub(crate) const HAS_BARRIERS: bool = true;

    pub(super) fn new(items: usize) -> Result<Self, String> {
        let no_room = |error| format!("no room for the stacks of a group: {error}");
        Stacks::take(items).map(Self).map_err(no_room)
    }

    /// Calls `item` once for each item of each of `groups`, in `context`, which is the current one.
    /// The groups share one set of coroutines.
    pub(super) fn run(
        &mut self,
        context: &Context<'_>,
        mut groups: impl Iterator<Item = [usize; 3]>,
        item: impl Fn() + Copy + 'static,
    ) -> Result<(), (usize, Fault)> {
        let start = |stack| {
            Coroutine::with_stack(stack, move |yielder, mut goes_on| {
                while goes_on {
                    current::with(|context| context.meetings.yielder.set(yielder));
                    item();
                    goes_on = yielder.suspend(None);
                }
            })
        };
        let stacks = &mut self.0;
        let mut team = Team {
            context,
            items: Vec::from_iter(stacks.0.drain(..).map(start)),
            levels: vec![None; context.group.items],
            stacks,
        };
        groups.try_for_each(|id| {
            context.start(id);
            team.run()
        })
    }
}

/// The progress of a group's items through their collectives.
pub(crate) struct Meetings {
    /// Each item's arrival, at each level.
    arrivals: RefCell<Vec<[Arrival; 2]>>,
    yielder: Cell<*const Yielder<bool, Option<u32>>>,
}

impl Meetings {
    pub(super) fn new(items: usize) -> Self {
        Self {
            arrivals: RefCell::new(vec![Default::default(); items]),
            yielder: Cell::new(ptr::null()),
        }
    }

    /// Forgets the previous group.
    pub(super) fn clear(&self) {
        for arrival in self.arrivals.borrow_mut().as_flattened_mut() {
            arrival.place = None;
            arrival.clear();
        }
    }

    #[inline]
    pub(super) fn meet(
        &self,
        item: usize,
        level: u32,
        place: &'static Location<'static>,
        tag: u64,
    ) {
        let arrival = &mut self.arrivals.borrow_mut()[item][level as usize];
        arrival.place = Some(place);
        arrival.meetings.push((place, tag));
    }

    pub(super) fn agree(&self, item: usize, level: u32, operand: u32, word: usize) {
        let arrival = &mut self.arrivals.borrow_mut()[item][level as usize];
        arrival.operands.push((operand, word));
    }

    #[inline]
    pub(super) fn barrier(&self, level: u32) {
        // A destructor that runs because the group has failed has nobody left to wait for, and
        // could not go on without the others' values.
        assert!(
            !std::thread::panicking(),
            "a collective cannot run while its work-item unwinds"
        );
        let yielder = self.yielder.get();
        // SAFETY: it is the running item's, which set it when it started or was last resumed.
        unsafe { &*yielder }.suspend(Some(level));
        self.yielder.set(yielder);
    }
}

/// The items of a running group.
struct Team<'a> {
    context: &'a Context<'a>,
    /// Each is resumed with whether to go on, and yields what `levels` holds.
    items: Vec<Coroutine<bool, Option<u32>, (), Stack>>,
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
            self.context.barriers.update(|count| count + 1);
        }
    }

    #[inline]
    fn resume(&mut self, item: usize) -> Result<(), (usize, Fault)> {
        self.context.item.set(item);
        self.levels[item] = match self.items[item].resume(true) {
            CoroutineResult::Yield(level) => level,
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
        let mut arrivals = self.context.meetings.arrivals.borrow_mut();
        for other in items.clone() {
            let theirs = self.levels[other].map(|level| (level, &arrivals[other][level as usize]));
            arrivals[first][level as usize]
                .compare(level, other, theirs)
                .map_err(|fault| (first, fault))?;
        }
        arrivals[items]
            .iter_mut()
            .for_each(|arrival| Arrival::clear(&mut arrival[level as usize]));
        Ok(true)
    }
}

/// Ends the coroutines, by unwinding those that wait at a barrier, and keeps their stacks.
impl Drop for Team<'_> {
    fn drop(&mut self) {
        let at_fault = self.context.item.get();
        for (index, mut item) in self.items.drain(..).enumerate() {
            self.context.item.set(index);
            if self.levels[index].is_none() && !item.done() {
                item.resume(false);
            }
            item.force_unwind();
            self.stacks.0.push(item.into_stack());
        }
        self.context.item.set(at_fault);
    }
}

//! The group that a thread is running, as the markers reach it.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::panic::Location;
use std::ptr;

use tercet_devicelibs::host::{self, Access, Host};
use tercet_hal::Group;

use super::Meetings;
use crate::checker::{Actor, Shadow};
use crate::panic::{Fault, locate};

/// A unit of scratch memory, with the alignment that slots are promised.
#[repr(align(16))]
struct Chunk(#[expect(dead_code)] MaybeUninit<[u8; 16]>);

struct Scratch {
    /// Its area, and the size of its values.
    key: (u32, usize),
    memory: Vec<Chunk>,
}

#[cold]
fn add_scratch(all: &mut Vec<Scratch>, area: u32, size: usize, slots: usize) -> *mut Chunk {
    let mut memory = Vec::with_capacity((size * slots).div_ceil(size_of::<Chunk>()));
    let (key, start) = ((area, size), memory.as_mut_ptr());
    all.push(Scratch { key, memory });
    start
}

pub(super) struct Context<'a> {
    pub(super) id: Cell<[usize; 3]>,
    pub(super) group: Group,
    /// The item that is running.
    pub(super) item: Cell<usize>,
    pub(super) barriers: Cell<u64>,
    pub(super) meetings: Meetings,
    /// What the checker found, for which the item is unwinding.
    pub(super) fault: Cell<Option<Fault>>,
    pub(super) is_abandoned: Cell<bool>,
    local: *mut u8,
    scratch: RefCell<Vec<Scratch>>,
    /// The histories of buffers and of local memory, if the checker is on.
    shadows: Option<(&'a Shadow, RefCell<Shadow>)>,
}

thread_local!(static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) });

impl<'a> Context<'a> {
    pub(super) fn new(
        id: [usize; 3],
        group: Group,
        local: *mut u8,
        shadow: Option<&'a Shadow>,
    ) -> Self {
        Self {
            id: Cell::new(id),
            group,
            item: Cell::new(0),
            barriers: Cell::new(0),
            meetings: Meetings::new(if group.is_implicit { 0 } else { group.items }),
            fault: Cell::new(None),
            is_abandoned: Cell::new(false),
            local,
            scratch: RefCell::default(),
            shadows: shadow.map(|buffers| (buffers, RefCell::default())),
        }
    }

    /// Makes this the context of the group `id`, once all items of the previous one have ended.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn start(&self, id: [usize; 3]) {
        self.id.set(id);
        self.barriers.set(0);
        self.meetings.clear();
        self.fault.set(None);
        if let Some((_, local)) = &self.shadows {
            local.take();
        }
    }

    /// Runs `work` with this as the thread's context.
    pub(super) fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Leave;

        impl Drop for Leave {
            fn drop(&mut self) {
                CURRENT.set(ptr::null());
            }
        }

        CURRENT.set(ptr::from_ref(self).cast());
        let _leave = Leave;
        work()
    }
}

fn try_with<R>(work: impl FnOnce(&Context<'_>) -> R) -> Option<R> {
    // SAFETY: the pointer is null unless `enter` is borrowing its context on this thread.
    unsafe { CURRENT.get().as_ref() }.map(work)
}

pub(super) fn with<R>(work: impl FnOnce(&Context<'_>) -> R) -> R {
    try_with(work).expect("a group's operations work only on its own thread")
}

pub(crate) fn install() {
    host::install(&(&Markers as &dyn Host));
}

struct Markers;

// SAFETY: the `Runner` runs each item with its own index, and lets none pass a barrier until all
// agree. It then resumes them in order.
unsafe impl Host for Markers {
    fn local_index(&self) -> usize {
        with(|context| context.item.get())
    }

    fn sub_group_index(&self) -> usize {
        with(|context| context.item.get() >> context.group.sub_group_size.trailing_zeros())
    }

    fn sub_group_size(&self) -> usize {
        with(|context| context.group.sub_group_size)
    }

    fn barrier(&self, level: u32) {
        with(|context| context.meetings.barrier(level));
    }

    fn meet(&self, level: u32, place: &'static Location<'static>, tag: u64) {
        with(|context| context.meetings.meet(context.item.get(), level, place, tag));
    }

    fn agree(&self, level: u32, operand: u32, word: usize) {
        with(|context| {
            context
                .meetings
                .agree(context.item.get(), level, operand, word)
        });
    }

    fn abandon(&self) {
        with(|context| context.is_abandoned.set(true));
    }

    fn local_memory(&self) -> *mut u8 {
        with(|context| context.local)
    }

    fn scratch(&self, area: u32, size: usize, slot: usize) -> *mut u8 {
        with(|context| {
            let mut all = context.scratch.borrow_mut();
            let start = match all.iter_mut().find(|scratch| scratch.key == (area, size)) {
                Some(scratch) => scratch.memory.as_mut_ptr(),
                None => add_scratch(&mut all, area, size, context.group.items),
            };
            start.cast::<u8>().wrapping_add(size * slot)
        })
    }

    fn is_checked(&self) -> bool {
        *crate::checker::ENABLED
    }

    fn begin_item(&self, id: [usize; 3]) {
        try_with(|context| context.id.set(id));
    }

    fn observe(&self, access: Access) {
        try_with(|context| {
            let Some((buffers, local)) = &context.shadows else {
                return;
            };
            let is_local =
                access.start.wrapping_sub(context.local.addr()) < context.group.local_bytes;
            let actor = Actor {
                group: context.id.get(),
                item: context.item.get(),
                barriers: context.barriers.get(),
            };
            let local = local.borrow();
            let shadow: &Shadow = if is_local { &local } else { buffers };
            if let Err(message) = shadow.check(access, actor, is_local) {
                context
                    .fault
                    .set(Some((Some(locate(access.place)), message.clone())));
                panic!("{message} (at {})", access.place);
            }
        });
    }
}

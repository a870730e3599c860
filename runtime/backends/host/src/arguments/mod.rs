//! A launch's arguments, in which each thread may have atomic buffers to itself.
//!
//! No other task uses a buffer that a launch writes. So a kernel's [tables](Table) need no locks if
//! one thread at a time runs the launch, or if each thread has a copy. The first thread to start
//! works in the buffers themselves. A thread that has run its last block merges its copies with those
//! of any that ended before it, and leaves the result for the next, so no thread waits for another.
//!
//! The program itself can reach a `Usm` while a kernel runs. A launch that shares one has no tables.

use std::alloc::{Layout, handle_alloc_error};
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tercet_bundle::{Combine, Operation, Table, with_number};
use tercet_devicelibs::{AtomicSlice, SharedPtr};
use tercet_hal::driver::lock;
use tercet_hal::{HostMemory, Launch};

/// A table of up to this size is copied however few the updates, since that takes a microsecond.
const SMALL_BYTES: usize = 16 << 10;
/// The bytes that can be filled and merged for clearly less than one locked update costs.
const BYTES_PER_UPDATE: usize = 4;
/// The most that the copies of one launch may take, on all threads together.
const MAX_BYTES: usize = 256 << 20;
/// Keeps two threads' memory out of one pair of cache lines.
const ALIGN: usize = 128;

thread_local! {
    /// This thread's share of the launch that it is running, as a leaked box.
    static HELD: Cell<Option<NonNull<Share>>> = const { Cell::new(None) };
    /// Whether no other thread is running that launch.
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Calls `run`, whose blocks then update their tables in place, with no need to leave.
///
/// # Safety
/// No other thread runs a block of the same launch meanwhile, and `run` does not unwind.
pub(crate) unsafe fn alone<R>(run: impl FnOnce() -> R) -> R {
    IS_ALONE.set(true);
    let result = run();
    IS_ALONE.set(false);
    result
}

/// The argument block of one launch.
pub struct Arguments {
    shared: *const u8,
    tables: Option<Box<Tables>>,
}

struct Tables {
    /// The layout of a copy of the argument block.
    layout: Layout,
    all: Vec<Table>,
    /// The tables that each thread but the first gets a copy of.
    copied: Vec<Copied>,
    /// Whether the pool has only one thread.
    is_serial: bool,
    /// The share of a thread that runs alone.
    sole: Mutex<Option<Box<Share>>>,
    has_started: AtomicBool,
    /// The share of the threads that are not running a block.
    parked: Mutex<Option<Box<Share>>>,
}

#[derive(Clone, Copy)]
struct Copied {
    table: Table,
    operation: Operation,
    len: usize,
    layout: Layout,
}

/// A thread's own argument block, and the copies that it points to. It has none if it points to the
/// buffers themselves.
struct Share {
    args: HostMemory,
    copies: Vec<HostMemory>,
}

impl Arguments {
    /// # Safety
    /// `tables` are those of the launch's kernel, and its argument block outlives all calls of
    /// [`with`](Self::with).
    pub(crate) unsafe fn new(launch: &Launch<'_>, tables: &[Table], threads: usize) -> Self {
        let shared = launch.args.as_ptr().cast();
        let has_tables = !tables.is_empty() && !launch.may_wait_for_host;
        // SAFETY: the caller vouches for the tables.
        let tables = has_tables.then(|| unsafe { Tables::new(launch, tables, threads) });
        Self {
            shared,
            tables: tables.flatten().map(Box::new),
        }
    }

    /// Calls `run` with the argument block on which this thread is to run one block.
    ///
    /// # Safety
    /// As for [`Work::run`](crate::Work::run). The thread calls [`leave`](Self::leave) before it runs
    /// a block of another launch, and before this one counts as done.
    #[inline]
    pub unsafe fn with<R>(&self, run: impl FnOnce(*const u8) -> R) -> R {
        let Some(tables) = &self.tables else {
            return run(self.shared);
        };
        if tables.is_serial || IS_ALONE.get() {
            // Even a pool of one thread is helped by all that wait for it.
            let mut sole = lock(&tables.sole);
            // SAFETY: the arguments are alive, and the lock keeps every other thread out.
            let share = sole.get_or_insert_with(|| unsafe { tables.share(self.shared, true, &[]) });
            return run(share.args.address());
        }
        if tables.copied.is_empty() {
            return run(self.shared);
        }
        let share = take_held().or_else(|| lock(&tables.parked).take());
        let share = share.unwrap_or_else(|| {
            let is_first = !tables.has_started.swap(true, Ordering::Relaxed);
            let copied = if is_first { &[][..] } else { &tables.copied };
            // SAFETY: the arguments are alive, and only the first thread reaches the copied buffers.
            unsafe { tables.share(self.shared, tables.copied.len() == tables.all.len(), copied) }
        });
        let result = run(share.args.address());
        HELD.set(Some(NonNull::from(Box::leak(share))));
        result
    }

    /// Hands in what this thread has added to its copies.
    ///
    /// # Safety
    /// The launch is not done, so its buffers are alive.
    #[inline]
    pub unsafe fn leave(&self) {
        if let Some(tables) = &self.tables
            && let Some(share) = take_held()
        {
            // SAFETY: the share is of this launch, as `with` requires.
            unsafe { tables.park(share) }
        }
    }
}

fn take_held() -> Option<Box<Share>> {
    // SAFETY: it is a leaked box, which is taken only once.
    (HELD.take()).map(|share| unsafe { Box::from_raw(share.as_ptr()) })
}

impl Tables {
    /// # Safety
    /// `tables` are those of the launch's kernel.
    unsafe fn new(launch: &Launch<'_>, tables: &[Table], threads: usize) -> Option<Self> {
        let (args, size) = (launch.args.as_ptr().cast::<u8>(), launch.args.len());
        let group_items = launch.group.map_or(1, |group| group.items);
        let thread_items = launch.extent.iter().product::<usize>() * group_items / threads;
        let mut room = MAX_BYTES / threads;
        let copy = |&table: &Table| {
            // SAFETY: the kernel's arguments have a slice at each table's offset.
            let slice = unsafe { *slice_at(args.cast_mut(), table) };
            let (updates, element) = (
                table.updates?,
                with_number!(table.number, T => size_of::<T>()),
            );
            let bytes = slice.len * slice.element_bytes as usize;
            let worth = (thread_items.saturating_mul(updates.per_item as usize))
                .saturating_mul(BYTES_PER_UPDATE);
            // Unsafe code may have cast the elements to another size.
            if slice.element_bytes as usize != element || bytes > worth.max(SMALL_BYTES) {
                return None;
            }
            room = room.checked_sub(bytes)?;
            Some(Copied {
                table,
                operation: updates.operation,
                len: slice.len,
                layout: Layout::from_size_align(bytes, ALIGN).ok()?.pad_to_align(),
            })
        };
        // The block's own alignment divides both its address and its size.
        let align = 1_usize << (args.addr() | size).trailing_zeros();
        Some(Self {
            layout: Layout::from_size_align(size, align).ok()?,
            all: tables.to_vec(),
            copied: Vec::from_iter(tables.iter().filter_map(copy)),
            sole: Mutex::new(None),
            is_serial: threads == 1,
            has_started: AtomicBool::new(false),
            parked: Mutex::new(None),
        })
    }

    /// Copies the argument block `shared`, and gives it a new table for each of `copied`.
    ///
    /// # Safety
    /// `shared` is the launch's block. If `is_private`, no other thread reaches the result's tables.
    unsafe fn share(&self, shared: *const u8, is_private: bool, copied: &[Copied]) -> Box<Share> {
        let allocate =
            |layout| HostMemory::new(layout).unwrap_or_else(|| handle_alloc_error(layout));
        let args = allocate(self.layout);
        // SAFETY: both blocks have this size, and the new one has a slice at each table's offset.
        // Each copy has room for its elements.
        let copies = unsafe {
            ptr::copy_nonoverlapping(shared, args.address(), self.layout.size());
            for &table in &self.all {
                (*slice_at(args.address(), table)).is_private = is_private;
            }
            Vec::from_iter(copied.iter().map(|copied| {
                let copy = allocate(copied.layout);
                with_number!(copied.table.number, T => {
                    let (start, identity) = (copy.address().cast::<T>(), T::identity(copied.operation));
                    (0..copied.len).for_each(|index| start.add(index).write(identity));
                });
                (*slice_at(args.address(), copied.table)).start = SharedPtr::new(copy.address());
                copy
            }))
        };
        Box::new(Share { args, copies })
    }

    /// Merges `share` with the parked ones until there is none, and parks the result.
    ///
    /// # Safety
    /// `share` is of this launch, whose buffers are alive.
    unsafe fn park(&self, mut share: Box<Share>) {
        loop {
            let mut parked = lock(&self.parked);
            let Some(mut other) = parked.take() else {
                *parked = Some(share);
                return;
            };
            drop(parked);
            if other.copies.is_empty() {
                std::mem::swap(&mut share, &mut other);
            }
            for (copied, copy) in self.copied.iter().zip(&other.copies) {
                // SAFETY: this thread has both shares to itself, and each has `len` such elements.
                with_number!(copied.table.number, T => unsafe {
                    let start = (*slice_at(share.args.address(), copied.table)).start.get();
                    merge(
                        slice::from_raw_parts_mut(start.cast::<T>(), copied.len),
                        slice::from_raw_parts(copy.address().cast(), copied.len),
                        copied.operation,
                    );
                });
            }
        }
    }
}

fn slice_at(args: *mut u8, table: Table) -> *mut AtomicSlice<u8> {
    args.wrapping_add(table.offset).cast()
}

fn merge<T: Combine>(totals: &mut [T], parts: &[T], operation: Operation) {
    // A loop for each operation vectorises.
    macro_rules! loops {
        ($($operation:ident)+) => {
            match operation {
                $(Operation::$operation => {
                    let identity = T::identity(Operation::$operation).to_word();
                    for (total, &part) in totals.iter_mut().zip(parts) {
                        // Even adding `-0.0` would change a signalling NaN that no item updated.
                        let merged = total.combine(Operation::$operation, part);
                        *total = if part.to_word() == identity { *total } else { merged };
                    }
                })+
            }
        };
    }
    loops!(Add Min Max And Or Xor);
}

// SAFETY: the shared argument block is only read, and holds only values that are `Send` and `Sync`.
// A share is used by one thread at a time.
unsafe impl Send for Arguments {}
// SAFETY: as for `Send`.
unsafe impl Sync for Arguments {}

#[cfg(test)]
mod tests;

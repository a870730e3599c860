//! What the `host` device supplies in place of the compiler.

use core::panic::Location;
use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

/// The implementation of the [markers](crate::markers) of the same names, for the item that is
/// running.
///
/// # Safety
/// Each method does as its marker says. Safe code relies on the indices, barriers and memory.
pub unsafe trait Host: Sync {
    /// The item's position in its group, row by row.
    fn local_index(&self) -> usize;
    /// The index of the item's sub-group.
    fn sub_group_index(&self) -> usize;
    /// The number of items in a full sub-group: a power of two up to 64.
    fn sub_group_size(&self) -> usize;
    /// Waits for the other items of the `level`.
    fn barrier(&self, level: u32);
    /// Records that the item has reached the collective `tag`, at `place`.
    fn meet(&self, level: u32, place: &'static Location<'static>, tag: u64);
    /// Records a `word` that must be uniform across the `level`. `operand` is its kind.
    fn agree(&self, level: u32, operand: u32, word: usize);
    /// Stops the group's other items, since this one is unwinding between two barriers.
    fn abandon(&self);
    /// The start of the group's local memory, in which [`local_array`](crate::markers::local_array) counts.
    fn local_memory(&self) -> *mut u8;
    /// Room for `size` bytes, as the `slot` of an `area` that the group shares.
    fn scratch(&self, area: u32, size: usize, slot: usize) -> *mut u8;
    /// Shows the checker an unchecked access, before it happens.
    fn observe(&self, access: Access);
    /// Whether the checker is on.
    fn is_checked(&self) -> bool;
    /// Tells the checker that the item `id` of a reduction's chunk runs next.
    fn begin_item(&self, id: [usize; 3]);
}

/// An unchecked read or write of one element of an array.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The array's address.
    pub start: usize,
    /// The array's length.
    pub len: usize,
    /// The element's index.
    pub index: usize,
    /// Whether it is a write.
    pub writes: bool,
    /// The access's location in the source.
    pub place: &'static Location<'static>,
}

static HOST: AtomicPtr<&'static dyn Host> = AtomicPtr::new(ptr::null_mut());

/// Makes the markers call `host`.
pub fn install(host: &'static &'static dyn Host) {
    HOST.store(ptr::from_ref(host).cast_mut(), Ordering::Release);
}

/// Calls [`Host::is_checked`].
pub fn is_checked() -> bool {
    host().is_checked()
}

/// Calls [`Host::begin_item`].
pub fn begin_item(id: [usize; 3]) {
    host().begin_item(id);
}

pub(crate) fn host() -> &'static dyn Host {
    // SAFETY: it is null, or came from a reference that lives for ever.
    let host = unsafe { HOST.load(Ordering::Acquire).as_ref() };
    *host.expect("a group's operations work only inside a kernel")
}

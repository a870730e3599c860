//! The host's writes to a whole buffer, shared among the threads that will run kernels on it.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use crate::Element;
use crate::device::spread;

/// The size of the smallest page.
const PAGE_BYTES: usize = 4096;

/// The address of elements that threads divide among them.
struct Shared<T>(*mut T);

// SAFETY: each thread uses different elements, or only reads them.
unsafe impl<T: Element> Sync for Shared<T> {}

impl<T> Shared<T> {
    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

/// Sets `len` elements to `value`.
///
/// # Safety
/// `to` has room for them, and nothing else uses it.
pub(crate) unsafe fn fill<T: Element>(to: *mut T, len: usize, value: T) {
    let (to, value) = (Shared(to.cast::<MaybeUninit<T>>()), MaybeUninit::new(value));
    let write = |range: Range<usize>| {
        // SAFETY: the range is within the room at `to`, and is this call's alone.
        let slots = unsafe { slice::from_raw_parts_mut(to.at(range.start), range.len()) };
        slots.fill(value);
    };
    // A worker's stack may have no room for copies of a large value.
    if size_of::<T>() > PAGE_BYTES {
        return write(0..len);
    }
    // SAFETY: the closure only stores.
    unsafe { spread(len, len * size_of::<T>(), &write) };
}

/// Copies `len` bytes.
///
/// # Safety
/// Both sides have as many, and nothing else uses those of `to` or writes those of `from`.
pub(crate) unsafe fn copy(to: *mut u8, from: *const u8, len: usize) {
    let (to, from) = (Shared(to), Shared(from.cast_mut()));
    // SAFETY: the range is within both sides, and is this call's alone.
    let write = |range: Range<usize>| unsafe {
        (to.at(range.start)).copy_from_nonoverlapping(from.at(range.start), range.len())
    };
    // SAFETY: the closure only copies.
    unsafe { spread(len, len, &write) };
}

/// Maps the pages of `slots`, which one thread is about to write.
pub(crate) fn touch<T>(slots: &mut [MaybeUninit<T>]) {
    let (start, len) = (Shared(slots.as_mut_ptr().cast::<u8>()), size_of_val(slots));
    let write = |range: Range<usize>| {
        // The writer maps the pages best itself, unless other threads have a part.
        if range.len() < len {
            for at in range.step_by(PAGE_BYTES) {
                // SAFETY: the byte is in the slots, which may hold anything, and is this call's alone.
                unsafe { start.at(at).write_volatile(0) };
            }
        }
    };
    // SAFETY: the closure only stores.
    unsafe { spread(len, len, &write) };
}

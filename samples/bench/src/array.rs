//! Memory on the host, aligned and in huge pages as Tercet's buffers are.

use bytemuck::Pod;
use tercet::{Buffer, Element};

const ALIGN: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// As a float it is a NaN, so an element that nobody wrote fails the check.
pub const POISON: u8 = 0xff;

/// Elements of any plain type.
pub struct Array {
    storage: Vec<u8>,
    start: usize,
}

impl Array {
    pub fn poisoned(bytes: usize) -> Self {
        let mut storage = Vec::<u8>::with_capacity(bytes + ALIGN);
        let skipped = storage.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let len = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        let first = storage.as_mut_ptr().wrapping_add(skipped);
        // SAFETY: any pages that this names are inside the allocation, and keep their contents.
        unsafe { libc::madvise(first.cast(), len, libc::MADV_HUGEPAGE) };
        storage.resize(bytes + ALIGN, POISON);
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGN;
        Self { storage, start }
    }

    pub fn from_slice<T: Pod>(elements: &[T]) -> Self {
        let mut array = Self::poisoned(size_of_val(elements));
        array.get_mut().copy_from_slice(elements);
        array
    }

    pub fn from_fn<T: Pod + Send>(len: usize, element: impl Fn(usize) -> T + Sync) -> Self {
        use rayon::prelude::*;

        let mut array = Self::poisoned(len * size_of::<T>());
        let slots = array.get_mut().par_iter_mut().enumerate();
        slots.for_each(|(i, slot)| *slot = element(i));
        array
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.start..][..self.storage.len() - ALIGN]
    }

    pub fn get<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.bytes())
    }

    pub fn get_mut<T: Pod>(&mut self) -> &mut [T] {
        let len = self.bytes().len();
        bytemuck::cast_slice_mut(&mut self.storage[self.start..][..len])
    }

    pub fn buffer<T: Pod + Element>(&self) -> Buffer<T> {
        Buffer::from_slice(self.get())
    }
}

impl Clone for Array {
    fn clone(&self) -> Self {
        Self::from_slice(self.bytes())
    }
}

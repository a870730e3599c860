//! The whole of a buffer, read-only.

use std::ptr;

use super::{Binder, ReadPtr, View, WorkItem, reference};
use crate::{Buffer, Element, Result};

// SAFETY: no item writes, and each gets the buffer's own length.
unsafe impl<T: Element> View for &Buffer<T> {
    type Raw = (ReadPtr<T>, usize);
    type Item<'a> = &'a [T];
    const TAKES_PADDING: bool = true;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        Ok((binder.read(self)?, self.len()))
    }

    #[inline]
    unsafe fn item(&mut (start, len): &mut Self::Raw, _: WorkItem) -> &[T] {
        // SAFETY: the buffer has `len` elements, which nothing writes during the launch.
        unsafe { reference::shared(ptr::slice_from_raw_parts(start.get(), len)) }
    }
}

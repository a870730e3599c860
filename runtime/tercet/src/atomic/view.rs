//! A buffer as atomics.

use std::ptr;

use tercet_bundle::{Table, Updates};
use tercet_devicelibs::{AtomicSlice, markers};

use super::private::Tables;
use super::{Atomic, AtomicElement};
use crate::view::{Binder, WorkItem, reference};
use crate::{Result, Span, View};

/// The view that [`Span::atomic`] returns. A work-item gets a `&[Atomic<T>]`.
#[derive(Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct AtomicView<'b, T>(&'b mut Span<T>);

impl<T: AtomicElement> Span<T> {
    /// Gives every work-item the whole buffer, as [`Atomic`]s.
    pub fn atomic(&mut self) -> AtomicView<'_, T> {
        AtomicView(self)
    }
}

// SAFETY: only atomics reach the buffer.
unsafe impl<T: AtomicElement> View for AtomicView<'_, T> {
    type Raw = AtomicSlice<T>;
    type Item<'a> = &'a [Atomic<T>];
    const TAKES_PADDING: bool = true;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        Ok(AtomicSlice {
            start: binder.share(self.0)?,
            len: self.0.len(),
            element_bytes: size_of::<T>() as u32,
            is_private: false,
        })
    }

    #[inline]
    unsafe fn item<'a>(raw: &'a mut Self::Raw, _: WorkItem) -> Self::Item<'a> {
        // SAFETY: an `Atomic<T>` has `T`'s size and bits, and a buffer is aligned for it.
        unsafe { reference::shared(ptr::slice_from_raw_parts(raw.start.get().cast(), raw.len)) }
    }

    fn find_tables(offset: usize, updates: Option<Updates>, found: &mut Tables) {
        found.push(Table {
            offset,
            number: T::NUMBER,
            updates,
        });
    }

    #[inline]
    fn is_private(raw: &Self::Raw) -> bool {
        // A compiled kernel needs no second copy from `#[kernel]`.
        markers::is_host() && raw.is_private
    }
}

//! One element for each work-item.

use super::{Binder, ReadPtr, View, WorkItem, WritePtr, reference};
use crate::{Element, Result, Span};

/// The view that [`Span::each`] returns. A work-item gets a `&T`.
#[derive(Clone, Copy, Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct Each<'b, T>(&'b Span<T>);

/// The view that [`Span::each_mut`] returns. A work-item gets a `&mut T`.
#[derive(Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct EachMut<'b, T>(&'b mut Span<T>);

/// A buffer of which each item accesses at most one element, which no other item accesses.
///
/// The compiler knows this type by its path. It may write back a whole element of which an item
/// changes a part.
#[derive(Clone, Copy)]
pub struct Exclusive<T>(pub(super) WritePtr<T>);

impl<T: Element> Span<T> {
    /// Gives each work-item one element to read, row by row. The launch needs one for each item.
    pub fn each(&self) -> Each<'_, T> {
        Each(self)
    }

    /// Gives each work-item one element to write, row by row. The launch needs one for each item.
    pub fn each_mut(&mut self) -> EachMut<'_, T> {
        EachMut(self)
    }
}

// SAFETY: there are as many elements as items, and no item writes.
unsafe impl<T: Element> View for Each<'_, T> {
    type Raw = ReadPtr<T>;
    type Item<'a> = &'a T;

    fn bind(self, binder: &mut Binder) -> Result<ReadPtr<T>> {
        binder.check_len("each", self.0.len())?;
        binder.read(self.0)
    }

    #[inline]
    unsafe fn item(start: &mut ReadPtr<T>, item: WorkItem) -> &T {
        // SAFETY: the id is below the length that `bind` checked.
        unsafe { reference::shared(start.get().add(item.linear_id())) }
    }
}

// SAFETY: there are as many elements as items, and each item gets a different one.
unsafe impl<T: Element> View for EachMut<'_, T> {
    type Raw = Exclusive<T>;
    type Item<'a> = &'a mut T;

    fn bind(self, binder: &mut Binder) -> Result<Exclusive<T>> {
        binder.check_len("each_mut", self.0.len())?;
        binder.write(self.0).map(Exclusive)
    }

    #[inline]
    unsafe fn item(Exclusive(start): &mut Exclusive<T>, item: WorkItem) -> &mut T {
        // SAFETY: the id is below the length that `bind` checked, and is this item's alone.
        unsafe { reference::unique(start.get().add(item.linear_id())) }
    }
}

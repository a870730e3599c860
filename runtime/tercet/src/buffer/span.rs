//! Some elements of a buffer.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, ptr, slice};

use crate::schedule::{Access, Binding};
use crate::storage::Storage;
use crate::view::Partials;

/// The elements of a [`Buffer`](crate::Buffer), a [`Usm`](crate::Usm) or a [`Part`](crate::Part), each of which
/// dereferences to it. It has their [views](crate::View), and their access from the host.
///
/// Like a slice it is unsized, so one that is borrowed cannot be swapped out and kept:
/// ```compile_fail,E0277
/// # use tercet::prelude::*;
/// let (mut x, mut kept) = (Buffer::filled(4, 0u8), Buffer::filled(4, 0u8));
/// std::mem::swap(&mut *x.part_mut(..2).unwrap(), &mut *kept);
/// ```
#[repr(transparent)]
pub struct Span<T>([Handle<T>]);

/// A range of some storage, whose elements are all valid or poisoned.
pub(crate) struct Handle<T> {
    pub(super) storage: Arc<Storage>,
    pub(super) range: Range<usize>,
    /// The partial results of the last reduction into it, kept so that the next allocates nothing.
    partials: Option<Partials<T>>,
    elements: PhantomData<T>,
}

impl<T> Handle<T> {
    pub(super) fn new(storage: Arc<Storage>, range: Range<usize>) -> Self {
        Self {
            storage,
            range,
            partials: None,
            elements: PhantomData,
        }
    }

    pub(crate) fn span(&self) -> &Span<T> {
        // SAFETY: a span is a transparent wrapper of a slice of one handle.
        unsafe { &*(ptr::from_ref(slice::from_ref(self)) as *const Span<T>) }
    }

    pub(crate) fn span_mut(&mut self) -> &mut Span<T> {
        // SAFETY: a span is a transparent wrapper of a slice of one handle, which is borrowed
        // mutably.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(self)) as *mut Span<T>) }
    }
}

impl<T> Span<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.range().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A second handle, for a launch that follows while this one is still borrowed.
    pub(crate) fn alias(&self) -> Handle<T> {
        Handle::new(Arc::clone(self.storage()), self.range().clone())
    }

    pub(crate) fn binding(&self, access: Access) -> Binding {
        Binding::new(self.storage(), self.range().clone(), access)
    }

    pub(crate) fn partials(&mut self) -> Partials<T> {
        self.0[0].partials.get_or_insert_default().clone()
    }

    /// Drops the kept partial results. They share the span's poison, so whatever clears that calls
    /// this.
    pub(crate) fn drop_partials(&mut self) {
        self.0[0].partials = None;
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.0[0].storage
    }

    pub(crate) fn range(&self) -> &Range<usize> {
        &self.0[0].range
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct(name).field("len", &self.len())).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Span<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Span", f)
    }
}

/// Implements `Deref` to [`Span`] for a type whose first field is a [`Handle`].
macro_rules! derefs_to_span {
    ($name:ident<$($life:lifetime,)? T>) => {
        impl<T> std::ops::Deref for $name<$($life,)? T> {
            type Target = $crate::Span<T>;

            fn deref(&self) -> &Self::Target {
                self.0.span()
            }
        }

        impl<T> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.describe(stringify!($name), f)
            }
        }
    };
}

macro_rules! derefs_mut_to_span {
    ($owner:ty) => {
        impl<T> std::ops::DerefMut for $owner {
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.0.span_mut()
            }
        }
    };
}

pub(super) use {derefs_mut_to_span, derefs_to_span};

//! Updates without locks on `host`, for a buffer that `#[kernel]` has seen its kernel only update.
//!
//! The macro compiles such a kernel a second time, with [`Private`] in place of each [`Atomic`]. That
//! copy runs when the back end has marked the buffers private.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::Deref;
use std::ptr;

use tercet_bundle::{Operation, Table, Updates};
use tercet_devicelibs::entry::{Args, Kernel};

use super::{Atomic, AtomicElement, AtomicInteger, Order};
use crate::view::{Binder, WorkItem};
use crate::{Result, View};

/// The atomic buffers of a launch.
pub type Tables = Vec<Table>;

/// The tables of the kernel `K`, which has the view `V`.
///
/// There are none unless it only updates all its atomic buffers. A fence could otherwise use the order
/// of one buffer's updates to order the accesses to another.
pub(crate) fn tables<K, Origin, V>() -> Tables
where
    K: Kernel<Views = (Origin, V::Raw)>,
    V: View,
{
    let offset = offset_of!(Args<K>, frame.views) + offset_of!((Origin, V::Raw), 1);
    let mut found = Tables::new();
    V::find_tables(offset, None, &mut found);
    if found.iter().any(|table| table.updates.is_none()) {
        found.clear();
    }
    found
}

/// A view whose elements the kernel only updates, with the operation at this index of
/// [`Operation::ALL`]. A work-item also gets whether they are private to its thread.
pub struct Updated<V, const OPERATION: usize, const PER_ITEM: u32>(pub V);

// SAFETY: it binds and yields what `V` does.
unsafe impl<V: View, const OPERATION: usize, const PER_ITEM: u32> View
    for Updated<V, OPERATION, PER_ITEM>
{
    crate::__view_like!(V);
    type Item<'a> = (V::Item<'a>, bool);
    const UPDATES: Option<Updates> = Some(Updates {
        operation: Operation::ALL[OPERATION],
        per_item: PER_ITEM,
    });

    fn bind(self, binder: &mut Binder) -> Result<V::Raw> {
        binder.bind(self.0)
    }

    #[inline]
    unsafe fn item<'a>(raw: &'a mut V::Raw, item: WorkItem) -> Self::Item<'a> {
        let is_private = V::is_private(raw);
        // SAFETY: `raw` is what `V` bound, and the caller calls this once for each item.
        (unsafe { V::item(raw, item) }, is_private)
    }
}

/// An atomic that only one thread can reach.
#[repr(transparent)]
pub struct Private<A>(A, PhantomData<Cell<()>>);

impl<A> Private<A> {
    /// Casts a slice of atomics.
    ///
    /// # Safety
    /// While the result lives, no other thread accesses the elements.
    #[inline]
    pub unsafe fn slice(atomics: &[A]) -> &[Self] {
        // SAFETY: `Self` has the layout of `A`.
        unsafe { &*(ptr::from_ref(atomics) as *const [Self]) }
    }
}

/// A macro cannot tell [`Atomic`] from another type of that name. Such a kernel still compiles.
impl<A> Deref for Private<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.0
    }
}

macro_rules! updates {
    ($($method:ident $operation:ident,)+) => {$(
        #[doc = concat!("[`Atomic::", stringify!($method), "`], with no result.")]
        #[inline]
        pub fn $method(&self, value: T, order: impl Into<Order>) {
            self.apply(Operation::$operation, value, order.into());
        }
    )+};
}

impl<T: AtomicElement> Private<Atomic<T>> {
    #[inline]
    fn apply(&self, operation: Operation, value: T, order: Order) {
        let cell = ptr::from_ref(self).cast::<T>().cast_mut();
        // SAFETY: an `Atomic<T>` is a cell with a `T`, and no other thread accesses this one.
        let update = || unsafe { cell.write(cell.read().combine(operation, value)) };
        order.around(true, true, update);
    }

    /// [`Atomic::fetch_sub`], with no result.
    #[inline]
    pub fn fetch_sub(&self, value: T, order: impl Into<Order>) {
        self.fetch_add(value.negated(), order);
    }

    updates!(fetch_add Add, fetch_min Min, fetch_max Max,);
}

impl<T: AtomicInteger> Private<Atomic<T>> {
    updates!(fetch_and And, fetch_or Or, fetch_xor Xor,);
}

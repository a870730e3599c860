//! Views, which say what part of a buffer each work-item gets.

mod binder;
mod chunks;
mod compose;
mod each;
pub(crate) mod named;
mod reference;
mod whole;

pub use binder::Binder;
pub use chunks::ChunksMut;
pub use each::{Each, EachMut};
pub use tercet_devicelibs::{ReadPtr, WorkItem, WritePtr};

use crate::{Element, Result};

/// A borrow of buffers, divided among the work-items of a launch.
///
/// | on the host | in the kernel | |
/// |---|---|---|
/// | `&buf` | `&[T]` | all of it, read-only |
/// | [`buf.each()`](crate::Buffer::each) | `&T` | one element for each item |
/// | [`buf.each_mut()`](crate::Buffer::each_mut) | `&mut T` | likewise |
/// | [`buf.chunks_mut(k)`](crate::Buffer::chunks_mut) | `&mut [T]` | one run for each item |
/// | a tuple, array or [derived](macro@crate::View) struct of views | the same of their items | |
///
/// # Safety
/// Once `bind` has succeeded, `item` must be sound to call once for each work-item of the launch,
/// all at the same time: items stay inside their buffers, and what one can write no other can
/// reach. `Raw` holds no pointer but those that the [`Binder`] gave, each [`WritePtr`] at most once
/// and none inside an enum or union. The view borrows each buffer for as long as it lives itself.
///
/// # A view of your own
/// ```
/// use tercet::prelude::*;
/// use tercet::view::{Binder, WorkItem, WritePtr};
///
/// /// Gives the first work-item the last element.
/// struct Reversed<'b, T>(&'b mut Buffer<T>);
///
/// // SAFETY: there are as many elements as items, and each item gets a different one.
/// unsafe impl<T: Element> View for Reversed<'_, T> {
///     type Raw = (WritePtr<T>, usize);
///     type Item<'a> = &'a mut T;
///
///     fn bind(self, binder: &mut Binder) -> tercet::Result<Self::Raw> {
///         binder.check_len("Reversed", self.0.len())?;
///         Ok((binder.write(self.0)?, binder.items()))
///     }
///
///     unsafe fn item<'a>(&(start, len): &Self::Raw, item: WorkItem) -> &'a mut T {
///         unsafe { &mut *start.get().add(len - 1 - item.linear_id()) }
///     }
/// }
///
/// let mut x = Buffer::filled(3, 0);
/// Queue::new()?.parallel_for(3, Reversed(&mut x), |i, x| *x = i)?;
/// assert_eq!(x.to_vec()?, [2, 1, 0]);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # What does not compile
/// Two `&mut` to one element:
/// ```compile_fail,E0499
/// # use tercet::prelude::*;
/// # let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(4, 0u8));
/// queue.parallel_for(4, (x.each_mut(), x.each_mut()), |_, (a, b)| *a = *b);
/// ```
/// Reading what another item writes:
/// ```compile_fail,E0502
/// # use tercet::prelude::*;
/// # let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(4, 0u8));
/// queue.parallel_for(4, (&x, x.each_mut()), |_, (all, one)| *one = all[0]);
/// ```
/// Giving every item the whole of a buffer to write:
/// ```compile_fail,E0277
/// # use tercet::prelude::*;
/// # let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(4, 0u8));
/// queue.parallel_for(4, &mut x, |_, _| {});
/// ```
/// Using a writing view twice:
/// ```compile_fail,E0382
/// # use tercet::prelude::*;
/// # let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(4, 0u8));
/// let view = x.each_mut();
/// queue.parallel_for(4, [view, view], |_, [a, b]| *a = *b);
/// ```
/// Keeping an item:
/// ```compile_fail,E0521
/// # use tercet::prelude::*;
/// # let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(4, 0u8));
/// static KEPT: std::sync::Mutex<Option<&mut u8>> = std::sync::Mutex::new(None);
/// queue.parallel_for(4, x.each_mut(), |_, x| *KEPT.lock().unwrap() = Some(x));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view",
    label = "a kernel reaches buffers only through views",
    note = "use `&buffer`, `buffer.each()`, `buffer.each_mut()` or `buffer.chunks_mut(k)`, or a \
            tuple, array or `#[derive(View)]` struct of those",
    note = "plain values need no view: a `move` closure captures them"
)]
pub unsafe trait View {
    /// The form in which the view travels to a device.
    type Raw: Element;
    /// What one work-item gets.
    type Item<'a>;

    /// Checks the view against the launch, and adds its buffers to it. This runs once, on the host.
    fn bind(self, binder: &mut Binder) -> Result<Self::Raw>;

    /// The part that `item` gets. This runs on the device.
    ///
    /// # Safety
    /// `raw` was bound for a launch that is running and that `item` belongs to. There is one call
    /// for each item, and `'a` ends before the launch does.
    unsafe fn item<'a>(raw: &Self::Raw, item: WorkItem) -> Self::Item<'a>;
}

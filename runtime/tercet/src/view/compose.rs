//! Tuples and arrays of views.

use std::mem::MaybeUninit;

use super::{Binder, View, WorkItem};
use crate::Result;

// SAFETY: it reaches no buffer.
unsafe impl View for () {
    type Raw = ();
    type Item<'a> = ();

    fn bind(self, _: &mut Binder) -> Result<()> {
        Ok(())
    }

    #[inline]
    unsafe fn item<'a>((): &(), _: WorkItem) -> Self::Item<'a> {}
}

/// Implements `View` for the tuple of the bracketed views and the next, and then for longer ones.
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $view:ident $at:tt $($rest:tt)*) => {
        tuples!(@implement $($done)* $view $at);
        tuples!([$($done)* $view $at] $($rest)*);
    };
    (@implement $($view:ident $at:tt)+) => {
        // SAFETY: each part is sound alone, and the binder lets none share a buffer that one writes.
        unsafe impl<$($view: View),+> View for ($($view,)+) {
            type Raw = ($($view::Raw,)+);
            type Item<'a> = ($($view::Item<'a>,)+);

            fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
                Ok(($(self.$at.bind(binder)?,)+))
            }

            #[inline]
            unsafe fn item<'a>(raw: &Self::Raw, item: WorkItem) -> Self::Item<'a> {
                // SAFETY: the caller's promise is passed on, once to each part.
                unsafe { ($($view::item(&raw.$at, item),)+) }
            }
        }
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);

// SAFETY: as for tuples.
unsafe impl<V: View, const N: usize> View for [V; N] {
    type Raw = [V::Raw; N];
    type Item<'a> = [V::Item<'a>; N];

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let raws = self.into_iter().map(|view| view.bind(binder));
        let raws = raws.collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|at| raws[at]))
    }

    #[inline]
    unsafe fn item<'a>(raw: &Self::Raw, item: WorkItem) -> Self::Item<'a> {
        // A plain loop, because `array::map` is a great deal of code to compile and inline.
        let mut items = MaybeUninit::<Self::Item<'a>>::uninit();
        let first = items.as_mut_ptr().cast::<V::Item<'a>>();
        let mut at = 0;
        while at < N {
            // SAFETY: `at` is inside the array, and the caller's promise is passed on to each part.
            unsafe { first.add(at).write(V::item(&raw[at], item)) };
            at = at.wrapping_add(1);
        }
        // SAFETY: the loop wrote every element.
        unsafe { items.assume_init() }
    }
}

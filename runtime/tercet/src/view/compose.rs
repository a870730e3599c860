//! Tuples and arrays of views.

use std::mem::MaybeUninit;

use tercet_devicelibs::entry::Kernel;

use super::reduce::Step;
use super::{Binder, View, WorkItem, reference};
use crate::__private::{Tables, Updates};
use crate::Result;

// SAFETY: it accesses no buffer.
unsafe impl View for () {
    type Raw = ();
    type Item<'a> = ();
    const TAKES_PADDING: bool = true;

    fn bind(self, _: &mut Binder) -> Result<()> {
        Ok(())
    }

    #[inline]
    unsafe fn item<'a>((): &'a mut (), _: WorkItem) -> Self::Item<'a> {}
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
            const TAKES_PADDING: bool = true;
            const BEGINS: bool = $($view::BEGINS)|+;
            const COOPERATES: bool = $($view::COOPERATES)|+;
            const ACCUMULATOR_BYTES: usize = 0 $(+ $view::ACCUMULATOR_BYTES)+;

            fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
                Ok(($(binder.bind(self.$at)?,)+))
            }

            fn find_tables(offset: usize, _: Option<Updates>, found: &mut Tables) {
                $($view::find_tables(offset + std::mem::offset_of!(Self::Raw, $at), None, found);)+
            }

            #[inline]
            unsafe fn item<'a>(raw: &'a mut Self::Raw, item: WorkItem) -> Self::Item<'a> {
                // SAFETY: the caller's guarantee for the tuple covers each of its views, and each
                // is called once.
                unsafe { ($($view::item(&mut raw.$at, item),)+) }
            }

            #[inline]
            unsafe fn begin(raw: &mut Self::Raw, item: WorkItem) {
                // SAFETY: the caller's guarantee for the tuple covers each of its views, and each
                // is called once.
                unsafe { $($view::begin(&mut raw.$at, item);)+ }
            }

            #[inline]
            unsafe fn end<Launch: Kernel>(
                raw: &mut Self::Raw,
                bound: &Self::Raw,
                item: WorkItem,
                items: usize,
            ) {
                // SAFETY: the caller's guarantee for the tuple covers each of its views, and each
                // is called once.
                unsafe { $($view::end::<Launch>(&mut raw.$at, &bound.$at, item, items);)+ }
            }

            #[inline]
            unsafe fn each_reduction<S: Step>(raw: &Self::Raw, before: usize, step: S) {
                let mut end = before;
                $(if const { $view::COOPERATES } {
                    let before = end;
                    end = end.wrapping_add($view::ACCUMULATOR_BYTES);
                    // SAFETY: the caller vouches for the step, and each view has bytes of its own.
                    unsafe { $view::each_reduction(&raw.$at, before, step) };
                })+
                let _ = end;
            }
        }
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);

// SAFETY: each view is sound alone, and the binder lets none share a buffer that one writes.
unsafe impl<V: View, const N: usize> View for [V; N] {
    type Raw = [V::Raw; N];
    type Item<'a> = [V::Item<'a>; N];
    const TAKES_PADDING: bool = true;
    const BEGINS: bool = V::BEGINS;
    const COOPERATES: bool = V::COOPERATES;
    const ACCUMULATOR_BYTES: usize = N * V::ACCUMULATOR_BYTES;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let raws = self.into_iter().map(|view| binder.bind(view));
        let raws = raws.collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|at| raws[at]))
    }

    fn find_tables(offset: usize, _: Option<Updates>, found: &mut Tables) {
        (0..N).for_each(|at| V::find_tables(offset + at * size_of::<V::Raw>(), None, found));
    }

    #[inline]
    unsafe fn item<'a>(raw: &'a mut Self::Raw, item: WorkItem) -> Self::Item<'a> {
        // `array::map` is a great deal of code to compile and inline.
        let mut items = MaybeUninit::<Self::Item<'a>>::uninit();
        let (first, raws) = (items.as_mut_ptr().cast::<V::Item<'a>>(), raw.as_mut_ptr());
        // SAFETY: the index is in bounds, and the caller's guarantee for the array covers each of
        // its views.
        each_index::<N>(|at| unsafe {
            first
                .add(at)
                .write(V::item(reference::unique(raws.add(at)), item))
        });
        // SAFETY: every element was written.
        unsafe { items.assume_init() }
    }

    #[inline]
    unsafe fn begin(raws: &mut Self::Raw, item: WorkItem) {
        // SAFETY: the caller's guarantee for the array covers each of its views, and each is called
        // once.
        each_index::<N>(|at| unsafe { V::begin(&mut raws[at], item) });
    }

    #[inline]
    unsafe fn end<K: Kernel>(
        raws: &mut Self::Raw,
        bound: &Self::Raw,
        item: WorkItem,
        items: usize,
    ) {
        // SAFETY: the caller's guarantee for the array covers each of its views, and each is called
        // once.
        each_index::<N>(|at| unsafe { V::end::<K>(&mut raws[at], &bound[at], item, items) });
    }

    #[inline]
    unsafe fn each_reduction<S: Step>(raws: &Self::Raw, before: usize, step: S) {
        each_index::<N>(|at| {
            let before = before.wrapping_add(at.wrapping_mul(V::ACCUMULATOR_BYTES));
            // SAFETY: the caller vouches for the step, and each view has bytes of its own.
            unsafe { V::each_reduction(&raws[at], before, step) }
        });
    }
}

/// Calls `visit` with `0..N`, and with constants as far as is usual. A variable index would keep
/// all of a launch's views in one block of memory, where the compiler cannot tell what is uniform.
#[inline]
fn each_index<const N: usize>(mut visit: impl FnMut(usize)) {
    macro_rules! constants {
        ($($at:literal)+) => {$(if const { N > $at } { visit($at) })+};
    }
    constants!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    if const { N > 16 } {
        (16..N).for_each(visit);
    }
}

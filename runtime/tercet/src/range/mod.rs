//! The sets of work-items that a kernel can be launched over.

mod options;

use std::ops::Range;

use tercet_devicelibs::WorkItem;
use tercet_devicelibs::entry::FloatMode;

use crate::{Element, Error, Result};
pub use options::{Contract, FastMath, Relaxed, Stack};
use sealed::Sealed;
pub(crate) use sealed::Shape;

/// The work-items of a launch, and the index that each one gets.
///
/// | range | index |
/// |---|---|
/// | `n`, `a..b` | `usize` |
/// | `[h, w]`, `[1..h - 1, 1..w - 1]` | `[usize; 2]` |
/// | `[d, h, w]`, or three `a..b` | `[usize; 3]` |
///
/// The last index varies fastest. Any size works, and if one is zero nothing runs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range that a kernel can be launched over",
    note = "use a `usize`, an `a..b` of `usize`, or an array of one to three of either"
)]
pub trait LaunchRange: Sealed + Sized {
    /// What a work-item is told of its position.
    type Index: Element;

    #[doc(hidden)]
    fn index_of(origin: &Self::Origin, item: WorkItem) -> Self::Index;

    /// Lets the compiler fuse a multiply and an add, so results may differ between devices.
    fn contract(self) -> Contract<Self> {
        Relaxed(self)
    }

    /// Also lets it reassociate, and use the hardware's approximations. Safe code stays safe.
    ///
    /// ```
    /// # use tercet::prelude::*;
    /// let mut x = Buffer::filled(6, 4.0f32);
    /// Queue::new()?.parallel_for([2, 3].fast_math(), x.each_mut(), |_, x| *x = 1.0 / x.sqrt())?;
    /// assert!((x.to_vec()?[5] - 0.5).abs() < 1e-6);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    fn fast_math(self) -> FastMath<Self> {
        Relaxed(self)
    }

    /// Gives each item `BYTES` for the frames of recursive calls, in place of 4 KiB. A call that
    /// does not fit is a kernel panic. On `host`, a kernel has its thread's stack instead.
    ///
    /// A kernel with no recursion reserves nothing. The most is 96 KiB:
    ///
    /// ```compile_fail,E0080
    /// # use tercet::prelude::*;
    /// Queue::new().unwrap().parallel_for(1.stack::<100_000>(), (), |_, ()| {});
    /// ```
    fn stack<const BYTES: u32>(self) -> Stack<Self, BYTES> {
        Stack(self)
    }
}

mod sealed {
    use super::{Element, FloatMode};

    /// The part of a range that only the runtime uses.
    pub trait Sealed {
        /// What a device needs to turn an id into an index.
        type Origin: Element;
        const DIMENSIONS: u32;
        const FLOAT_MODE: FloatMode = FloatMode::Exact;
        const STACK_BYTES: u32 = 4 << 10;

        fn split(range: Self) -> (Self::Origin, Shape);
    }

    /// A range without its type. Axis 0 varies fastest.
    #[derive(Clone, Copy, Debug)]
    pub struct Shape {
        pub(crate) dimensions: usize,
        pub(crate) origin: [usize; 3],
        pub(crate) extent: [usize; 3],
    }
}

impl Shape {
    fn new<const N: usize>(axes: [Range<usize>; N]) -> Self {
        let mut shape = Self {
            dimensions: N,
            origin: [0; 3],
            extent: [1; 3],
        };
        for (axis, range) in axes.into_iter().rev().enumerate() {
            shape.origin[axis] = range.start;
            shape.extent[axis] = range.len();
        }
        shape
    }

    pub(crate) fn items(&self) -> Result<usize> {
        if self.extent.contains(&0) {
            return Ok(0);
        }
        let product = self.extent.into_iter().try_fold(1, usize::checked_mul);
        product.ok_or_else(|| Error::RangeOverflow {
            sizes: self.axes().map(|axis| self.extent[axis]).collect(),
        })
    }

    /// The index that the item `id` was given.
    pub(crate) fn index_of(&self, id: [usize; 3]) -> Vec<usize> {
        self.axes()
            .map(|axis| self.origin[axis].wrapping_add(id[axis]))
            .collect()
    }

    /// The axes in the order in which the user wrote them.
    fn axes(&self) -> impl Iterator<Item = usize> {
        (0..self.dimensions).rev()
    }
}

/// Implements the traits for one type: how it splits, and how an id becomes an index.
macro_rules! launch_range {
    (
        $range:ty, $dimensions:literal,
        |$value:ident| -> $origin:ty $split:block,
        |$start:pat_param, $id:pat_param| -> $index:ty $locate:block
    ) => {
        impl Sealed for $range {
            type Origin = $origin;
            const DIMENSIONS: u32 = $dimensions;

            fn split($value: Self) -> ($origin, Shape) $split
        }

        impl LaunchRange for $range {
            type Index = $index;

            #[inline]
            fn index_of(origin: &$origin, item: WorkItem) -> $index {
                let ($start, $id) = (*origin, item.id());
                $locate
            }
        }
    };
}

/// Implements them for the two kinds of array, given the names of the ids, slowest first.
macro_rules! array_ranges {
    ($n:literal, $ids:pat_param, $($id:ident from $start:ident),+) => {
        launch_range!(
            [usize; $n], $n,
            |sizes| -> () { ((), Shape::new(sizes.map(|size| 0..size))) },
            |(), $ids| -> [usize; $n] { [$($id),+] }
        );
        launch_range!(
            [Range<usize>; $n], $n,
            |axes| -> [usize; $n] { (axes.each_ref().map(|axis| axis.start), Shape::new(axes)) },
            |[$($start),+], $ids| -> [usize; $n] { [$($start.wrapping_add($id)),+] }
        );
    };
}

launch_range!(
    usize,
    1,
    |size| -> () { Sealed::split([size]) },
    |(), [x, _, _]| -> usize { x }
);
launch_range!(
    Range<usize>,
    1,
    |axis| -> usize { (axis.start, Shape::new([axis])) },
    |start, [x, _, _]| -> usize { start.wrapping_add(x) }
);
array_ranges!(1, [x, _, _], x from left);
array_ranges!(2, [x, y, _], y from top, x from left);
array_ranges!(3, [x, y, z], z from front, y from top, x from left);

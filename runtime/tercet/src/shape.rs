//! The sizes of things with one to three axes: groups, tiles and arrays.

use std::fmt::Debug;
use std::num::NonZero;

use crate::Element;

/// Three axes, with the fastest first. One that is absent has position 0 and size 1.
pub(crate) type Axes = [usize; 3];

/// A position: `usize`, `[usize; 2]` or `[usize; 3]`. The last axis varies fastest.
pub trait Coordinates: Shape<Index = Self> + Debug + PartialEq {
    #[doc(hidden)]
    const AXES: usize;
    #[doc(hidden)]
    fn to_axes(self, absent: usize) -> Axes;
    #[doc(hidden)]
    fn from_axes(axes: Axes) -> Self;
}

/// A size along each axis: `n`, `[h, w]` or `[d, h, w]`, or a [`Fixed`] that the compiler knows.
pub trait Shape: Element + sealed::Sealed {
    /// A position in it.
    type Index: Coordinates;
    #[doc(hidden)]
    const FIXED: Option<Axes> = None;

    /// The size along each axis.
    fn sizes(self) -> Self::Index;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! coordinates {
    ($ty:ty, $count:literal, $own:tt, $axes:pat_param, |$absent:pat_param| $padded:expr) => {
        impl sealed::Sealed for $ty {}

        impl Shape for $ty {
            type Index = Self;

            #[inline]
            fn sizes(self) -> Self {
                self
            }
        }

        impl Coordinates for $ty {
            const AXES: usize = $count;

            #[inline]
            fn to_axes(self, $absent: usize) -> Axes {
                let $own = self;
                $padded
            }

            #[inline]
            fn from_axes($axes: Axes) -> Self {
                $own
            }
        }
    };
}

coordinates!(usize, 1, x, [x, _, _], |absent| [x, absent, absent]);
coordinates!([usize; 1], 1, [x], [x, _, _], |absent| [x, absent, absent]);
coordinates!([usize; 2], 2, [y, x], [x, y, _], |absent| [x, y, absent]);
coordinates!([usize; 3], 3, [z, y, x], [x, y, z], |_| [x, y, z]);

macro_rules! fixed {
    ($(#[$doc:meta])* $name:ident<$($size:ident),+>, $index:ty, $sizes:expr, $axes:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name<$(const $size: usize),+>;

        impl<$(const $size: usize),+> sealed::Sealed for $name<$($size),+> {}

        impl<$(const $size: usize),+> Shape for $name<$($size),+> {
            type Index = $index;
            const FIXED: Option<Axes> = Some($axes);

            #[inline]
            fn sizes(self) -> $index {
                $sizes
            }
        }
    };
}

fixed! {
    /// The shape `N`, in a type: `Fixed::<256>`.
    Fixed<N>, usize, N, [N, 1, 1]
}

fixed! {
    /// The shape `[H, W]`, in a type: `Fixed2::<16, 16>`.
    Fixed2<H, W>, [usize; 2], [H, W], [W, H, 1]
}

fixed! {
    /// The shape `[D, H, W]`, in a type.
    Fixed3<D, H, W>, [usize; 3], [D, H, W], [W, H, D]
}

// What follows runs in kernels, on sizes that the host has checked. So it wraps, and has no loop.

#[inline]
pub(crate) fn axes(shape: impl Shape) -> Axes {
    shape.sizes().to_axes(1)
}

#[inline]
pub(crate) fn zip(a: Axes, b: Axes, combine: impl Fn(usize, usize) -> usize) -> Axes {
    [
        combine(a[0], b[0]),
        combine(a[1], b[1]),
        combine(a[2], b[2]),
    ]
}

#[inline]
pub(crate) fn count([width, height, depth]: Axes) -> usize {
    width.wrapping_mul(height).wrapping_mul(depth)
}

/// Like [`count`], but for sizes that may overflow.
#[inline]
pub(crate) fn checked_count(sizes: Axes) -> Option<usize> {
    match sizes.contains(&0) {
        true => Some(0),
        false => sizes.into_iter().try_fold(1, usize::checked_mul),
    }
}

#[inline]
pub(crate) fn flatten([x, y, z]: Axes, [width, height, _]: Axes) -> usize {
    z.wrapping_mul(height)
        .wrapping_add(y)
        .wrapping_mul(width)
        .wrapping_add(x)
}

/// The inverse of [`flatten`], for a position that `sizes` has.
#[inline]
pub(crate) fn unflatten<I: Coordinates>(position: usize, [width, height, _]: Axes) -> Axes {
    let split = |position: usize, size| {
        let size = NonZero::new(size).unwrap_or(NonZero::<usize>::MIN);
        (position / size, position % size)
    };
    let (row, x) = if I::AXES > 1 {
        split(position, width)
    } else {
        (0, position)
    };
    let (z, y) = if I::AXES > 2 {
        split(row, height)
    } else {
        (0, row)
    };
    [x, y, z]
}

#[inline]
pub(crate) fn contains(sizes: Axes, index: Axes) -> bool {
    (index[0] < sizes[0]) & (index[1] < sizes[1]) & (index[2] < sizes[2])
}

/// Converts `index` to axes, and panics if it is outside `shape`.
#[inline]
#[track_caller]
pub(crate) fn checked<S: Shape>(shape: S, index: S::Index) -> Axes {
    let (sizes, at) = (axes(shape), index.to_axes(0));
    if contains(sizes, at) {
        return at;
    }
    // The message borrows these, which puts them on the stack. So they are copied only here.
    let ([width, height, depth], [x, y, z]) = (sizes, at);
    match S::Index::AXES {
        1 => panic!("index out of bounds: the len is {width} but the index is {x}"),
        2 => panic!(
            "index out of bounds: the shape is [{height}, {width}] but the index is [{y}, {x}]"
        ),
        _ => panic!(
            "index out of bounds: the shape is [{depth}, {height}, {width}] but the index is [{z}, {y}, {x}]"
        ),
    }
}

//! Buffers as arrays of two or three axes, and slices of those.

use tercet_devicelibs::entry::Grouping;

use super::each::Exclusive;
use super::grid::Window;
use super::{Binder, Grid, GridMut, ReadPtr, View, WorkItem, WritePtr, reference};
use crate::shape::{Coordinates, Shape, axes, zip};
use crate::{Element, LaunchRange, Result, Span};

/// A window, or the reason why it is invalid. The error waits for the launch, which can name the
/// view.
#[derive(Clone, Debug)]
pub(super) struct Layout<I>(Result<Window<I>, String>);

impl<I: Coordinates> Layout<I> {
    fn new(len: usize, shape: I) -> Self {
        let fault = || format!("a buffer of {len} elements cannot have the shape {shape:?}");
        Self(Window::over(len, shape).ok_or_else(fault))
    }

    fn slice<R: LaunchRange<Id = I>>(self, range: R) -> Self {
        const {
            assert!(
                matches!(R::GROUPING, Grouping::None),
                "a slice has no groups"
            )
        };
        let (_, part) = R::split(range);
        let ends = zip(part.origin, part.extent, usize::saturating_add);
        Self(self.0.and_then(|window| {
            if ends
                .iter()
                .zip(axes(window.sizes))
                .any(|(&end, size)| end > size)
            {
                return Err(format!(
                    "a slice up to {:?} is outside the shape {:?}",
                    I::from_axes(ends),
                    window.sizes
                ));
            }
            let start = zip(window.start.to_axes(0), part.origin, usize::wrapping_add);
            Ok(Window {
                start: I::from_axes(start),
                sizes: I::from_axes(part.extent),
                ..window
            })
        }))
    }

    pub(super) fn sizes(&self) -> I {
        self.0
            .as_ref()
            .map_or(I::from_axes([0; 3]), |window| window.sizes)
    }

    pub(super) fn check(self, binder: &Binder) -> Result<Window<I>> {
        self.0.map_err(|reason| binder.invalid("shaped", reason))
    }

    fn check_each(self, binder: &Binder) -> Result<Window<I>> {
        let window = self.check(binder)?;
        binder
            .check_shape("shaped, each", window.sizes)
            .map(|()| window)
    }
}

/// The view that [`Span::shaped`] returns. A work-item gets a [`Grid`].
#[derive(Clone, Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct Shaped<'b, T, I = [usize; 2]>(&'b Span<T>, Layout<I>);

/// The view that [`Span::shaped_mut`] returns. Its methods divide it among work-items.
#[derive(Debug)]
#[must_use = "it is no view until it is divided"]
pub struct ShapedMut<'b, T, I = [usize; 2]>(pub(super) &'b mut Span<T>, pub(super) Layout<I>);

/// The view that [`Shaped::each`] returns. A work-item gets a `&T`.
#[derive(Clone, Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct ShapedEach<'b, T, I = [usize; 2]>(Shaped<'b, T, I>);

/// The view that [`ShapedMut::each_mut`] returns. A work-item gets a `&mut T`.
#[derive(Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct ShapedEachMut<'b, T, I = [usize; 2]>(ShapedMut<'b, T, I>);

/// The view that [`ShapedMut::tiles_mut`] returns. A work-item gets a [`GridMut`].
#[derive(Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct TilesMut<'b, T, S: Shape = [usize; 2]>(ShapedMut<'b, T, S::Index>, S);

impl<T: Element> Span<T> {
    /// Gives each work-item the whole buffer to read, as an array that is stored row by row.
    ///
    /// ```
    /// # use tercet::prelude::*;
    /// let (old, mut new) = (Buffer::from_fn(12, |i| i), Buffer::filled(12, 0));
    /// let inside = || [1..2, 1..3];
    /// let views = (old.shaped([3, 4]), new.shaped_mut([3, 4]).slice(inside()).each_mut());
    /// Queue::new()?.parallel_for(inside(), views, |[y, x], (old, new)| *new = old[[y + 1, x]])?;
    /// assert_eq!(new.to_vec()?[4..8], [0, 9, 10, 0]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn shaped<I: Coordinates>(&self, shape: I) -> Shaped<'_, T, I> {
        Shaped(self, Layout::new(self.len(), shape))
    }

    /// Views the buffer as an array that is stored row by row, to be divided among work-items.
    pub fn shaped_mut<I: Coordinates>(&mut self, shape: I) -> ShapedMut<'_, T, I> {
        let layout = Layout::new(self.len(), shape);
        ShapedMut(self, layout)
    }
}

impl<'b, T, I: Coordinates> Shaped<'b, T, I> {
    /// Narrows the view to a box, such as `[1..h - 1, 1..w - 1]`, which is indexed from its own
    /// corner.
    pub fn slice(self, range: impl LaunchRange<Id = I>) -> Self {
        Self(self.0, self.1.slice(range))
    }

    /// Gives each work-item one element. The range needs the same shape.
    pub fn each(self) -> ShapedEach<'b, T, I> {
        ShapedEach(self)
    }
}

impl<'b, T, I: Coordinates> ShapedMut<'b, T, I> {
    /// Narrows the view to a box, such as `[1..h - 1, 1..w - 1]`.
    pub fn slice(self, range: impl LaunchRange<Id = I>) -> Self {
        Self(self.0, self.1.slice(range))
    }

    /// Gives each work-item one element. The range needs the same shape.
    pub fn each_mut(self) -> ShapedEachMut<'b, T, I> {
        ShapedEachMut(self)
    }

    /// Gives each work-item a tile, which is cut short at an edge. Along each axis, the range needs
    /// `size.div_ceil(tile)` items.
    pub fn tiles_mut<S: Shape<Index = I>>(self, tile: S) -> TilesMut<'b, T, S> {
        TilesMut(self, tile)
    }
}

// SAFETY: no item writes, and the window is inside the buffer.
unsafe impl<T: Element, I: Coordinates> View for Shaped<'_, T, I> {
    type Raw = (ReadPtr<T>, Window<I>);
    type Item<'a> = Grid<'a, T, I>;
    const TAKES_PADDING: bool = true;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let window = self.1.check(binder)?;
        Ok((binder.read(self.0)?, window))
    }

    #[inline]
    unsafe fn item<'a>((start, window): &'a mut Self::Raw, _: WorkItem) -> Self::Item<'a> {
        // SAFETY: `bind` checked that the window is inside the buffer, which no item writes.
        unsafe { Grid::from_window(start.get(), *window) }
    }
}

// SAFETY: no item writes, and the window has the range's shape.
unsafe impl<T: Element, I: Coordinates> View for ShapedEach<'_, T, I> {
    type Raw = (ReadPtr<T>, Window<I>);
    type Item<'a> = &'a T;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let window = self.0.1.check_each(binder)?;
        Ok((binder.read(self.0.0)?, window))
    }

    #[inline]
    unsafe fn item((start, window): &mut Self::Raw, item: WorkItem) -> &T {
        // SAFETY: `bind` checked that the window is inside the buffer and has the range's shape. No
        // item writes.
        unsafe { reference::shared(start.get().add(window.offset(item.id()))) }
    }
}

// SAFETY: the window has the range's shape, and each item gets the element at its own id.
unsafe impl<T: Element, I: Coordinates> View for ShapedEachMut<'_, T, I> {
    type Raw = (Exclusive<T>, Window<I>);
    type Item<'a> = &'a mut T;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let window = self.0.1.check_each(binder)?;
        Ok((Exclusive(binder.write(self.0.0)?), window))
    }

    #[inline]
    unsafe fn item((Exclusive(start), window): &mut Self::Raw, item: WorkItem) -> &mut T {
        // SAFETY: `bind` checked that the window is inside the buffer and has the range's shape, so
        // each item gets a different element.
        unsafe { reference::unique(start.get().add(window.offset(item.id()))) }
    }
}

// SAFETY: there is a tile for each item, and they neither overlap nor leave the window.
unsafe impl<T: Element, S: Shape> View for TilesMut<'_, T, S> {
    type Raw = (WritePtr<T>, Window<S::Index>, S);
    type Item<'a> = GridMut<'a, T, S::Index>;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let Self(ShapedMut(buffer, layout), tile) = self;
        let (window, kind) = (
            layout.check(binder)?,
            format!("tiles_mut({:?})", tile.sizes()),
        );
        if axes(tile).contains(&0) {
            return Err(binder.invalid(kind, "a tile is empty"));
        }
        let tiles = zip(axes(window.sizes), axes(tile), usize::div_ceil);
        binder.check_shape(kind, S::Index::from_axes(tiles))?;
        Ok((binder.write(buffer)?, window, tile))
    }

    #[inline]
    unsafe fn item<'a>(
        &mut (array, window, tile): &'a mut Self::Raw,
        item: WorkItem,
    ) -> Self::Item<'a> {
        let corner = zip(item.id(), axes(tile), usize::wrapping_mul);
        let left = zip(axes(window.sizes), corner, usize::wrapping_sub);
        let start = S::Index::from_axes(zip(window.start.to_axes(0), corner, usize::wrapping_add));
        let sizes = S::Index::from_axes(zip(left, axes(tile), usize::min));
        // SAFETY: `bind` checked that there is a tile for each item. Each is cut to the window, and
        // overlaps no other.
        unsafe {
            GridMut::from_window(
                array.get(),
                Window {
                    start,
                    sizes,
                    ..window
                },
            )
        }
    }
}

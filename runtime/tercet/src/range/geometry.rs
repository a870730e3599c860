//! A type-erased launch range.

use std::ops::Range;

use tercet_devicelibs::entry::Grouping;

use crate::shape::{Axes, checked_count, count, zip};
use crate::{Error, Result};

/// The work-items of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub(crate) dimensions: usize,
    pub(crate) origin: Axes,
    pub(crate) extent: Axes,
    pub(crate) grouping: Grouping,
    /// The size of a group, if the launch has any.
    pub(crate) group: Option<Axes>,
    /// Whether those are a reduction's chunks, each of which a CPU runs as plain loops.
    pub(crate) is_chunked: bool,
}

impl Geometry {
    pub(crate) fn new<const N: usize>(axes: [Range<usize>; N]) -> Self {
        let mut geometry = Self {
            dimensions: N,
            origin: [0; 3],
            extent: [1; 3],
            grouping: Grouping::None,
            group: None,
            is_chunked: false,
        };
        for (axis, range) in axes.into_iter().rev().enumerate() {
            geometry.origin[axis] = range.start;
            geometry.extent[axis] = range.len();
        }
        geometry
    }

    /// The number of items of the range. It is an error if they overflow, with those that pad its
    /// groups.
    #[inline]
    pub(crate) fn items(&self) -> Result<usize> {
        match checked_count(self.extent) {
            Some(items) if self.group.is_none() => Ok(items),
            _ => self.padded_items(),
        }
    }

    fn padded_items(&self) -> Result<usize> {
        let padded = zip(self.groups(), self.group_size(), usize::saturating_mul);
        let fits =
            self.group.is_none() || checked_count(padded).is_some_and(|items| items < usize::MAX);
        let items = checked_count(self.extent).filter(|_| fits);
        items.ok_or_else(|| Error::RangeOverflow {
            sizes: self.as_written(self.extent),
        })
    }

    pub(crate) fn group_size(&self) -> Axes {
        self.group.unwrap_or([1; 3])
    }

    /// The number of groups along each axis. Without groups, each item counts as one.
    #[inline]
    pub(crate) fn groups(&self) -> Axes {
        if self.group.is_none() {
            return self.extent;
        }
        zip(self.extent, self.group_size(), usize::div_ceil)
    }

    /// The extent of the launch as a device sees it. Chunks are numbered along one axis.
    pub(crate) fn units(&self) -> Axes {
        match self.is_chunked {
            true => [count(self.groups()), 1, 1],
            false => self.groups(),
        }
    }

    /// Whether the kernel's own code runs for items beyond the range.
    pub(crate) fn has_padding(&self) -> bool {
        let rest = || zip(self.extent, self.group_size(), |items, size| items % size);
        matches!(self.grouping, Grouping::Groups(_))
            && rest() != [0; 3]
            && !self.extent.contains(&0)
    }

    /// The index of the item that a device reports as `id`: its group's, but with the items of
    /// each group counted along axis 0. An item of a chunk is reported by its own id.
    pub(crate) fn index_of(&self, [x, y, z]: Axes) -> Vec<usize> {
        let size @ [width, height, depth] = match self.is_chunked {
            true => [1; 3],
            false => self.group_size(),
        };
        let (group, local) = (x / (width * height * depth), x % (width * height * depth));
        let first = zip([group, y, z], size, usize::wrapping_mul);
        let local = [
            local % width,
            local / width % height,
            local / (width * height),
        ];
        let id = zip(first, local, usize::wrapping_add);
        match self.grouping {
            Grouping::SubGroups(lanes) => {
                vec![self.origin[0].wrapping_add(id[0] / lanes), id[0] % lanes]
            }
            _ => self.as_written(zip(self.origin, id, usize::wrapping_add)),
        }
    }

    /// The axes that the range has, in the order in which the user wrote them.
    pub(crate) fn as_written(&self, axes: Axes) -> Vec<usize> {
        axes[..self.dimensions].iter().rev().copied().collect()
    }
}

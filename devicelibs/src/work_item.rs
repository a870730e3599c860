//! A work-item's place in its launch.

/// One run of a kernel's body.
///
/// Axis 0 varies fastest. Ids count from zero even where the launch's range does not, and an axis
/// that the range lacks has id 0 and extent 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkItem {
    id: [usize; 3],
    extent: [usize; 3],
}

impl WorkItem {
    /// The item `id` of a launch over `extent`.
    #[doc(hidden)]
    #[inline]
    pub fn new(id: [usize; 3], extent: [usize; 3]) -> Self {
        Self { id, extent }
    }

    /// The item's position along each axis.
    #[inline]
    pub fn id(self) -> [usize; 3] {
        self.id
    }

    /// The number of items along each axis.
    #[inline]
    pub fn extent(self) -> [usize; 3] {
        self.extent
    }

    /// The item's position when the launch is laid out row by row.
    #[inline]
    pub fn linear_id(self) -> usize {
        let [x, y, z] = self.id;
        let [width, height, _] = self.extent;
        // The runtime refuses a launch whose item count overflows, so nothing here wraps.
        let row = z.wrapping_mul(height).wrapping_add(y);
        row.wrapping_mul(width).wrapping_add(x)
    }
}

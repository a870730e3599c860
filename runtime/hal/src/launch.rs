//! One launch, and the values of its parameters.

use std::mem::MaybeUninit;
use std::sync::Arc;

use tercet_bundle::Param;

use crate::{Grid, Kernel, Memory};

/// A kernel with its arguments and extent.
pub struct Launch<'a> {
    /// A kernel that this device loaded.
    pub kernel: &'a dyn Kernel,
    /// The argument block, aligned as the kernel asks. On a device that uses host memory, each
    /// buffer slot holds an address. On any other it holds an index into `buffers`.
    pub args: &'a [MaybeUninit<u8>],
    /// The buffers, all of this device.
    pub buffers: &'a [Arc<dyn Memory>],
    /// The number of items along each axis, fastest first. None is zero, and their product fits.
    pub extent: [usize; 3],
}

/// What a driver back end passes for one [`Param`].
pub enum Argument<'a> {
    /// A pointer to this buffer.
    Buffer(&'a dyn Memory),
    /// These 8 bytes, some of which may be padding.
    Word(MaybeUninit<u64>),
    /// A pointer to a device copy of these bytes.
    Spilled(&'a [MaybeUninit<u8>]),
    /// A pointer to the launch's report, which all its grids share.
    Report,
    /// A pointer to a device copy of the image's statics.
    Statics,
}

impl<'a> Launch<'a> {
    /// The value of `param` when `grid` is launched.
    ///
    /// # Safety
    /// `param` is one of the kernel's, and the launch is for a device with memory of its own.
    pub unsafe fn argument(&self, param: Param, grid: &Grid) -> Argument<'a> {
        let number = |value: usize| Argument::Word(MaybeUninit::new(value as u64));
        match param {
            Param::Buffer(offset) => {
                // SAFETY: a buffer slot is never padding.
                let index = unsafe { self.word(offset).assume_init() };
                Argument::Buffer(&*self.buffers[index as usize])
            }
            Param::Word(offset) => Argument::Word(self.word(offset)),
            Param::Spilled(offset) => Argument::Spilled(&self.args[offset..]),
            Param::Report => Argument::Report,
            Param::Statics => Argument::Statics,
            Param::Start(axis) => number(grid.start[axis]),
            Param::End(axis) => number(self.extent[axis]),
        }
    }

    fn word(&self, offset: usize) -> MaybeUninit<u64> {
        let bytes = &self.args[offset..offset + 8];
        // SAFETY: the slice has 8 bytes, and any bytes are a `MaybeUninit`.
        unsafe { bytes.as_ptr().cast::<MaybeUninit<u64>>().read_unaligned() }
    }
}

//! Reading and writing a span from the host.

use std::slice;

use super::Span;
use crate::storage::{pages, write_whole};
use crate::{Element, Error, Result};

/// A span that the host cannot reach is filled by copies of about this many bytes.
const PATTERN_BYTES: usize = 4 << 20;

impl<T: Element> Span<T> {
    /// Waits for the tasks that last wrote the elements, and returns a copy of them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut all, len) = (Vec::<T>::new(), self.len());
        all.try_reserve_exact(len).map_err(|_| Error::OutOfMemory {
            len,
            element_size: size_of::<T>(),
        })?;
        // SAFETY: the vector has room, and its elements are written if `read` succeeds.
        unsafe {
            self.storage().read(all.as_mut_ptr().cast(), self.range())?;
            all.set_len(len);
        }
        Ok(all)
    }

    /// Waits for the tasks that last wrote the elements, and copies them into a slice of the same
    /// length. An error leaves the slice unchanged.
    pub fn copy_to_slice(&self, to: &mut [T]) -> Result<()> {
        check_lengths(self.len(), to.len())?;
        if self.storage().has_host_copy() {
            to.copy_from_slice(self.as_slice()?);
            return Ok(());
        }
        // SAFETY: the slice has as many elements, which `read` writes if it succeeds.
        unsafe {
            let read = |to| self.storage().read(to, self.range());
            write_whole(to.as_mut_ptr().cast(), size_of_val(to), read)
        }
    }

    /// Waits for the tasks that last wrote the elements, and borrows them on the host.
    pub fn as_slice(&self) -> Result<&[T]> {
        let start = self.storage().borrow(self.range())?;
        // SAFETY: the host's copy is current, and only a `&mut self` can lead to a change in it.
        Ok(unsafe { slice::from_raw_parts(start.cast(), self.len()) })
    }

    /// Waits for every task that uses the elements, and borrows them to change them.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.storage().borrow(self.range())?;
        let start = self.storage().claim_for_host(self.range())?;
        // SAFETY: the host's copy is current, no task uses it, and none can while it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(start.cast(), self.len()) })
    }

    /// Waits for every task that uses the elements, and sets each from the host. This clears poison.
    /// [`Queue::fill`](crate::Queue::fill) does it on a device.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.drop_partials();
        let len = self.len();
        if self.storage().is_remote() {
            let step = (PATTERN_BYTES / size_of::<T>().max(1)).max(1);
            let pattern = vec![value; step.min(len)];
            return (0..len).step_by(step).try_for_each(|at| {
                let pattern = &pattern[..step.min(len - at)];
                self.part_mut(at..at + pattern.len())?
                    .copy_from_slice(pattern)
            });
        }
        let start = self.storage().claim_for_host(self.range())?;
        // SAFETY: there is room for the elements, no task uses them, and `self` is borrowed.
        unsafe { pages::fill(start.cast(), len, value) };
        Ok(())
    }

    /// Waits for every task that uses the elements, and replaces them with as many others.
    /// This clears poison.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        check_lengths(elements.len(), self.len())?;
        self.drop_partials();
        // SAFETY: the slice has as many elements.
        unsafe { self.storage().write(self.range(), elements.as_ptr().cast()) }
    }

    /// Clears the poison of a panic, and keeps whatever the work-items wrote.
    ///
    /// It fails if the elements were instead lost to a driver error.
    pub fn clear_error(&mut self) -> Result<()> {
        self.drop_partials();
        self.storage().clear_panics(self.range())
    }
}

pub(crate) fn check_lengths(from: usize, to: usize) -> Result<()> {
    match from == to {
        true => Ok(()),
        false => Err(Error::CopyLength { from, to }),
    }
}

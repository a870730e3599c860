//! Arrays that move to whichever device needs them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{fmt, slice};

use crate::schedule::Storage;
use crate::{Element, Error, Result};

/// An array of fixed length that kernels reach through [views](crate::View).
///
/// It belongs to no device. It is copied to one when a kernel there needs it, and stays until it
/// is needed elsewhere. It may be dropped while kernels still use it.
///
/// A kernel that panics *poisons* the buffers that it could write, and a launch that uses a
/// poisoned buffer poisons those that it writes. Reading one gives the panic as an error.
///
/// ```
/// # use tercet::prelude::*;
/// let queue = Queue::new()?;
/// let mut x = Buffer::filled(8, 1);
/// queue.parallel_for(8, x.each_mut(), |i, _| assert!(i != 5))?;
/// assert_eq!(x.to_vec().unwrap_err().as_panic().unwrap().item, [5]);
///
/// x.fill(2);
/// assert_eq!(x.to_vec()?, [2; 8]);
/// # Ok::<(), tercet::Error>(())
/// ```
pub struct Buffer<T> {
    storage: Arc<Storage>,
    len: usize,
    /// The partial results of the last reduction into it, kept so that the next allocates nothing.
    pub(crate) partials: Vec<Buffer<T>>,
    elements: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// A copy of `elements`.
    ///
    /// # Panics
    /// If the host has no room, as do the other constructors but [`try_from_fn`](Self::try_from_fn).
    pub fn from_slice(elements: &[T]) -> Self {
        Self::from_fn(elements.len(), |at| elements[at])
    }

    /// `len` copies of `value`.
    pub fn filled(len: usize, value: T) -> Self {
        Self::from_fn(len, |_| value)
    }

    /// `len` elements, each computed on the host from its position.
    pub fn from_fn(len: usize, element: impl FnMut(usize) -> T) -> Self {
        Self::try_from_fn(len, element).unwrap_or_else(|error| panic!("{error}"))
    }

    /// As [`from_fn`](Self::from_fn), but an error if the host has no room.
    pub fn try_from_fn(len: usize, mut element: impl FnMut(usize) -> T) -> Result<Self> {
        let storage = Storage::new::<T>(len).ok_or(Error::OutOfMemory {
            len,
            element_size: size_of::<T>(),
        })?;
        let mut buffer = Self {
            storage: Arc::new(storage),
            len,
            partials: Vec::new(),
            elements: PhantomData,
        };
        for (at, slot) in buffer.overwrite().iter_mut().enumerate() {
            slot.write(element(at));
        }
        Ok(buffer)
    }

    /// Waits for the kernel that last wrote the buffer, and returns a copy of its elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().map(<[T]>::to_vec)
    }

    /// Waits for the kernel that last wrote the buffer, and borrows its elements on the host.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.storage.read_on_host()?;
        // SAFETY: the host's copy is current, and only a `&mut self` can lead to a change in it.
        Ok(unsafe { slice::from_raw_parts(self.storage.address().cast(), self.len) })
    }

    /// Waits for every kernel that uses the buffer, and borrows its elements to change them.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.storage.read_on_host()?;
        self.storage.claim_for_host();
        // SAFETY: the host's copy is current, no kernel uses it, and none can while it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(self.storage.address().cast(), self.len) })
    }

    /// Waits for every kernel that uses the buffer, and sets each element. This clears poison.
    pub fn fill(&mut self, value: T) {
        self.overwrite().fill(MaybeUninit::new(value));
    }

    /// Waits for every kernel that uses the buffer, and replaces its elements with as many others.
    /// This clears poison.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        if elements.len() != self.len {
            return Err(Error::CopyLength {
                slice: elements.len(),
                buffer: self.len,
            });
        }
        for (slot, &element) in self.overwrite().iter_mut().zip(elements) {
            slot.write(element);
        }
        Ok(())
    }

    /// Clears the poison of a kernel panic, and keeps whatever the work-items wrote.
    ///
    /// It fails if the buffer was instead lost to a driver error.
    pub fn clear_error(&mut self) -> Result<()> {
        self.partials.clear();
        self.storage.forgive_panic()
    }

    /// The host's copy, made the only one. The caller must write every element.
    fn overwrite(&mut self) -> &mut [MaybeUninit<T>] {
        self.partials.clear();
        self.storage.claim_for_host();
        // SAFETY: there is room for `len` elements, no kernel uses them, and `self` is borrowed.
        unsafe { slice::from_raw_parts_mut(self.storage.address().cast(), self.len) }
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A second handle, for a launch that follows while this one is still borrowed.
    pub(crate) fn alias(&self) -> Self {
        Self {
            storage: Arc::clone(&self.storage),
            len: self.len,
            partials: Vec::new(),
            elements: PhantomData,
        }
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }
}

impl<T: Element> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::from_slice(&Vec::from_iter(elements))
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

//! The only pointers that may travel to a device.
//!
//! The compiler finds these types in a kernel's arguments and gives each a parameter of its own.
//! On the host, one that is bound for a device with memory of its own holds the buffer's position
//! in the launch instead of an address.

/// The start of a buffer that nothing writes while the kernel runs.
#[repr(C)]
pub struct ReadPtr<T> {
    address: *const T,
}

/// The start of a buffer that the kernel reaches through this pointer alone.
#[repr(C)]
pub struct WritePtr<T> {
    address: *mut T,
}

impl<T> ReadPtr<T> {
    /// Wraps the value that the runtime chose for a bound buffer.
    #[doc(hidden)]
    pub fn new(address: *const T) -> Self {
        Self { address }
    }

    /// The buffer's first element. Meaningful only inside a kernel.
    #[inline]
    pub fn get(self) -> *const T {
        self.address
    }
}

impl<T> WritePtr<T> {
    /// Wraps the value that the runtime chose for a bound buffer.
    #[doc(hidden)]
    pub fn new(address: *mut T) -> Self {
        Self { address }
    }

    /// The buffer's first element. Meaningful only inside a kernel.
    #[inline]
    pub fn get(self) -> *mut T {
        self.address
    }
}

impl<T> Clone for ReadPtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Clone for WritePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ReadPtr<T> {}
impl<T> Copy for WritePtr<T> {}

// SAFETY: the pointer is only dereferenced in `unsafe` code, and then yields `&T`.
unsafe impl<T: Sync> Send for ReadPtr<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for ReadPtr<T> {}
// SAFETY: the pointer is only dereferenced in `unsafe` code, which hands each element to one thread.
unsafe impl<T: Send> Send for WritePtr<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send> Sync for WritePtr<T> {}

//! The only pointers that may travel to a device.
//!
//! The compiler finds these types in a kernel's arguments and gives each a parameter of its own.
//! On the host, one that is bound for a device with memory of its own holds the buffer's position
//! in the launch instead of an address.

macro_rules! buffer_pointer {
    ($(#[$doc:meta])* $name:ident, $pointer:ty, $bound:ident) => {
        $(#[$doc])*
        #[repr(C)]
        pub struct $name<T> {
            address: $pointer,
        }

        impl<T> $name<T> {
            /// Wraps the value that the runtime chose for a bound buffer.
            #[doc(hidden)]
            pub fn new(address: $pointer) -> Self {
                Self { address }
            }

            /// The buffer's first element. Meaningful only inside a kernel.
            #[inline]
            pub fn get(self) -> $pointer {
                self.address
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        // SAFETY: only `unsafe` code follows the pointer, and that keeps threads from racing.
        unsafe impl<T: $bound> Send for $name<T> {}
        // SAFETY: sharing the pointer is as safe as sending it, since only `unsafe` code follows
        // it.
        unsafe impl<T: $bound> Sync for $name<T> {}
    };
}

buffer_pointer! {
    /// The start of a buffer that nothing writes while the kernel runs.
    ReadPtr, *const T, Sync
}

buffer_pointer! {
    /// The start of a buffer in which no item reaches what another writes.
    WritePtr, *mut T, Send
}

buffer_pointer! {
    /// The start of a buffer through which items communicate, by barriers or atomics.
    SharedPtr, *mut T, Send
}

/// A buffer that items reach only as atomics. The compiler knows this type's layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AtomicSlice<T> {
    /// The first element.
    pub start: SharedPtr<T>,
    /// The number of elements.
    pub len: usize,
    /// The size of an element.
    pub element_bytes: u32,
    /// Whether no other thread can reach the elements, so that updates need no lock. A CPU sets it in
    /// a thread's own copy of the arguments.
    pub is_private: bool,
}

//! References from pointers that the host has checked.
//!
//! In a debug build `&*pointer` checks for null and alignment, so no kernel would be free of panics.
#![expect(clippy::transmute_ptr_to_ref)]

use std::mem::transmute;

/// # Safety
/// As for `&*pointer`.
#[inline]
pub(crate) unsafe fn shared<'a, T: ?Sized>(pointer: *const T) -> &'a T {
    // SAFETY: the caller promises that the pointer is a valid reference.
    unsafe { transmute::<*const T, &T>(pointer) }
}

/// # Safety
/// As for `&mut *pointer`.
#[inline]
pub(crate) unsafe fn unique<'a, T: ?Sized>(pointer: *mut T) -> &'a mut T {
    // SAFETY: the caller promises that the pointer is a valid reference.
    unsafe { transmute::<*mut T, &mut T>(pointer) }
}

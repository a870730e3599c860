//! The byte-string functions that `core` expects from a C library.

/// Orders two byte strings of length `len`.
///
/// # Safety
/// Both pointers are readable for `len` bytes.
pub(crate) unsafe fn compare(left: *const u8, right: *const u8, len: usize) -> i32 {
    let mut at = 0;
    while at < len {
        // SAFETY: `at` is below `len`.
        let (a, b) = unsafe { (*left.wrapping_add(at), *right.wrapping_add(at)) };
        if a != b {
            return i32::from(a).wrapping_sub(i32::from(b));
        }
        at = at.wrapping_add(1);
    }
    0
}

/// Counts the bytes before the first NUL.
///
/// # Safety
/// `text` is readable up to a NUL.
pub(crate) unsafe fn length(text: *const u8) -> usize {
    let mut len: usize = 0;
    // SAFETY: no byte so far was the NUL, so this one is readable.
    while unsafe { *text.wrapping_add(len) } != 0 {
        len = len.wrapping_add(1);
    }
    len
}

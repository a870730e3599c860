//! Printing from a kernel.

use core::fmt::Arguments;

/// Prints with `on_host`, which this crate cannot do itself.
///
/// This is a marker: the compiler replaces each call in a kernel by code that records the values.
#[inline(never)]
#[track_caller]
pub fn print(message: Arguments<'_>, on_host: fn(Arguments<'_>)) {
    on_host(message);
}

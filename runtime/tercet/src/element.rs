//! The types that can travel to a device.

/// A type that can be a buffer's element, a capture or a by-value argument: any that is
/// `Copy + Send + Sync + 'static`. It needs no derive.
///
/// `cargo tercet` refuses one that holds a pointer or a reference, which would mean nothing on a
/// device.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent to a device",
    label = "not `Copy + Send + Sync + 'static`",
    note = "a device gets a copy of the bytes: keep collections in a `Buffer`, and pass a view of it"
)]
pub trait Element: Copy + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync + 'static> Element for T {}

//! What a kernel's root function says about its launches.

use serde::{Deserialize, Serialize};
use tercet_triple::DeviceKinds;

use super::unit::Access;
use crate::Location;

/// A kernel as rustc left it.
pub(crate) struct Root {
    pub(crate) symbol: String,
    pub(crate) signature: Signature,
    /// The index of the part of the program that holds it.
    pub(crate) part: usize,
}

/// The mirror of `tercet_devicelibs::entry::FloatMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(crate) enum FloatMode {
    Exact,
    Contract,
    Fast,
}

/// What a kernel with groups fixes of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(crate) struct Grouping {
    /// The items in a row of a group, and in all.
    pub(crate) width: Option<u64>,
    pub(crate) items: Option<u64>,
    pub(crate) sub_group_size: Option<u64>,
    /// Whether only a reduction knows of them, so that an image may give them fewer items.
    pub(crate) is_implicit: bool,
}

/// A kernel's shape, and the layout of its argument block.
pub(crate) struct Signature {
    /// Equal for two roots only if they are instances of one kernel.
    pub(crate) identity: String,
    /// Where the closure or function starts.
    pub(crate) location: Option<Location>,
    pub(crate) dimensions: usize,
    pub(crate) float_mode: FloatMode,
    pub(crate) stack_bytes: u64,
    /// The devices that it may be launched on.
    pub(crate) device_kinds: DeviceKinds,
    pub(crate) grouping: Option<Grouping>,
    pub(crate) size: usize,
    pub(crate) align: usize,
    pub(crate) captures_offset: usize,
    pub(crate) pointers: Pointers,
}

/// The pointers in an argument block.
#[derive(Default)]
pub(crate) struct Pointers {
    /// The offset of each buffer's slot.
    pub(crate) buffers: Vec<(usize, Access)>,
    /// The offset of each buffer whose elements an item may access whole if it accesses a part,
    /// with their size.
    pub(crate) elements: Vec<(usize, u64)>,
    /// The offsets of the 8-byte numbers in views, such as lengths, outside large arrays of data.
    pub(crate) words: Vec<usize>,
    pub(crate) strays: Vec<Stray>,
}

/// A pointer to host memory.
pub(crate) struct Stray {
    pub(crate) holder: Holder,
    /// The fields that lead to it, as `.a.0[_]`.
    pub(crate) path: String,
    pub(crate) ty: String,
}

/// What holds a pointer to host memory.
#[derive(Clone, PartialEq)]
pub(crate) enum Holder {
    Capture,
    View,
    /// A buffer's element, of the named type.
    Element(String),
}

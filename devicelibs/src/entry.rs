//! The contract between the runtime, which launches kernels, and the compiler, which finds them.

use core::hash::{Hash, Hasher};
use core::mem::offset_of;

/// How freely the compiler may rewrite a kernel's float arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum FloatMode {
    /// Every operation is rounded as written.
    Exact = 0,
    /// A multiply and an add may fuse.
    Contract = 1,
    /// Operations may also be reassociated, and approximated by the hardware.
    Fast = 2,
}

/// How a kernel's items are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The kernel has no groups.
    None,
    /// In groups, of this size if the kernel fixes one. Axis 0 varies fastest.
    Groups(Option<[usize; 3]>),
    /// In groups that only a reduction knows of. The compiler may give one fewer items, a power of two
    /// from 2 on, which [`Frame::group_items`] then has. A CPU runs [chunks](crate::markers::runs_chunks)
    /// of any power of two instead.
    Implicit([usize; 3]),
    /// In sub-groups of this size, which the image puts into groups as suits its target.
    SubGroups(usize),
}

impl Grouping {
    /// The width and size of a fixed group, and the size of a fixed sub-group, or zeros.
    const fn numbers(self) -> [usize; 3] {
        match self {
            Self::Groups(Some([x, y, z])) | Self::Implicit([x, y, z]) => [x, x * y * z, 0],
            Self::SubGroups(size) => [0, 0, size],
            Self::None | Self::Groups(None) => [0; 3],
        }
    }
}

/// A closure or function, with the range and views that it is launched over.
pub trait Kernel {
    /// The bound range and views. Its only pointers are to buffers, such as
    /// [`ReadPtr`](crate::ReadPtr)s.
    type Views: Copy;
    /// The closure, which holds the captures and by-value arguments, and no pointer.
    type Captures: Copy;
    /// The number of axes, from 1 to 3.
    const DIMENSIONS: u32;
    /// The float mode.
    const FLOAT_MODE: FloatMode;
    /// The bytes that each item has for the frames of recursive calls.
    const STACK_BYTES: u32;
    /// How the items are grouped.
    const GROUPING: Grouping;
    /// The bits of the `tercet_triple::DeviceKinds` that it may run on.
    const DEVICE_KINDS: u32;

    /// Runs one work-item. `id` is its own, or with a [`Grouping`] that of its group.
    ///
    /// # Safety
    /// `frame` was bound for a launch that the item belongs to, and no item runs twice.
    unsafe fn run(frame: &Frame<Self::Views>, captures: &Self::Captures, id: [usize; 3]);
}

/// The bytes that a launch sends to a device.
#[repr(C)]
pub struct Args<K: Kernel> {
    /// The part that the runtime fills in.
    pub frame: Frame<K::Views>,
    /// The part that the user's code fills in.
    pub captures: K::Captures,
}

/// A launch's extent and bound views.
#[repr(C)]
pub struct Frame<V> {
    /// The number of items along each axis, fastest first.
    pub extent: [usize; 3],
    /// The number of items in a group. The compiler knows this field's offset.
    pub group_items: usize,
    /// The number of items in a group along each axis.
    pub group: [usize; 3],
    /// On a CPU, the address of the memory in which a reduction's chunks leave their totals, or zero.
    pub chunk_totals: usize,
    /// The bound range and views.
    pub views: V,
}

/// The key under which the bundle holds `K`. Calling this makes the compiler build `K`.
#[inline]
pub fn key<K: Kernel>() -> u64 {
    if never() {
        core::hint::black_box(run_item::<K> as *const ());
    }
    hash_type::<K>()
}

/// The path of `K`'s closure, as rustc prints it.
#[inline]
pub fn type_name<K: Kernel>() -> &'static str {
    core::any::type_name::<K::Captures>()
}

/// A condition that an optimised host compile removes and the device compile does not.
#[inline]
fn never() -> bool {
    false
}

/// A hash that distinguishes `K` from other types, ignoring lifetimes.
#[inline]
pub fn hash_type<K>() -> u64 {
    struct Fold(u64);

    impl Hasher for Fold {
        #[inline]
        fn finish(&self) -> u64 {
            self.0
        }

        #[inline]
        fn write(&mut self, bytes: &[u8]) {
            for &byte in bytes {
                self.0 = self.0.rotate_left(8) ^ u64::from(byte);
            }
        }

        #[inline]
        fn write_u64(&mut self, word: u64) {
            self.0 ^= word;
        }
    }

    let mut hasher = Fold(0);
    typeid::of::<K>().hash(&mut hasher);
    hasher.finish()
}

/// The root of a kernel in the device compile. The host never calls it.
///
/// # Safety
/// As for [`Kernel::run`].
#[inline(never)]
unsafe fn run_item<K: Kernel>(
    frame: &Frame<K::Views>,
    captures: &K::Captures,
    x: usize,
    y: usize,
    z: usize,
) {
    declare_shape(
        K::DIMENSIONS,
        const { K::FLOAT_MODE as u32 },
        K::STACK_BYTES,
        const { size_of::<Args<K>>() },
        const { align_of::<Args<K>>() },
        const { offset_of!(Args<K>, captures) },
        const { !matches!(K::GROUPING, Grouping::None) as u32 },
        const { matches!(K::GROUPING, Grouping::Implicit(_)) as u32 },
        const { K::GROUPING.numbers()[0] },
        const { K::GROUPING.numbers()[1] },
        const { K::GROUPING.numbers()[2] },
        K::DEVICE_KINDS,
    );
    declare_identity(hash_type::<K>(), type_name::<K>());
    // SAFETY: the entry point that calls this passes a frame bound for the running launch, and runs
    // each item once.
    unsafe { K::run(frame, captures, [x, y, z]) }
}

/// A marker whose operands the compiler reads as they stand.
#[inline(never)]
#[expect(clippy::too_many_arguments)]
fn declare_shape(
    _dimensions: u32,
    _float_mode: u32,
    _stack_bytes: u32,
    _size: usize,
    _align: usize,
    _captures: usize,
    _has_groups: u32,
    _is_implicit: u32,
    _group_width: usize,
    _group_items: usize,
    _sub_group_size: usize,
    _device_kinds: u32,
) {
}

/// A marker whose operands the compiler reads once they have folded to constants.
#[inline(never)]
fn declare_identity(_key: u64, _type_name: &'static str) {}

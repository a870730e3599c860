//! How a bundle and its native code sit in an executable.

/// The section that holds the bundle's bytes, where LLVM's tools look for them.
pub const BUNDLE_SECTION: &str = ".llvm.offloading";

/// The section that holds [`Registration`]s. Its name is a C identifier, so the linker defines
/// `__start_` and `__stop_` symbols for it.
pub const REGISTRATION_SECTION: &str = "tercet_bundles";

/// Tells the runtime where a bundle is.
#[derive(Debug)]
#[repr(C)]
pub struct Registration {
    /// The address of the bundle.
    pub bytes: *const u8,
    /// The bundle's length.
    pub len: usize,
    /// One element for each image, in order: its entry point if it is native code.
    pub entries: *const Option<NativeEntry>,
    /// The number of images.
    pub count: usize,
    /// The contents of each of the bundle's [statics](crate::distinct_statics), in order.
    pub statics: *const LinkedStatic,
    /// The number of statics.
    pub static_count: usize,
}

/// Where an executable holds the contents of a [`Static`](crate::Static).
#[derive(Debug)]
#[repr(C)]
pub struct LinkedStatic {
    /// The first byte.
    pub bytes: *const u8,
    /// The number of bytes.
    pub len: usize,
}

/// A rectangular block of work-items: those with `start[axis] <= id[axis] < end[axis]`. Axis 0 varies fastest.
/// For a kernel with groups, it is a block of groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Block {
    /// The lowest id along each axis.
    pub start: [usize; 3],
    /// One past the highest id along each axis.
    pub end: [usize; 3],
}

/// Runs a block of items that is not empty, and stops early if one panics.
///
/// `args` is the argument block, with real addresses in its buffer slots. `report` is the launch's
/// [report](crate::report), which all threads share. It may be null if the kernel has none.
/// `local` is this thread's local memory, aligned to [`NATIVE_LOCAL_ALIGN`], if the kernel has groups.
/// An output of more than `cache_bytes` may be written past the cache.
/// `form` chooses one of the image's [forms](crate::KernelInfo::forms), which differ only in speed.
pub type NativeEntry = unsafe extern "C" fn(
    args: *const u8,
    report: *mut u64,
    block: *const Block,
    local: *mut u8,
    cache_bytes: usize,
    form: usize,
);

/// The alignment of native code's local memory: a page, since it also holds the items' variables.
pub const NATIVE_LOCAL_ALIGN: usize = 4096;

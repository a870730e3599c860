//! Devices, and the objects that they make.

use std::alloc::Layout;
use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;

use tercet_bundle::{Block, Image, NativeEntry};
use tercet_triple::{Backend, Capabilities, Target};

use crate::{GridLimits, Result, Stream};

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A processor that also runs the program.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Any other accelerator.
    Other,
}

/// What is known of a device without opening it.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The back end that drives it.
    pub backend: Backend,
    /// Its name, for people.
    pub name: String,
    /// Its driver's or platform's name and version, for people.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// The newest target whose images it runs. `None` if it runs [`Code::Rust`].
    pub target: Option<Target>,
    /// The optional features that it has.
    pub capabilities: Capabilities,
    /// Whether it works on host memory in place, so that buffers need no copy on it.
    pub uses_host_memory: bool,
    /// Why no kernel can run on it, if that is so.
    pub unusable: Option<String>,
}

/// Runs a block of items as plain Rust. If it unwinds, `failed` holds the id of the item at fault.
/// For a kernel with groups, it runs the current item of each group in the block.
///
/// # Safety
/// `args` is the kernel's argument block, with real addresses in its buffer slots, and `block`
/// holds items of that launch which no other call runs.
pub type RustEntry = unsafe fn(args: *const u8, block: &Block, failed: &Cell<[usize; 3]>);

/// A kernel in the form that a device loads.
#[derive(Clone, Debug)]
pub enum Code {
    /// The host compile's own code.
    Rust(RustEntry),
    /// Native code that is linked into the executable.
    Native(Arc<Image<'static>>, NativeEntry),
    /// An image for a driver to compile or load.
    Image(Arc<Image<'static>>),
}

/// A device. Listing one is cheap: its context is made on first use.
pub trait Device: Send + Sync {
    /// What is known of it.
    fn info(&self) -> &DeviceInfo;

    /// Allocates uninitialised memory. The size may be zero.
    fn allocate(&self, layout: Layout) -> Result<Arc<dyn Memory>>;

    /// Prepares a kernel whose target and requirements suit the device.
    fn load(&self, code: Code) -> Result<Arc<dyn Kernel>>;

    /// Makes a stream.
    fn create_stream(&self) -> Result<Box<dyn Stream>>;
}

/// An allocation, freed on drop.
pub trait Memory: Any + Send + Sync {
    /// Its address, if it belongs to a device that uses host memory.
    fn host_address(&self) -> Option<NonNull<u8>> {
        None
    }
}

/// A loaded kernel. It may be launched from many threads and streams at once.
pub trait Kernel: Any + Send + Sync {
    /// The largest group that it can be launched with.
    fn limits(&self) -> GroupLimits;

    /// Whether the items of a group can wait for each other. If not, it may be launched with no
    /// groups but those that reductions hide, whose only collectives gather into the first item.
    fn has_barriers(&self) -> bool {
        true
    }

    /// The largest grid that it can be launched with, if its device launches grids.
    fn grid_limits(&self) -> Option<GridLimits> {
        None
    }
}

/// The most that one group may have.
#[derive(Clone, Copy, Debug)]
pub struct GroupLimits {
    /// Its items.
    pub items: usize,
    /// Its local memory.
    pub local_bytes: usize,
}

impl GroupLimits {
    /// These limits, within the most items that Tercet puts in a group.
    pub fn new(items: usize, local_bytes: usize) -> Self {
        Self {
            items: items.min(tercet_bundle::MAX_GROUP_ITEMS),
            local_bytes,
        }
    }
}

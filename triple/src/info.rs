//! Everything that differs between targets.

use crate::{AddressSpaceMap, Backend, Capabilities, Pass};

/// What a target's images are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageFormat {
    /// A SPIR-V module of the Kernel flavour.
    SpirV,
    /// NUL-terminated PTX text.
    Ptx,
    /// A linked AMD code object.
    CodeObject,
    /// Machine code that is linked into the executable.
    Native,
}

/// The facts about a [`Target`](crate::Target).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetInfo {
    /// The triple of the LLVM back end that serves this target. SPIR has none and borrows NVPTX's.
    pub llvm_triple: String,
    /// That back end's name for the processor.
    pub llvm_processor: &'static str,
    /// That back end's feature string.
    pub llvm_features: &'static str,
    /// The width of a generic pointer.
    pub pointer_bits: u32,
    /// The target's own address-space numbers.
    pub address_spaces: AddressSpaceMap,
    /// The numbers in use while LLVM holds the kernel. They differ from the target's own only where
    /// it borrows a back end.
    pub llvm_address_spaces: AddressSpaceMap,
    /// The size of the hardware's sub-groups, or on a CPU the number of `f32`s in a vector.
    pub sub_group_size: u32,
    /// The integer widths that the target computes with.
    pub integer_bits: &'static [u32],
    /// The width of the vectors that work-items are packed into, or 0 where the device does that.
    pub vector_bits: u32,
    /// What every device of this target has.
    pub capabilities: Capabilities,
    /// What only some have. An image records which of these it needs.
    pub optional_capabilities: Capabilities,
    /// How many bytes of statics an image may hold, if there is a limit.
    pub max_static_bytes: Option<u64>,
    /// How many bytes of stack an item may have, if the target fixes that.
    pub max_stack_bytes: Option<u64>,
    /// The passes to run, in order.
    pub passes: &'static [Pass],
    /// What the images are.
    pub format: ImageFormat,
    /// The back ends that can load them.
    pub backends: &'static [Backend],
}

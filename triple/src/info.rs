//! Everything that differs between targets.

use crate::{AddressSpaceMap, Assumptions, Backend, Capabilities, DeviceKinds, Pass, Quirk};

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

/// A CPU's vector unit, as far as it decides how work-items are packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Simd {
    /// The number of vector registers.
    pub registers: u32,
    /// The narrowest elements that one instruction loads or stores under a mask, if there is one.
    pub masked_bits: Option<u32>,
    /// Whether such a store is about as fast as a plain one on all processors of the level.
    pub has_fast_masked_store: bool,
    /// The instructions that it takes to pick any words of two vectors.
    pub permute_cost: u32,
    /// Whether LLVM loads from a vector of addresses with one instruction, and stores with one.
    pub has_gather: bool,
    /// Whether masks have registers of their own. Otherwise a mask is a vector of integers.
    pub has_mask_registers: bool,
    /// Whether one instruction multiplies and adds.
    pub has_fma: bool,
    /// LLVM's intrinsic that orders non-temporal stores, if large outputs use them.
    pub streaming_fence: Option<&'static str>,
}

/// The facts about a [`Target`](crate::Target).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetInfo {
    /// The triple of the LLVM back end that serves this target. SPIR has none and borrows NVPTX's.
    pub llvm_triple: String,
    /// The LLVM back end's name for the processor.
    pub llvm_processor: &'static str,
    /// The LLVM back end's feature string.
    pub llvm_features: &'static str,
    /// The width of a generic pointer.
    pub pointer_bits: u32,
    /// The target's own address-space numbers.
    pub address_spaces: AddressSpaceMap,
    /// The numbers in use while LLVM holds the kernel. They differ from the target's own only where
    /// it borrows a back end.
    pub llvm_address_spaces: AddressSpaceMap,
    /// The version of the images, if they are SPIR-V. One that uses sub-groups has at least 1.3.
    pub spirv_version: Option<(u32, u32)>,
    /// The size of the hardware's sub-groups, or on a CPU the number of `f32`s in a vector.
    pub sub_group_size: u32,
    /// The sizes that an image can ask for, in order, where the hardware has a choice.
    pub sub_group_sizes: &'static [u32],
    /// The width of the vectors that work-items are packed into, or 0 where the device does that.
    pub vector_bits: u32,
    /// The features of the vector unit.
    pub simd: Simd,
    /// Whether work-items are vectorised wherever possible, or never. By default a cost model decides.
    pub widens: Option<bool>,
    /// The capabilities of every device of this target.
    pub capabilities: Capabilities,
    /// The capabilities of only some devices. Where a pass can emulate one, a fallback image does.
    pub optional_capabilities: Capabilities,
    /// Whether an image records the capabilities that it needs, since devices that load it differ.
    pub checks_capabilities: bool,
    /// How many bytes of stack an item may have, if the target fixes that.
    pub max_stack_bytes: Option<u64>,
    /// How many bytes of stack the items of a group may have together, if they share one stack.
    pub max_group_stack_bytes: Option<u64>,
    /// Whether a kernel tells the host that it has written to its report, which is in device memory.
    pub has_doorbell: bool,
    /// What a kernel's specialised image assumes. With none, a kernel has only its general image.
    pub assumptions: Assumptions,
    /// The faults of its drivers, which the compiler and the back ends work around.
    pub quirks: Vec<Quirk>,
    /// The passes to run, in order.
    pub passes: &'static [Pass],
    /// The format of the images.
    pub format: ImageFormat,
    /// The kinds of device that can run them.
    pub device_kinds: DeviceKinds,
    /// The runtime's back ends that can load the images.
    pub backends: &'static [Backend],
}

impl TargetInfo {
    /// What a device of this target may have.
    pub fn possible_capabilities(&self) -> Capabilities {
        self.capabilities | self.optional_capabilities
    }

    /// Whether the workaround for `quirk` applies to this target.
    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }
}

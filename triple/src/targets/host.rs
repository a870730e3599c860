//! The CPUs that programs run on.

use super::Family;
use crate::feature::Feature;
use crate::{
    AddressSpaceMap, Assumptions, Backend, Capabilities, DeviceKinds, ImageFormat, Pass, Simd,
    TargetInfo, Triple,
};

/// A CPU architecture and its SIMD levels.
pub(crate) struct Host {
    prefix: &'static str,
    names: &'static [&'static str],
    levels: &'static [Level],
    features: &'static [Feature],
}

struct Level {
    llvm_processor: &'static str,
    llvm_features: &'static str,
    vector_bits: u32,
    simd: Simd,
}

const SSE: Simd = Simd {
    registers: 16,
    masked_bits: None,
    has_fast_masked_store: false,
    permute_cost: 1,
    has_gather: false,
    has_mask_registers: false,
    has_fma: false,
    streaming_fence: Some("x86.sse.sfence"),
};
const AVX2: Simd = Simd {
    masked_bits: Some(32),
    permute_cost: 2,
    has_fma: true,
    ..SSE
};
const AVX512: Simd = Simd {
    registers: 32,
    masked_bits: Some(8),
    has_fast_masked_store: true,
    permute_cost: 1,
    has_gather: true,
    has_mask_registers: true,
    ..AVX2
};
const NEON: Simd = Simd {
    registers: 32,
    has_fma: true,
    streaming_fence: None,
    ..SSE
};

pub(crate) const X86_64: Host = Host {
    prefix: "x86-64",
    names: &["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"],
    levels: &[
        Level::new("x86-64", "", 128, SSE),
        Level::new("x86-64-v2", "", 128, SSE),
        Level::new("x86-64-v3", "", 256, AVX2),
        Level::new("x86-64-v4", "", 512, AVX512),
    ],
    features: &[Feature::vector_bits("prefer-256-bit", 256), Feature::WIDEN],
};

pub(crate) const AARCH64: Host = Host {
    prefix: "armv",
    names: &["armv8-a"],
    levels: &[Level::new("generic", "+neon", 128, NEON)],
    features: &[Feature::WIDEN],
};

impl Level {
    const fn new(
        llvm_processor: &'static str,
        llvm_features: &'static str,
        vector_bits: u32,
        simd: Simd,
    ) -> Self {
        Self {
            llvm_processor,
            llvm_features,
            vector_bits,
            simd,
        }
    }
}

impl Family for Host {
    fn processors(&self) -> Vec<&'static str> {
        self.names.to_vec()
    }

    fn default_processors(&self) -> &'static [&'static str] {
        self.names
    }

    fn claims(&self, name: &str) -> bool {
        name.starts_with(self.prefix)
    }

    fn features(&self) -> &'static [Feature] {
        self.features
    }

    fn info(&self, triple: &Triple, processor: usize) -> TargetInfo {
        let level = &self.levels[processor];
        let mut capabilities =
            Capabilities::IEEE | Capabilities::I64_ATOMICS | Capabilities::GENERIC_POINTERS;
        // The two came together, on both architectures.
        capabilities.set(Capabilities::F16_CONVERSION, level.simd.has_fma);
        TargetInfo {
            llvm_triple: triple.to_string(),
            llvm_processor: level.llvm_processor,
            llvm_features: level.llvm_features,
            pointer_bits: 64,
            address_spaces: AddressSpaceMap::FLAT,
            llvm_address_spaces: AddressSpaceMap::FLAT,
            sub_group_size: level.vector_bits / 32,
            sub_group_sizes: &[],
            spirv_version: None,
            vector_bits: level.vector_bits,
            simd: level.simd,
            widens: None,
            capabilities,
            optional_capabilities: Capabilities::empty(),
            checks_capabilities: false,
            max_stack_bytes: None,
            max_group_stack_bytes: None,
            assumptions: Assumptions::empty(),
            quirks: Vec::new(),
            passes: &[
                Pass::SelectFloatUpdates,
                Pass::ApproximateMath,
                Pass::ConvertHalves,
                Pass::ChooseSubGroups,
                Pass::OptimizeGroups,
                Pass::FindTables,
                Pass::CarryPanics,
                Pass::LowerPanics,
                Pass::SplitAtBarriers,
                Pass::LoopOverItems,
                Pass::WidenSubGroups,
                Pass::WidenItems,
                Pass::UnlockTables,
                Pass::ExpandFloatUpdates,
                Pass::Optimize,
                Pass::MultiplyByReciprocals,
                Pass::WidenMasks,
                Pass::StreamOutputs,
                Pass::AlignLoops,
            ],
            has_doorbell: false,
            format: ImageFormat::Native,
            device_kinds: DeviceKinds::CPU,
            backends: &[Backend::Cpu],
        }
    }
}

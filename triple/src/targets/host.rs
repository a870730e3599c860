//! The CPUs that programs run on.

use super::Family;
use crate::feature::Feature;
use crate::{AddressSpaceMap, Backend, Capabilities, ImageFormat, Pass, TargetInfo, Triple};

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
    converts_f16: bool,
}

pub(crate) const X86_64: Host = Host {
    prefix: "x86-64",
    names: &["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"],
    levels: &[
        Level::new("x86-64", "", 128, false),
        Level::new("x86-64-v2", "", 128, false),
        Level::new("x86-64-v3", "", 256, true),
        Level::new("x86-64-v4", "", 512, true),
    ],
    features: &[Feature::vector_bits("prefer-256-bit", 256)],
};

pub(crate) const AARCH64: Host = Host {
    prefix: "armv",
    names: &["armv8-a"],
    levels: &[Level::new("generic", "+neon", 128, true)],
    features: &[],
};

impl Level {
    const fn new(
        llvm_processor: &'static str,
        llvm_features: &'static str,
        vector_bits: u32,
        converts_f16: bool,
    ) -> Self {
        Self {
            llvm_processor,
            llvm_features,
            vector_bits,
            converts_f16,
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
        let mut capabilities = Capabilities::IEEE | Capabilities::I64_ATOMICS;
        capabilities.set(Capabilities::F16_CONVERSION, level.converts_f16);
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
            integer_bits: &[8, 16, 32, 64],
            vector_bits: level.vector_bits,
            capabilities,
            optional_capabilities: Capabilities::empty(),
            checks_capabilities: false,
            max_static_bytes: None,
            max_stack_bytes: None,
            passes: &[
                Pass::ApproximateMath,
                Pass::ConvertHalves,
                Pass::ChooseSubGroups,
                Pass::WidenItems,
                Pass::OptimizeGroups,
                Pass::LowerPanics,
                Pass::SplitAtBarriers,
                Pass::PlaceLocalMemory,
                Pass::LoopOverItems,
                Pass::Optimize,
            ],
            format: ImageFormat::Native,
            backends: &[Backend::Cpu],
        }
    }
}

//! Devices that take SPIR-V.

use super::Family;
use crate::{AddressSpaceMap, Backend, Capabilities, ImageFormat, Pass, TargetInfo, Triple};

/// The SPIR-V version stands in for a processor.
const PROCESSORS: &[&str] = &["spirv1.2"];

pub(crate) struct Spir;

impl Family for Spir {
    fn processors(&self) -> Vec<&'static str> {
        PROCESSORS.to_vec()
    }

    fn default_processors(&self) -> &'static [&'static str] {
        PROCESSORS
    }

    fn claims(&self, name: &str) -> bool {
        name.starts_with("spirv1")
    }

    fn info(&self, _: &Triple, _: usize) -> TargetInfo {
        TargetInfo {
            llvm_triple: Triple::nvptx64().to_string(),
            llvm_processor: "sm_50",
            llvm_features: "",
            pointer_bits: 64,
            address_spaces: AddressSpaceMap::SPIR,
            llvm_address_spaces: AddressSpaceMap::GPU,
            // The one size that all of Intel's GPUs have.
            sub_group_size: 16,
            integer_bits: &[8, 16, 32, 64],
            vector_bits: 0,
            capabilities: Capabilities::empty(),
            optional_capabilities: Capabilities::IEEE | Capabilities::GPU_GROUPS,
            // OpenCL promises 64 KiB for each variable; the CPU runtimes report 64,000 bytes.
            max_static_bytes: Some(32 << 10),
            // The CPU runtimes keep it on a thread's stack, and do not check that it fits.
            max_stack_bytes: Some(1 << 20),
            passes: &[
                Pass::ApproximateMath,
                Pass::EmulateExactDivide,
                Pass::ConvertHalves,
                Pass::ChooseSubGroups,
                Pass::VoteOnPanics,
                Pass::LowerPanics,
                Pass::PlaceStatics,
                Pass::LowerCollectives,
                Pass::ScopeAtomics,
                Pass::PlaceLocalMemory,
                Pass::EnterFromGrid,
                Pass::Optimize,
                Pass::MergeBarriers,
                Pass::LegalizeForSpirv,
                Pass::PlaceAllocas,
                Pass::InferAddressSpaces,
            ],
            format: ImageFormat::SpirV,
            backends: &[Backend::OpenCl, Backend::LevelZero],
        }
    }
}

//! Target triples: target-lexicon's, and SPIR's, which it lacks.

use std::fmt;
use std::str::FromStr;

use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, OperatingSystem, Vendor};

use crate::ParseError;

/// An architecture that kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// 64-bit SPIR-V.
    Spir64,
    /// NVIDIA GPUs.
    Nvptx64,
    /// AMD GPUs.
    Amdgcn,
    /// x86-64 hosts.
    X86_64,
    /// 64-bit Arm hosts.
    Aarch64,
}

/// `arch-vendor-os`, for an architecture that Tercet supports.
///
/// A device's triple parses from its architecture alone: `nvptx64` is `nvptx64-nvidia-cuda`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Triple {
    arch: Arch,
    name: String,
}

impl Triple {
    /// The triple of SPIR-V devices.
    pub fn spir64() -> Self {
        Self::new(Arch::Spir64, "spir64-unknown-unknown")
    }

    /// The triple of NVIDIA GPUs.
    pub fn nvptx64() -> Self {
        Self::new(Arch::Nvptx64, "nvptx64-nvidia-cuda")
    }

    /// The triple of AMD GPUs.
    pub fn amdgcn() -> Self {
        Self::new(Arch::Amdgcn, "amdgcn-amd-amdhsa")
    }

    /// The triple that this program was built for, if kernels can be compiled for it.
    pub fn host() -> Result<Self, ParseError> {
        target_lexicon::HOST.to_string().parse()
    }

    fn new(arch: Arch, name: &str) -> Self {
        let name = name.to_owned();
        Self { arch, name }
    }

    /// The architecture.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Whether this is a triple that whole programs are built for.
    pub fn is_host(&self) -> bool {
        matches!(self.arch, Arch::X86_64 | Arch::Aarch64)
    }
}

impl FromStr for Triple {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        match name {
            "spir64" | "spir64-unknown-unknown" => return Ok(Self::spir64()),
            "nvptx64" => return Ok(Self::nvptx64()),
            "amdgcn" => return Ok(Self::amdgcn()),
            _ => {}
        }
        let parsed = target_lexicon::Triple::from_str(name).map_err(|_| {
            let name = name.to_owned();
            ParseError::UnknownTriple { name }
        })?;
        let is_linux = parsed.operating_system == OperatingSystem::Linux
            && parsed.binary_format == BinaryFormat::Elf
            && parsed.pointer_width() == Ok(target_lexicon::PointerWidth::U64);
        match (parsed.architecture, &parsed.vendor, parsed.operating_system) {
            (Architecture::Nvptx64, Vendor::Nvidia, OperatingSystem::Cuda) => Ok(Self::nvptx64()),
            (Architecture::AmdGcn, Vendor::Amd, OperatingSystem::AmdHsa) => Ok(Self::amdgcn()),
            (Architecture::X86_64, ..) if is_linux => Ok(Self::new(Arch::X86_64, name)),
            (Architecture::Aarch64(Aarch64Architecture::Aarch64), ..) if is_linux => {
                Ok(Self::new(Arch::Aarch64, name))
            }
            _ => Err(ParseError::Unsupported {
                triple: name.to_owned(),
            }),
        }
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

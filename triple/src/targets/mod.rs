//! One file for each family of targets.

mod amdgcn;
mod host;
pub(crate) mod nvptx;
mod spir;

use crate::{Arch, TargetInfo, Triple};

/// The processors of one architecture. They are passed around as indices into `processors`.
pub(crate) trait Family {
    /// Their names, oldest first.
    fn processors(&self) -> Vec<&'static str>;

    /// Those that a build includes when the user does not choose.
    fn default_processors(&self) -> &'static [&'static str];

    /// Whether `name` looks like one of them, even if it is not.
    fn claims(&self, name: &str) -> bool;

    /// Whether code for `image` runs on `device`.
    fn runs_on(&self, image: usize, device: usize) -> bool {
        image <= device
    }

    fn info(&self, triple: &Triple, processor: usize) -> TargetInfo;
}

pub(crate) fn lookup(arch: Arch) -> &'static dyn Family {
    match arch {
        Arch::Spir64 => &spir::Spir,
        Arch::Nvptx64 => &nvptx::Nvptx,
        Arch::Amdgcn => &amdgcn::Amdgcn,
        Arch::X86_64 => &host::X86_64,
        Arch::Aarch64 => &host::AARCH64,
    }
}

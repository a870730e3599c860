//! A kernel's code as text, for people.

use crate::driver::kernels::{Kernels, Wanted};
use crate::kernel::Kernel;
use crate::{Build, Error};

/// How far a listing's code is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// LLVM's IR, after the target's passes.
    LlvmIr,
    /// The text form of the image's code.
    Assembly,
}

/// One kernel of a program.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The kernel's name.
    pub kernel: String,
    /// The code of its first image for each target, if it was asked for.
    pub texts: Vec<String>,
}

/// Lists every kernel that suits a target of the build, with the code of those whose names are `wanted`.
pub fn list(
    build: Build<'_>,
    language: Language,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Listing>, Error> {
    let kernels = Kernels::of(build, Wanted::All, false)?;
    let listing = |kernel: &Kernel| {
        let text = |target| {
            kernels.read_lowered(kernel, target, |unit| match language {
                Language::LlvmIr => Ok(unit.module.to_string()),
                Language::Assembly => unit.codegen.assembly(unit),
            })
        };
        let targets = build.targets.iter().filter(|_| wanted(&kernel.name));
        Ok(Listing {
            kernel: kernel.name.clone(),
            texts: targets.map(text).collect::<Result<_, _>>()?,
        })
    };
    (kernels.list.iter())
        .filter(|kernel| build.targets.iter().any(|target| kernel.suits(target)))
        .map(listing)
        .collect()
}

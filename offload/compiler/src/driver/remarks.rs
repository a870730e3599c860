//! Telling the user whether each kernel runs in vectors.

use crate::driver::kernels::{Kernels, Wanted};
use crate::driver::workers::{self, collect};
use crate::kernel::Kernel;
use crate::kernel::unit::Unit;
use crate::{Build, Diagnostic, Error};

/// Says how each kernel runs on the last of the build's targets that has vectors.
pub fn remarks(build: Build<'_>) -> Result<Vec<Diagnostic>, Error> {
    let Some(target) = build
        .targets
        .iter()
        .rfind(|target| target.info().vector_bits > 0)
    else {
        return Ok(Vec::new());
    };
    let remark = |kernel: &Kernel, unit: &Unit<'_>| {
        let parts = unit
            .remarks
            .iter()
            .zip(1..)
            .map(|(remark, number)| format!("part {number} {remark}"));
        let (label, mut notes) = match &unit.remarks[..] {
            [only] => (only.clone(), Vec::new()),
            all => (
                format!("has {} parts between barriers", all.len()),
                parts.collect(),
            ),
        };
        notes.extend_from_slice(&unit.notes);
        Ok(Diagnostic {
            message: format!(
                "on {}, the kernel `{}` {label}",
                target.variant(),
                kernel.name
            ),
            location: kernel.location.clone(),
            label: String::new(),
            notes,
            help: String::new(),
        })
    };
    let kernels = Kernels::of(build, Wanted::Launchable, true)?;
    let mut suited = Vec::from_iter(kernels.list.iter().filter(|kernel| kernel.suits(target)));
    suited.sort_by(|a, b| a.location.cmp(&b.location));
    collect(workers::map(&suited, |kernel| {
        kernels.read_lowered(kernel, target, |unit| remark(kernel, unit))
    }))
}

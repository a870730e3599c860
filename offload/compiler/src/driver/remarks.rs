//! Telling the user whether each kernel runs in vectors.

use crate::crash::guard;
use crate::driver::build::{collect, link, normalize_keeping};
use crate::driver::workers;
use crate::kernel::Kernel;
use crate::kernel::unit::Variant;
use crate::llvm::Context;
use crate::pipeline::lower::lowered;
use crate::{Build, Diagnostic, Error};

/// Says how each kernel runs on the last of the build's targets that has vectors.
pub fn remarks(build: Build<'_>) -> Result<Vec<Diagnostic>, Error> {
    let program = link(build)?;
    let Some(target) = build
        .targets
        .iter()
        .rfind(|target| target.info().vector_bits > 0)
    else {
        return Ok(Vec::new());
    };
    let remark = |kernel: &Kernel| {
        let context = Context::create();
        let unit = lowered(
            &context,
            kernel,
            target,
            &program.support,
            Variant::default(),
        )?;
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
    let mut kernels = normalize_keeping(build, &program, program.launchable, true)?;
    kernels.retain(|kernel| kernel.suits(target));
    kernels.sort_by(|a, b| a.location.cmp(&b.location));
    collect(workers::map(&kernels, |kernel| {
        guard(format_args!("`{}` for {target}", kernel.name), || {
            remark(kernel)
        })
    }))
}

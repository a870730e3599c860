//! From a normalised kernel to its images for one target.

use tercet_bundle::{Image, KernelInfo};
use tercet_triple::{Capabilities, Target};

use crate::analysis::requirements::{requirements, stack_bytes};
use crate::dump::dump;
use crate::llvm::Context;
use crate::normalize::Kernel;
use crate::unit::Unit;
use crate::{Diagnostic, Error, Toolchain, passes, targets};

/// What passes can do without, for the devices of a target that lack it. Each gets an image.
const DISPENSABLE: [Capabilities; 2] = [Capabilities::F32_EXACT_DIVIDE, Capabilities::GPU_GROUPS];

/// The kernel's image, and then slower ones if some devices cannot run the first.
pub(crate) fn lower(
    kernel: &Kernel,
    target: &Target,
    support: &[u8],
    toolchain: &Toolchain,
) -> Result<Vec<Image<'static>>, Error> {
    let image = |lacking| {
        let context = Context::create();
        emit(
            Unit::new(&context, kernel, target, support, lacking)?,
            toolchain,
        )
    };
    let mut images = vec![image(Capabilities::empty())?];
    let mut shortfalls = vec![Capabilities::empty()];
    for feature in DISPENSABLE
        .into_iter()
        .filter(|&it| images[0].kernel.requires.intersects(it))
    {
        shortfalls.extend(shortfalls.clone().into_iter().map(|it| it | feature));
    }
    for &lacking in &shortfalls[1..] {
        images.push(image(lacking)?);
    }
    Ok(images)
}

fn emit(mut unit: Unit<'_>, toolchain: &Toolchain) -> Result<Image<'static>, Error> {
    let kernel = unit.kernel;
    let label = format!("{}-{}", unit.entry, kernel.key);
    for (step, &pass) in unit.info.passes.iter().enumerate() {
        passes::run(pass, &mut unit).map_err(|error| error.during(format_args!("{pass:?}")))?;
        dump(
            &unit.module,
            &label,
            format_args!("{}-{step}-{pass:?}", unit.target.processor()),
        );
    }
    unit.module.verify()?;
    let requires = requirements(&unit.module, kernel.float_mode) | unit.requires;
    let stack_bytes = check_stack(&unit)?;
    let code = targets::lookup(&unit.info).emit(&unit, toolchain)?;
    Ok(Image {
        target: unit.target.clone(),
        kernel: KernelInfo {
            key: kernel.key,
            name: kernel.name.clone(),
            entry: unit.entry,
            args_size: kernel.args_size,
            args_align: kernel.args_align,
            params: unit.params.iter().map(|it| it.param).collect(),
            requires: requires & unit.available & unit.info.optional_capabilities,
            stack_bytes: stack_bytes as usize,
            group: unit.group,
            report_words: unit.report_words,
            sites: kernel.sites.clone(),
        },
        code: code.into(),
        statics: unit.statics.into(),
    })
}

/// The stack that an item needs, if the target has that much.
fn check_stack(unit: &Unit<'_>) -> Result<u64, Error> {
    let bytes = stack_bytes(&unit.module);
    let Some(limit) = unit.info.max_stack_bytes.filter(|&limit| bytes > limit) else {
        return Ok(bytes);
    };
    let (kernel, triple) = (&unit.kernel.name, unit.target.triple());
    Err(Error::Rejected(vec![Diagnostic {
        message: format!(
            "the kernel `{kernel}` needs {} KiB of stack for each work-item",
            bytes.div_ceil(1024)
        ),
        location: unit.kernel.location.clone(),
        label: format!("{triple} allows {} KiB", limit / 1024),
        notes: Vec::new(),
        help: "keep large arrays in a `Buffer`, or leave that target out with `--offload-targets`"
            .to_owned(),
    }]))
}

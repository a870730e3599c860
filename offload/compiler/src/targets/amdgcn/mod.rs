//! Code objects, from LLVM's AMDGPU back end and lld.

use super::{Approximation, Codegen, Grid, position_from, read_axis};
use crate::llvm::{Builder, Function, Module, Type, Value};
use crate::unit::Unit;
use crate::{Error, Toolchain};

const AMDGPU_KERNEL: u32 = 91;
/// Version 6, LLVM's default, needs ROCm 6.3.
const CODE_OBJECT_VERSION: u32 = 500;
/// Where the three 16-bit group sizes are among that version's hidden arguments.
const GROUP_SIZE_OFFSET: u64 = 12;

pub(super) struct Amdgcn;

impl Codegen for Amdgcn {
    fn grid(&self) -> Option<&dyn Grid> {
        Some(self)
    }

    fn approximation<'c>(
        &self,
        module: &Module<'c>,
        instruction: Approximation,
        float: Type<'c>,
    ) -> Result<Option<Function<'c>>, Error> {
        let name = match instruction {
            Approximation::Cos => "cos",
            Approximation::Exp2 => "exp2",
            Approximation::Log2 => "log2",
            Approximation::Sin => "sin",
        };
        module.intrinsic(name, &[float]).map(Some)
    }

    fn emit(&self, unit: &Unit<'_>, toolchain: &Toolchain) -> Result<Vec<u8>, Error> {
        let object = unit.machine.emit_object(&unit.module)?;
        toolchain.link(&["-shared", "--no-undefined"], &[&object])
    }
}

impl Grid for Amdgcn {
    fn mark_entry<'c>(&self, unit: &Unit<'c>, entry: Function<'c>) {
        unit.module
            .add_flag("amdhsa_code_object_version", CODE_OBJECT_VERSION);
        entry.set_calling_convention(AMDGPU_KERNEL);
        entry.set_option("amdgpu-flat-work-group-size", "1,256");
        entry.set_option("uniform-work-group-size", "true");
    }

    fn position<'c>(
        &self,
        module: &Module<'c>,
        builder: &Builder<'c>,
        axis: usize,
    ) -> Result<Value<'c>, Error> {
        let hidden = *builder.call(module.intrinsic("amdgcn.implicitarg.ptr", &[])?, &[]);
        let size = builder.load(
            module.int(16),
            builder.offset(hidden, GROUP_SIZE_OFFSET + 2 * axis as u64),
            2,
        );
        let group = read_axis(module, builder, "amdgcn.workgroup.id", axis)?;
        let local = read_axis(module, builder, "amdgcn.workitem.id", axis)?;
        Ok(position_from(
            builder,
            group,
            builder.resize(size, module.int(32)),
            local,
        ))
    }
}

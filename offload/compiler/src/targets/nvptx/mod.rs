//! PTX, from LLVM's NVPTX back end.

use super::{Approximation, Codegen, Grid, position_from, read_axis};
use crate::llvm::{Builder, Function, Module, Type, Value};
use crate::unit::Unit;
use crate::{Error, Toolchain};

const PTX_KERNEL: u32 = 71;

pub(super) struct Nvptx;

impl Codegen for Nvptx {
    fn grid(&self) -> Option<&dyn Grid> {
        Some(self)
    }

    fn approximation<'c>(
        &self,
        module: &Module<'c>,
        instruction: Approximation,
        float: Type<'c>,
    ) -> Result<Option<Function<'c>>, Error> {
        match instruction {
            Approximation::Cos => module.intrinsic("nvvm.cos.approx.f", &[]),
            // NVVM's own has another name from LLVM 22 on.
            Approximation::Exp2 => module.intrinsic("exp2", &[float]),
            Approximation::Log2 => module.intrinsic("nvvm.lg2.approx.f", &[]),
            Approximation::Sin => module.intrinsic("nvvm.sin.approx.f", &[]),
        }
        .map(Some)
    }

    fn emit(&self, unit: &Unit<'_>, _: &Toolchain) -> Result<Vec<u8>, Error> {
        let mut text = unit.machine.emit_assembly(&unit.module)?;
        text.push(0);
        Ok(text)
    }
}

impl Grid for Nvptx {
    fn mark_entry<'c>(&self, _: &Unit<'c>, entry: Function<'c>) {
        entry.set_calling_convention(PTX_KERNEL);
    }

    fn position<'c>(
        &self,
        module: &Module<'c>,
        builder: &Builder<'c>,
        axis: usize,
    ) -> Result<Value<'c>, Error> {
        let read = |register| {
            read_axis(
                module,
                builder,
                &format!("nvvm.read.ptx.sreg.{register}"),
                axis,
            )
        };
        Ok(position_from(
            builder,
            read("ctaid")?,
            read("ntid")?,
            read("tid")?,
        ))
    }
}

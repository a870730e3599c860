//! PTX, from LLVM's NVPTX back end.

use super::{Codegen, Grid, position_from, read_axis};
use crate::llvm::{Builder, Function, Module, Value};
use crate::unit::Unit;
use crate::{Error, Toolchain};

const PTX_KERNEL: u32 = 71;

pub(super) struct Nvptx;

impl Codegen for Nvptx {
    fn grid(&self) -> Option<&dyn Grid> {
        Some(self)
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

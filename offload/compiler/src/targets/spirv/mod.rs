//! SPIR-V 1.2 for OpenCL and Level Zero. The toolchain's LLVM has no such back end, so this folder
//! translates legalised IR itself, an instruction at a time.

mod arithmetic;
mod atomics;
mod calls;
mod control;
mod emitter;
mod memory;
mod statics;
mod writer;

use super::{Codegen, Grid};
use crate::llvm::{Builder, Function, Module, Value};
use crate::unit::Unit;
use crate::{Error, Toolchain};

pub(super) struct SpirV;

impl Codegen for SpirV {
    fn grid(&self) -> Option<&dyn Grid> {
        Some(self)
    }

    fn emit(&self, unit: &Unit<'_>, _: &Toolchain) -> Result<Vec<u8>, Error> {
        let entry = unit
            .module
            .function(&unit.entry)
            .ok_or_else(|| Error::internal("the entry point is gone"))?;
        emitter::emit(&unit.module, entry, unit.info.llvm_address_spaces)
    }
}

impl Grid for SpirV {
    /// The emitter finds the entry point by name, and the borrowed back end need not know of it.
    fn mark_entry<'c>(&self, _: &Unit<'c>, _: Function<'c>) {}

    fn position<'c>(
        &self,
        module: &Module<'c>,
        builder: &Builder<'c>,
        axis: usize,
    ) -> Result<Value<'c>, Error> {
        let (size, index) = (module.int(64), module.int(32));
        let global_id = module.declare(calls::GLOBAL_ID, size.function(&[index]));
        global_id.make_pure();
        Ok(*builder.call(global_id, &[index.const_int(axis as u64)]))
    }
}

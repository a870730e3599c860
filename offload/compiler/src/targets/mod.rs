//! What differs between targets and cannot be said as data in a `TargetInfo`: one folder for each.

mod amdgcn;
mod host;
mod nvptx;
mod spirv;

use tercet_triple::{ImageFormat, TargetInfo};

use crate::llvm::{Builder, Function, Module, Opcode, Type, Value};
use crate::unit::Unit;
use crate::{Error, Toolchain};

/// A function that a GPU approximates in one instruction.
#[derive(Clone, Copy)]
pub(crate) enum Approximation {
    Cos,
    Exp2,
    Log2,
    Sin,
}

/// A code generator.
pub(crate) trait Codegen {
    /// How items are launched, if as a hardware grid.
    fn grid(&self) -> Option<&dyn Grid>;

    /// The intrinsic for an instruction, if the target has that. `float` is the type `f32`.
    fn approximation<'c>(
        &self,
        _module: &Module<'c>,
        _instruction: Approximation,
        _float: Type<'c>,
    ) -> Result<Option<Function<'c>>, Error> {
        Ok(None)
    }

    /// Makes the image of a unit that has been through the target's passes.
    fn emit(&self, unit: &Unit<'_>, toolchain: &Toolchain) -> Result<Vec<u8>, Error>;
}

/// A device that runs an entry point once for each item of a grid.
pub(crate) trait Grid {
    /// Makes `entry` a function that the driver can launch.
    fn mark_entry<'c>(&self, unit: &Unit<'c>, entry: Function<'c>);

    /// The item's position in the grid along `axis`, as an `i64`.
    fn position<'c>(
        &self,
        module: &Module<'c>,
        builder: &Builder<'c>,
        axis: usize,
    ) -> Result<Value<'c>, Error>;
}

pub(crate) fn lookup(info: &TargetInfo) -> &'static dyn Codegen {
    match info.format {
        ImageFormat::SpirV => &spirv::SpirV,
        ImageFormat::Ptx => &nvptx::Nvptx,
        ImageFormat::CodeObject => &amdgcn::Amdgcn,
        ImageFormat::Native => &host::Host,
    }
}

/// Calls the intrinsic `STEM.x`, `STEM.y` or `STEM.z`.
fn read_axis<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    stem: &str,
    axis: usize,
) -> Result<Value<'c>, Error> {
    let name = format!("{stem}.{}", ["x", "y", "z"][axis]);
    Ok(*builder.call(module.intrinsic(&name, &[])?, &[]))
}

/// `group * size + local`, in 32 bits: the runtime splits a launch into grids of under 2^31 items.
fn position_from<'c>(
    builder: &Builder<'c>,
    group: Value<'c>,
    size: Value<'c>,
    local: Value<'c>,
) -> Value<'c> {
    let position = builder.add_no_wrap(builder.binary(Opcode::Mul, group, size), local);
    builder.resize(position, builder.int(64))
}

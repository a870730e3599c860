//! Making the copy of a function that is analysed and widened.

use super::elements::cluster_fields;
use super::interleave::expand_fills;
use super::tiling::tile_loops;
use crate::Error;
use crate::kernel::names;
use crate::kernel::unit::Unit;
use crate::llvm::{Builder, Function, Inst, Module, Opcode, Position, TypeKind};
use crate::transform::retype::result_fields;

/// The passes that simplify and scalarise a copy. Since buffers are known not to alias, LLVM hoists
/// an item's own loads and stores out of its loops.
const PREPARE: &str = "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(licm),loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,sroa,early-cse,\
    instcombine<no-verify-fixpoint>,simplifycfg,scalarizer<load-store>,instsimplify,adce";

/// Copies `item`, such that the paths to a panic never join the others.
pub(super) fn prepare_item<'c>(unit: &Unit<'c>, item: Function<'c>) -> Result<Function<'c>, Error> {
    let source = item.duplicate(&unit.module);
    for ret in returns(source).filter(|ret| !ret.operand(0).is_zero()) {
        end_panic_path(&unit.module, &Builder::before(ret));
        ret.erase();
    }
    simplify(unit, source)?;
    tile_loops(unit, source)?;
    if item.name() == names::BODY {
        cluster_fields(unit, source)?;
    }
    Ok(source)
}

/// Copies `callee` as [`prepare_item`] does an item. The copy passes its results, without any panic
/// flag, to [`names::RESULT`], and returns poison.
pub(super) fn prepare_callee<'c>(
    unit: &Unit<'c>,
    callee: Function<'c>,
) -> Result<Function<'c>, Error> {
    let (module, source) = (&unit.module, callee.duplicate(&unit.module));
    let ty = callee.return_type();
    let result = module.declare(names::RESULT, module.void().variadic_function(&[]));
    for ret in returns(source).filter(|_| ty != module.void()) {
        let (builder, returned) = (Builder::before(ret), ret.operand(0));
        let field = |index| match ty.kind() {
            TypeKind::Struct(_) => builder.extract_field(returned, index),
            _ => returned,
        };
        let mut fields = Vec::from_iter((0..result_fields(ty).len() as u32).map(field));
        if let Some(flag) = fields.pop_if(|_| callee.has_option(names::RETURNS_PANIC_FLAG)) {
            let [panicked, done] = [(); 2].map(|()| source.append_block());
            builder.branch(flag, panicked, done);
            builder.move_to_end(panicked);
            end_panic_path(module, &builder);
            builder.move_to_end(done);
        }
        builder.call(result, &fields);
        builder.ret(Some(ty.poison()));
        ret.erase();
    }
    simplify(unit, source)
}

fn returns(function: Function<'_>) -> impl Iterator<Item = Inst<'_>> {
    let instructions = function.instructions().into_iter();
    Vec::from_iter(instructions.filter(|inst| inst.opcode() == Opcode::Ret)).into_iter()
}

/// Ends a path on which the item has panicked.
pub(super) fn end_panic_path<'c>(module: &Module<'c>, builder: &Builder<'c>) {
    let leave = module.declare(names::LEAVE, module.void().function(&[]));
    for attribute in ["noreturn", "nounwind"] {
        leave.add_attribute(Position::Function, attribute);
    }
    builder.call(leave, &[]);
    builder.unreachable();
}

fn simplify<'c>(unit: &Unit<'c>, source: Function<'c>) -> Result<Function<'c>, Error> {
    source.set_option("no-builtins", "");
    unit.run_passes_on(source, PREPARE)?;
    expand_fills(&unit.module, source);
    // This is the form of loops that `Order` needs.
    unit.run_passes_on(source, "loop-simplify,lcssa")?;
    Ok(source)
}

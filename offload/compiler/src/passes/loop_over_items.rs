//! The entry point of a CPU, which runs items in loops.

use tercet_bundle::Param;

use super::counted_loop::Loop;
use crate::llvm::{Builder, Function, IntPredicate, Linkage, Opcode, Position, Value};
use crate::unit::{AXES, Unit};
use crate::{Error, names};

/// Adds a `tercet_bundle::NativeEntry` that runs the body for each item of a block, or for each group.
pub(super) fn loop_over_items(unit: &mut Unit<'_>) -> Result<(), Error> {
    // All kernels and SIMD levels share the program's symbol table.
    let level = unit
        .target
        .variant()
        .replace('+', "with_")
        .replace(['-', ':'], "_");
    unit.entry = format!("{}_{}_{level}", unit.entry, unit.kernel.key);

    let loops = add_loops(unit)?;
    let module = &unit.module;
    let entry = module.add_function(&unit.entry, module.void().function(&[module.pointer(); 4]));
    entry.hide();
    configure(unit, entry);
    let builder = Builder::at_end(entry.append_block());
    let [args, report, block, local] = entry.params()[..] else {
        return Err(Error::internal("the entry point has four parameters"));
    };
    let mut arguments = Vec::new();
    for parameter in &unit.params {
        let at = |offset: usize| builder.offset(args, offset as u64);
        arguments.push(match parameter.param {
            Param::Buffer(offset) => builder.load(module.pointer(), at(offset), 8),
            // A word may hold padding.
            Param::Word(offset) => builder.freeze(builder.load(module.int(64), at(offset), 8)),
            Param::Spilled(offset) => at(offset),
            Param::Report => report,
            Param::Local => local,
            other => {
                return Err(Error::internal(format!(
                    "native code cannot take `{other}`"
                )));
            }
        });
    }
    let bounds = (0..2 * AXES as u64).map(|word| builder.offset(block, 8 * word));
    arguments.extend(bounds.map(|pointer| builder.load(module.int(64), pointer, 8)));
    builder.call(loops, &arguments);
    builder.ret(None);
    Ok(())
}

/// A function of the body's parameters and a block's bounds. It is a function of its own so that
/// the parameters' aliasing attributes hold across all of the block's items.
fn add_loops<'c>(unit: &Unit<'c>) -> Result<Function<'c>, Error> {
    let (module, body) = (&unit.module, unit.body()?);
    let mut types: Vec<_> = unit
        .params
        .iter()
        .map(|it| it.ty(module, module.pointer()))
        .collect();
    types.extend([module.int(64); 2 * AXES]);
    let function = module.add_function(
        &format!("{}_items", unit.entry),
        module.void().function(&types),
    );
    for (index, parameter) in unit.params.iter().enumerate() {
        parameter.describe(function, index);
    }
    for inner in [body, function] {
        inner.set_linkage(Linkage::Internal);
        configure(unit, inner);
    }

    let [start, leave] = [(); 2].map(|()| function.append_block());
    let builder = Builder::at_end(start);
    let params = function.params();
    let (values, bounds) = params.split_at(unit.params.len());
    let axes = (1..unit.kernel.dimensions).rev();
    let nest: Vec<Loop<'_>> = axes
        .map(|axis| Loop::open(&builder, bounds[axis], bounds[AXES + axis]))
        .collect();

    let (mut first, end) = (bounds[0], bounds[AXES]);
    let mut arguments = vec![first];
    arguments.extend(nest.iter().rev().map(|it| it.id));
    arguments.resize(AXES, module.int(64).zero());
    arguments.extend(values);

    let [go_on, row_done] = [(); 2].map(|()| function.append_block());
    if let Some(wide) = module.function(names::WIDE_BODY) {
        configure(unit, wide);
        first = run_wide(&builder, wide, &arguments, end, unit.lanes());
        let rest = function.append_block();
        builder.branch(
            builder.compare(IntPredicate::EQ, first, end),
            row_done,
            rest,
        );
        builder.move_to_end(rest);
    }
    let row = Loop::open(&builder, first, end);
    arguments[0] = row.id;
    builder.branch(*builder.call(body, &arguments), leave, go_on);
    builder.move_to_end(go_on);
    row.close(&builder);
    builder.jump(row_done);
    builder.move_to_end(row_done);

    nest.iter().rev().for_each(|it| it.close(&builder));
    builder.jump(leave);
    builder.move_to_end(leave);
    builder.ret(None);
    Ok(function)
}

/// Calls `wide` from the id in `arguments` on, while it has a full set of items before `end` and
/// does not give up. Returns the first id that has not run.
fn run_wide<'c>(
    builder: &Builder<'c>,
    wide: Function<'c>,
    arguments: &[Value<'c>],
    end: Value<'c>,
    lanes: u32,
) -> Value<'c> {
    let before = builder.block();
    let [header, call, after] = [(); 3].map(|()| before.function().append_block());
    let lanes = end.ty().const_int(lanes.into());
    builder.jump(header);
    builder.move_to_end(header);
    let id = builder.phi(end.ty());
    id.add_incoming(arguments[0], before);
    let left = builder.binary(Opcode::Sub, end, *id);
    builder.branch(builder.compare(IntPredicate::UGE, left, lanes), call, after);

    builder.move_to_end(call);
    let arguments = [&[*id], &arguments[1..wide.params().len()]].concat();
    id.add_incoming(builder.add_no_wrap(*id, lanes), call);
    builder.branch(*builder.call(wide, &arguments), after, header);
    builder.move_to_end(after);
    *id
}

fn configure(unit: &Unit<'_>, function: Function<'_>) {
    function.add_attribute(Position::Function, "nounwind");
    function.set_option("probe-stack", "inline-asm");
    for key in ["prefer-vector-width", "min-legal-vector-width"] {
        function.set_option(key, &unit.info.vector_bits.to_string());
    }
}

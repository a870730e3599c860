//! The entry point of a CPU, which runs items in loops.

use tercet_bundle::Param;

use super::stream_outputs::mark_outputs;
use crate::Error;
use crate::analysis::call_graph::reachable;
use crate::kernel::unit::{AXES, Unit};
use crate::llvm::{Builder, Function, Linkage};
use crate::transform::counted_loop::Loop;
use crate::transform::row::{call_row, configure};

/// Adds a `tercet_bundle::NativeEntry` that runs the body for each item of a block, or for each group.
pub(crate) fn loop_over_items(unit: &mut Unit<'_>) -> Result<(), Error> {
    // All kernels and SIMD levels share the program's symbol table. An image's other functions have the
    // entry point's symbol, a dot and a name of their own.
    let level = unit
        .target
        .variant()
        .replace('+', "with_")
        .replace(['-', ':'], "_");
    unit.entry = format!("{}_{}_{level}", unit.entry, unit.kernel.key);

    for callee in reachable(unit.body()?).into_iter().skip(1) {
        let old = callee.name();
        callee.set_name(&format!("{}.{old}", unit.entry));
        // A kernel with groups has rows already, which know their functions by symbol.
        let symbols = unit
            .rows
            .iter_mut()
            .flat_map(|row| [&mut row.symbol, &mut row.item]);
        symbols
            .filter(|symbol| **symbol == old)
            .for_each(|symbol| *symbol = callee.name());
    }

    let loops = add_loops(unit)?;
    let module = &unit.module;
    let types = [&[module.pointer(); 4][..], &[module.int(64); 2]].concat();
    let entry = module.add_function(&unit.entry, module.void().function(&types));
    entry.hide();
    configure(unit, entry);
    let builder = Builder::at_end(entry.append_block());
    let [args, report, block, local, cache_bytes, _form] = entry.params()[..] else {
        return Err(Error::internal("the entry point has six parameters"));
    };
    let mut arguments = Vec::new();
    for parameter in &unit.params {
        let argument_at = |offset: usize| builder.offset(args, offset as u64);
        arguments.push(match parameter.param {
            Param::Buffer(offset) => builder.load(module.pointer(), argument_at(offset), 8),
            // A word may hold padding.
            Param::Word(offset) => {
                builder.freeze(builder.load(module.int(64), argument_at(offset), 8))
            }
            Param::Spilled(offset) => argument_at(offset),
            Param::Report => report,
            Param::Local => local,
            other => {
                return Err(Error::internal(format!(
                    "native code cannot take `{other}`"
                )));
            }
        });
    }
    mark_outputs(unit, &builder, (loops, &arguments), [args, cache_bytes]);
    let bounds = (0..2 * AXES as u64).map(|word| builder.offset(block, 8 * word));
    arguments.extend(bounds.map(|pointer| builder.load(module.int(64), pointer, 8)));
    builder.call(loops, &arguments);
    builder.ret(None);
    Ok(())
}

/// Adds the function that loops over a block, which takes the body's parameters and the block's
/// bounds. It is separate so that the parameters' aliasing attributes hold across all of the
/// block's items.
fn add_loops<'c>(unit: &mut Unit<'c>) -> Result<Function<'c>, Error> {
    let (module, body) = (&unit.module, unit.body()?);
    let mut types: Vec<_> = unit
        .params
        .iter()
        .map(|parameter| parameter.ty(module, module.pointer()))
        .collect();
    types.extend([module.int(64); 2 * AXES]);
    let function = module.add_function(
        &format!("{}.items", unit.entry),
        module.void().function(&types),
    );
    for (index, parameter) in unit.params.iter().enumerate() {
        parameter.describe(function, index);
        parameter.describe(body, AXES + index);
    }
    for inner in reachable(body).into_iter().chain([function]) {
        inner.set_linkage(Linkage::Internal);
        configure(unit, inner);
    }

    if super::walk_chunks::walk_chunks(unit, function)? {
        return Ok(function);
    }
    let module = &unit.module;
    let [start, exit] = [(); 2].map(|()| function.append_block());
    let builder = Builder::at_end(start);
    let params = function.params();
    let (values, bounds) = params.split_at(unit.params.len());
    let axes = (1..unit.kernel.dimensions).rev();
    let nest: Vec<Loop<'_>> = axes
        .map(|axis| Loop::open(&builder, bounds[axis], bounds[AXES + axis]))
        .collect();

    let mut rest = Vec::from_iter(nest.iter().rev().map(|outer| outer.id));
    rest.resize(AXES - 1, module.int(64).zero());
    rest.extend(values);
    let (row, panicked) = call_row(module, &builder, body, [bounds[0], bounds[AXES]], &rest);
    let next = function.append_block();
    builder.branch(panicked, exit, next);
    builder.move_to_end(next);

    nest.iter().rev().for_each(|outer| outer.close(&builder));
    builder.jump(exit);
    builder.move_to_end(exit);
    builder.ret(None);
    if unit.group.is_none() {
        unit.rows.push(row);
    }
    Ok(function)
}

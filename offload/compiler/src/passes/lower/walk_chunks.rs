//! The loops of a CPU's kernel with reductions, which the kernel's own code supplies.
//!
//! Such a body has two roles, which [`Marker::IsItem`] tells apart. One walks a block of chunks, and asks
//! for rows of items to be run. The other runs one item, and keeps its accumulators for the walk.

use std::collections::HashMap;

use crate::Error;
use crate::analysis::call_graph::callees;
use crate::kernel::markers::Marker;
use crate::kernel::names;
use crate::kernel::row::Row;
use crate::kernel::unit::{AXES, Unit, make_inline};
use crate::llvm::{Block, Builder, Function, Inst, Opcode, Position, Value};
use crate::transform::retype::declare_retyped;
use crate::transform::row::call_row;

const SCRATCH_ALIGN: u32 = 64;
/// The most instructions in an item that is left to LLVM's loop vectoriser.
const MAX_SHORT_INSTRUCTIONS: usize = 100;
/// Removes the other role from an item. `simplifycfg` would merge the returns after a panic with the others.
const SIMPLIFY: &str = "sccp,sroa,instcombine<no-verify-fixpoint>,adce";

/// Makes `walker`, which takes the body's parameters and a block's bounds, walk that block. The body then
/// runs one item, and also takes the scratch memory and the distance from its id to its slot.
///
/// Returns `false`, and leaves both alone, unless the kernel runs chunks.
pub(super) fn walk_chunks<'c>(unit: &mut Unit<'c>, walker: Function<'c>) -> Result<bool, Error> {
    if Marker::RunRow.calls(&unit.module).is_empty() {
        return Ok(false);
    }
    let body = unit.body()?;
    let (item, runs_in_turn) = choose_item(unit, body)?;
    let row = build_walker(unit, walker, body, item, runs_in_turn)?;
    body.erase();
    item.set_name(names::BODY);
    match runs_in_turn {
        true => (unit.remarks).push(
            "is short and has no branch, and so is left to LLVM's loop vectoriser".to_owned(),
        ),
        false => unit.rows.push(Row {
            item: item.name(),
            ..row
        }),
    }
    Ok(true)
}

/// Builds the function of one item, and returns it with the answer to [`Marker::RunsInTurn`].
///
/// Items that run in turn can keep a running total of integers, which LLVM's loop vectoriser turns into
/// vector accumulators. That beats widening only for code which it is sure to vectorise.
fn choose_item<'c>(unit: &Unit<'c>, body: Function<'c>) -> Result<(Function<'c>, bool), Error> {
    let is_asked = !Marker::RunsInTurn.calls(&unit.module).is_empty();
    if is_asked && unit.info.widens != Some(true) {
        let item = build_item(unit, body, true)?;
        unit.run_passes_on(item, "simplifycfg")?;
        let is_short = item.instructions().len() <= MAX_SHORT_INSTRUCTIONS;
        if is_short && item.blocks().len() == 1 && callees(item).is_empty() {
            return Ok((item, true));
        }
        item.erase();
    }
    Ok((build_item(unit, body, false)?, false))
}

fn build_item<'c>(
    unit: &Unit<'c>,
    body: Function<'c>,
    runs_in_turn: bool,
) -> Result<Function<'c>, Error> {
    let (module, own) = (&unit.module, body.params().len());
    let types = body.params().into_iter().map(Value::ty);
    let types = Vec::from_iter(types.chain([module.pointer(), module.int(64)]));
    let item = declare_retyped(module, body, body.return_type(), &types);
    make_inline(item);
    (0..own).for_each(|at| item.copy_attributes(Position::Param(at), body, Position::Param(at)));
    item.add_attribute(Position::Param(own), "noalias");
    let params = item.params();
    let values = HashMap::from_iter(body.params().into_iter().zip(params.clone()));
    item.copy_blocks(&body.blocks(), values);
    answer(item, |marker, call| match marker {
        Marker::IsItem => Some(call.ty().const_int(1)),
        Marker::RunsInTurn => Some(call.ty().const_int(runs_in_turn.into())),
        Marker::ChunkScratch => Some(params[own]),
        Marker::TileSlot => {
            Some(Builder::before(call).binary(Opcode::Add, params[0], params[own + 1]))
        }
        _ => None,
    });
    unit.run_passes_on(item, SIMPLIFY)?;
    Ok(item)
}

/// Copies the body's other role into `walker`. Returns the row that it calls.
fn build_walker<'c>(
    unit: &Unit<'c>,
    walker: Function<'c>,
    body: Function<'c>,
    item: Function<'c>,
    runs_in_turn: bool,
) -> Result<Row, Error> {
    let (module, params) = (&unit.module, walker.params());
    let (values, bounds) = params.split_at(unit.params.len());
    // A panic of the reduction's operation names the range's first item.
    let arguments = [&[module.int(64).zero(); AXES], values].concat();
    let copied = HashMap::from_iter(body.params().into_iter().zip(arguments));
    walker.copy_blocks(&body.blocks(), copied);
    for ret in walker.instructions() {
        if ret.opcode() == Opcode::Ret {
            Builder::before(ret).ret(None);
            ret.erase();
        }
    }
    let sizes = Marker::ChunkScratch.calls(module);
    let bytes = sizes
        .first()
        .map_or(Some(0), |call| call.operand(0).as_u64());
    let bytes = bytes.ok_or_else(|| Error::internal("a reduction's memory has no size"))?;
    let scratch = Builder::at_entry(walker).alloca(module.int(8).array(bytes), SCRATCH_ALIGN);
    answer(walker, |marker, call| match marker {
        Marker::IsItem => Some(call.ty().zero()),
        Marker::RunsInTurn => Some(call.ty().const_int(runs_in_turn.into())),
        Marker::ChunkScratch => Some(scratch),
        Marker::FirstChunk => Some(bounds[0]),
        Marker::EndChunk => Some(bounds[AXES]),
        _ => None,
    });
    unit.run_passes_on(walker, "sccp,simplifycfg,adce")?;

    let (mut row, exit) = (None::<Row>, walker.append_block());
    Builder::at_end(exit).ret(None);
    let mut calls = walker.instructions();
    calls.retain(|&call| Marker::RunRow.is(*call));
    for call in calls {
        let [x, y, z, slot, len] = call.arguments()[..] else {
            return Err(Error::internal("a row has five operands"));
        };
        let builder = Builder::at_end(Block::split_before(call));
        let ids = [x, builder.add_no_wrap(x, len)];
        let rest = [
            &[y, z],
            values,
            &[scratch, builder.binary(Opcode::Sub, slot, x)],
        ]
        .concat();
        // LLVM may have copied the call.
        let panicked = match row.as_ref().and_then(|row| module.function(&row.symbol)) {
            Some(function) => *builder.call(function, &[&ids, &rest[..]].concat()),
            None => {
                let (first, panicked) = call_row(module, &builder, item, ids, &rest);
                row = Some(Row {
                    zeros: 0,
                    most: None,
                    ..first
                });
                panicked
            }
        };
        builder.branch(panicked, exit, call.block());
        call.erase();
    }
    row.ok_or_else(|| Error::internal("a reduction runs no item"))
}

/// Replaces each marker in `function` for which `value` gives one.
fn answer<'c>(function: Function<'c>, value: impl Fn(Marker, Inst<'c>) -> Option<Value<'c>>) {
    for call in function.instructions() {
        if let Some(value) = Marker::of(call).and_then(|marker| value(marker, call)) {
            call.replace_with(value);
        }
    }
}

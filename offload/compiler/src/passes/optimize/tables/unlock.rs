//! Gives an entry point a version for private tables.

use std::collections::HashMap;

use tercet_bundle::Updates;

use super::promote::{is_unread, promote_updates};
use crate::Error;
use crate::analysis::call_graph::{reachable, with_callers};
use crate::analysis::frequency::frequencies;
use crate::kernel::names;
use crate::kernel::unit::Unit;
use crate::llvm::{Builder, Function, Inst, IntPredicate, Opcode, Position};
use crate::transform::updates::unlock;

/// The offset of `is_private` in `tercet_devicelibs::AtomicSlice`.
const IS_PRIVATE: usize = 20;
/// Hoists the addresses that all items share out of the loops over items.
const HOIST: &str = "always-inline,function(sroa,early-cse,loop-mssa(licm),instsimplify)";

/// Promotes the updates of fixed elements. If other updates are left, it makes the entry point run a
/// version without their locks when the unit's tables are marked private.
pub(crate) fn unlock_tables(unit: &mut Unit<'_>) -> Result<(), Error> {
    let entry = unit.entry_point()?;
    let instructions = || {
        reachable(entry)
            .into_iter()
            .flat_map(Function::instructions)
    };
    if instructions().any(is_unread) {
        unit.run_passes(HOIST)?;
        if !unit.may_spin {
            reachable(entry).into_iter().for_each(promote_updates);
        }
    }
    for function in unit.module.definitions() {
        if function.has_option(names::FOLDS_LANES) {
            function.add_attribute(Position::Function, "alwaysinline");
        }
    }
    let Some(&table) = unit.tables.first() else {
        return Ok(());
    };
    let is_serial = table.updates.is_none();
    let is_unlocked = |inst: &Inst<'_>| match is_serial {
        true => matches!(inst.opcode(), Opcode::AtomicRmw | Opcode::CmpXchg),
        false => inst.has_scope(names::COPIED_SCOPE),
    };
    let (updates, counts) = (
        Vec::from_iter(instructions().filter(is_unlocked)),
        frequencies(entry),
    );
    // A few locked updates for each block cost less than a copy does.
    if updates
        .iter()
        .all(|update| counts[&update.block()] < Updates::TRIP_COUNT)
    {
        unit.tables.clear();
        return Ok(());
    }

    let (module, mut copies) = (&unit.module, HashMap::new());
    let callers = with_callers(updates.into_iter().map(Inst::function));
    for function in reachable(entry)
        .into_iter()
        .rev()
        .filter(|function| callers.contains(function))
    {
        let copy = function.duplicate_calling(module, &copies);
        copy.instructions()
            .into_iter()
            .filter(is_unlocked)
            .for_each(unlock);
        if is_serial {
            unit.run_passes_on(copy, "lower-atomic")?;
        }
        copies.insert(function, copy);
    }
    let private = copies[&entry];
    let shared = entry.duplicate_calling(module, &HashMap::new());

    entry.delete_body();
    let (builder, params) = (Builder::at_end(entry.append_block()), entry.params());
    let [if_private, if_shared] =
        [(private, "private"), (shared, "shared")].map(|(version, name)| {
            version.set_name(&format!("{}.{name}", unit.entry));
            version.add_attribute(Position::Function, "noinline");
            let builder = Builder::at_end(entry.append_block());
            builder.call(version, &params);
            builder.ret(None);
            builder.block()
        });
    let address = builder.offset(params[0], (table.offset + IS_PRIVATE) as u64);
    let mark = builder.load(module.int(8), address, 1);
    builder.branch(
        builder.compare(IntPredicate::NE, mark, mark.ty().zero()),
        if_private,
        if_shared,
    );
    Ok(())
}

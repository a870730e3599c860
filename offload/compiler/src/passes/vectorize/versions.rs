//! Gives an entry point a version of its loops for each form.

use std::collections::HashMap;

use crate::Error;
use crate::analysis::call_graph::{defined_callee, reachable};
use crate::kernel::unit::Unit;
use crate::llvm::{Builder, Function, Position};

/// A row, and the function that takes its place in each form.
pub(super) type Replacements<'c> = (Function<'c>, Vec<Function<'c>>);

/// Replaces the rows. If one has several forms, the entry point's last parameter chooses among
/// copies of all that calls a row, so that no form's loop invariants take another's registers. A
/// row with fewer forms repeats its first.
///
/// Returns the number of forms.
pub(super) fn add_versions<'c>(unit: &Unit<'c>, rows: &[Replacements<'c>]) -> Result<usize, Error> {
    let count = rows.iter().map(|(_, forms)| forms.len()).max().unwrap_or(1);
    if count == 1 {
        for &(row, ref forms) in rows {
            row.replace_uses(forms[0].address());
            row.erase();
        }
        return Ok(1);
    }
    let (module, entry) = (&unit.module, unit.entry_point()?);
    let versions = Vec::from_iter((0..count).map(|form| {
        let chosen =
            |(row, forms): &Replacements<'c>| (*row, *forms.get(form).unwrap_or(&forms[0]));
        let mut replaced = HashMap::from_iter(rows.iter().map(chosen));
        for caller in reachable(entry).into_iter().rev() {
            let calls_row =
                |inst| defined_callee(inst).is_some_and(|to| replaced.contains_key(&to));
            if caller.instructions().into_iter().any(calls_row) {
                let copy = caller.duplicate_calling(module, &replaced);
                replaced.insert(caller, copy);
            }
        }
        let version = replaced[&entry];
        version.set_name(&format!("{}.form{form}", unit.entry));
        version.add_attribute(Position::Function, "noinline");
        version
    }));

    entry.delete_body();
    let (builder, params) = (Builder::at_end(entry.append_block()), entry.params());
    let selector = params[params.len() - 1];
    let cases = Vec::from_iter(versions.into_iter().zip(0..).map(|(version, form)| {
        let case = Builder::at_end(entry.append_block());
        case.call(version, &params);
        case.ret(None);
        (selector.ty().const_int(form), case.block())
    }));
    builder.switch(selector, cases[0].1, &cases[1..]);
    Ok(count)
}

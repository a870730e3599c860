//! Tells the user how a row runs.

use std::collections::BTreeSet;

use super::choice::RowForm;
use super::plan::{Form, Plan};
use crate::analysis::sources::{is_launcher, is_standard};
use crate::kernel::names;
use crate::llvm::{Inst, Opcode};

/// Completes a sentence about a row that has these forms.
pub(super) fn describe(forms: &[RowForm<'_, '_>]) -> String {
    let each = Vec::from_iter(forms.iter().map(RowForm::to_string));
    match &each[..] {
        [only] => format!("runs {only}"),
        all => format!("runs {}, whichever it finds fastest", all.join(" or ")),
    }
}

/// A note for each source line of the plan and its callees that has a gather or a scatter.
pub(super) fn scattered_accesses(plan: &Plan<'_, '_>, notes: &mut BTreeSet<String>) {
    let scattered = (plan.forms.iter())
        .filter(|&(&inst, &form)| form == Form::Scattered && !plan.is_in_remainder(inst));
    for (&inst, _) in scattered {
        let (access, kind) = match inst.opcode() {
            Opcode::Load => ("load", "gather"),
            _ => ("store", "scatter"),
        };
        let place = authors_line(plan, inst).map_or(String::new(), |place| format!(" at {place}"));
        notes.insert(format!(
            "in vectors, a {access}{place} is a {kind}: neighbouring items' addresses are not side by side"
        ));
    }
    (plan.calls.values()).for_each(|callee| scattered_accesses(callee, notes));
}

/// The innermost line of the kernel's author that `inst` comes from.
fn authors_line(plan: &Plan<'_, '_>, inst: Inst<'_>) -> Option<String> {
    inst.debug_location()?.chain().find_map(|place| {
        let (function, line) = (
            place.subprogram()?,
            plan.unit.kernel.lines.real(place.line()),
        );
        let is_authors =
            !is_standard(&function.file()) && !is_launcher(&names::readable(&function.symbol()));
        (is_authors && line > 0).then(|| format!("{}:{line}", function.file().display()))
    })
}

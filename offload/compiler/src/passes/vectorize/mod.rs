//! The work-item vectoriser: runs neighbouring items as the lanes of vectors.
//!
//! Uniform values and branches stay scalar. At a divergent branch, both sides run under masks until
//! the lanes reconverge. Each lane does exactly what its item would, so results keep their bits,
//! and a lane that is masked off touches no memory and cannot panic.
//!
//! A *row* is the innermost loop over items. To *widen* a function is to build its *wide form*,
//! which runs one item in each lane.
//!
//! | file | job |
//! |---|---|
//! | `prepare` | the copy of a function that is widened |
//! | `choice` | the forms in which a row is compiled |
//! | `plan`, `form`, `cost` | whether a function can be widened, how, and whether that is profitable |
//! | `control`, `checks` | masks, branches, and the paths to a panic |
//! | `values`, `arithmetic`, `casts`, `memory`, `updates` | the instructions |
//! | `elements`, `tiling`, `induction` | bringing an item's accesses to neighbouring bytes into one block |
//! | `address`, `access_groups`, `layout` | which of those are done together, and how |
//! | `words`, `transpose` | their wide accesses and shuffles |
//! | `callees`, `calls` | the wide forms of the functions that an item calls |
//! | `sub_groups`, `full_iterations` | the rows that have shuffles and ballots |
//! | `interleave` | the layout of arrays on the stack |
//! | `loops` | the loops that call the wide function |
//! | `speculate`, `spans` | the copy in which piecewise-linear indices are linear, and the loops that call it |
//! | `sparse` | the form that only tests items in vectors, and runs the few that stay as scalars |
//! | `versions` | the entry point's choice among the forms |
//! | `remarks` | what the user is told |

mod access_groups;
mod address;
mod arithmetic;
mod callees;
mod calls;
mod casts;
mod checks;
mod choice;
mod control;
mod cost;
mod elements;
mod form;
mod full_iterations;
mod induction;
mod interleave;
mod layout;
mod loops;
mod memory;
mod plan;
mod prepare;
mod remarks;
mod spans;
mod sparse;
mod speculate;
mod sub_groups;
mod tiling;
mod transpose;
mod updates;
mod values;
mod versions;
mod words;

use std::collections::BTreeSet;

use tercet_bundle::SiteKind;

use self::callees::Callees;
use self::choice::{RowForm, choose_forms};
use self::plan::Declined;
use self::prepare::prepare_item;
use self::spans::Spans;
use self::sparse::Sparse;
use self::speculate::{Speculation, speculate};
pub(crate) use self::sub_groups::widen_sub_groups;
use self::versions::{Replacements, add_versions};
use crate::Error;
use crate::kernel::row::Row;
use crate::kernel::unit::Unit;
use crate::transform::unlock_atomics::unlock_atomics;

/// Makes each of the unit's rows run vectors of items, where that is possible and may be profitable.
pub(crate) fn widen_items(unit: &mut Unit<'_>) -> Result<(), Error> {
    let rows = std::mem::take(&mut unit.rows);
    let (mut callees, mut widened) = (Callees::new(unit), Vec::new());
    let (mut remarks, mut notes) = (Vec::new(), BTreeSet::new());
    for row in rows {
        remarks.push(match widen_row(unit, &mut callees, &row, &mut notes)? {
            Ok((replacements, remark)) => {
                widened.push(replacements);
                remark
            }
            Err(declined) => declined.to_string(),
        });
    }
    callees.erase();
    unit.forms = add_versions(unit, &widened)?;
    unit.remarks.extend(remarks);
    unit.notes.extend(notes);
    unlock_atomics(&unit.module);
    Ok(())
}

/// Builds the forms of one row, and says how it runs. Returns why if it stays scalar.
fn widen_row<'m, 'c>(
    unit: &'m Unit<'c>,
    callees: &mut Callees<'m, 'c>,
    row: &Row,
    notes: &mut BTreeSet<String>,
) -> Result<Result<(Replacements<'c>, String), Declined>, Error> {
    let function = |name| {
        unit.module
            .function(name)
            .ok_or_else(|| Error::internal("a row is gone"))
    };
    let (scalar, item) = (function(&row.symbol)?, function(&row.item)?);
    if unit.info.widens == Some(false) {
        return Ok(Err(Declined::Off));
    }
    if (unit.kernel.sites.iter()).any(|site| site.kind == SiteKind::Print) {
        return Ok(Err(Declined::Prints));
    }
    let source = prepare_item(unit, item)?;
    callees.prepare_all(source)?;
    let speculation = speculate(unit, &|inst| callees.writes(inst), source)?;
    let mut spans =
        speculation.and_then(|copy| Spans::choose(unit, callees, row, source, copy, notes));
    let forms = match &mut spans {
        Some(spans) => Ok(std::mem::take(&mut spans.forms)),
        None => choose_forms(unit, callees, row, source, notes),
    };
    let sparse = Sparse::new(unit, callees, row, source)?;
    let forms = match forms {
        Err(Declined::Slow(_)) if sparse.is_some() => Ok(vec![RowForm::default()]),
        forms => forms,
    };
    let result = match forms {
        Ok(mut forms) => {
            let remainder = loops::add_remainder(unit, scalar);
            let rows = forms.iter().map(|form| match (&form.0[..], &spans) {
                ([], _) => Ok(scalar),
                (plans, Some(spans)) => spans.add_row(unit, [remainder, item], plans),
                (plans, None) => loops::add_loops(unit, remainder, plans, row.zeros),
            });
            let mut rows = rows.collect::<Result<Vec<_>, _>>()?;
            if let Some((_, form)) = &sparse {
                rows.push(loops::add_loops(unit, remainder, &form.0, row.zeros)?);
                forms.push(RowForm(form.0.clone()));
            }
            Ok(((scalar, rows), remarks::describe(&forms)))
        }
        Err(declined) => Err(declined),
    };
    speculation.into_iter().for_each(Speculation::erase_unused);
    sparse
        .into_iter()
        .for_each(|(sparse, _)| sparse.finish(item));
    source.erase();
    Ok(result)
}

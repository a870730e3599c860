//! Making a check once for the whole range, and not for each item.
//!
//! Most checks compare a sum of ids with a length. If that holds at the range's corners and nothing wraps
//! between them, it holds for every item. The test is the same for all items, so a driver that makes
//! vectors of them needs no masks for a copy that runs when it passes.

mod demands;
mod ranges;

use std::collections::HashMap;

use demands::demands;
use ranges::Ranges;
use tercet_bundle::Param;

use crate::Error;
use crate::analysis::graph::Search;
use crate::llvm::{Block, Builder};
use crate::unit::{AXES, Access, Parameter, Unit};

/// With more instructions, the copy would cost more time to compile than it is worth.
const MOST_COPIED: usize = 600;

/// Does so in the image for small launches. A kernel with groups is left alone, since some drivers
/// cannot have barriers under a condition.
pub(super) fn check_whole_range(unit: &mut Unit<'_>) -> Result<(), Error> {
    let is_small = unit.body()?.instructions().len() <= MOST_COPIED;
    if unit.has_offset || unit.group.is_some() || !is_small || demands(unit.body()?).is_empty() {
        return Ok(());
    }
    let extent = (0..unit.kernel.dimensions).map(|axis| add_extent(unit, axis));
    let extent = extent.collect::<Result<Vec<_>, _>>()?;
    unit.checks_whole_range = true;
    let body = unit.body()?;
    let (demands, params, start) = (demands(body), body.params(), body.entry_block());
    let builder = Builder::in_new_entry(body);

    let axes = params.iter().zip(extent).map(|(&id, at)| (id, params[at]));
    let all_pass = Ranges::new(&builder, axes).meet(&demands);
    let blocks = Search::new([start], Block::successors).reverse_post_order();
    let copies = body.copy_blocks(&blocks, HashMap::new());
    builder.branch(all_pass, copies[&start], start);
    let copy_of = HashMap::<_, _>::from_iter(
        blocks
            .iter()
            .flat_map(|it| it.instructions().into_iter().zip(copies[it].instructions())),
    );
    for demand in demands {
        copy_of[&demand.compare].replace_uses(builder.int(1).const_int(demand.result.into()));
    }
    unit.run_passes("function(instsimplify,simplifycfg,adce)")
}

/// The place among the body's parameters of the range's extent along `axis`.
fn add_extent(unit: &mut Unit<'_>, axis: usize) -> Result<usize, Error> {
    // The argument block starts with the extent.
    let extent = Parameter {
        param: Param::Word(8 * axis),
        access: Access::Value,
    };
    if let Some(at) = unit.params.iter().position(|&it| it == extent) {
        return Ok(AXES + at);
    }
    unit.add_param(extent)?;
    Ok(AXES + unit.params.len() - 1)
}

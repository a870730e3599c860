//! Running neighbouring items in lockstep, as the lanes of vectors.
//!
//! LLVM vectorises the loop over items only if the body has no loop of its own and few checks. This
//! covers bodies that have either, if all items take one path through them unless they panic. Each
//! lane then does just what its item would, so results keep their bits. Where an item would panic,
//! nothing has been stored yet, and the scalar body takes over.

mod plan;
mod widener;

use plan::Plan;
use widener::Widener;

use crate::llvm::Linkage;
use crate::unit::{AXES, Unit, make_inline};
use crate::{Error, names};

/// Adds [`names::WIDE_BODY`], if that is possible and likely to pay.
pub(super) fn widen_items(unit: &Unit<'_>) -> Result<(), Error> {
    if unit.group.is_some() {
        return Ok(());
    }
    let (module, body) = (&unit.module, unit.body()?);
    // Knowing that buffers are apart, LLVM moves an item's own loads and stores out of its loops.
    for (index, param) in unit.params.iter().enumerate() {
        param.describe(body, AXES + index);
    }
    unit.run_passes("function(loop-mssa(licm),simplifycfg)")?;
    let Some(plan) = Plan::new(module, body, unit.lanes()) else {
        return Ok(());
    };
    let wide = module.add_function(names::WIDE_BODY, body.value_type());
    wide.set_linkage(Linkage::Internal);
    make_inline(wide);
    Widener::new(module, &plan, body, wide).run()
}

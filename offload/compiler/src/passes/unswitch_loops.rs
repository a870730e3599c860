//! Taking the conditions that a loop does not change out of it.
//!
//! For a GPU, LLVM does so only where that copies no code. But one such condition that differs between
//! items, even on the way to a panic, keeps Intel's CPU runtime from vectorising the whole kernel.

use crate::Error;
use crate::unit::Unit;

/// Gives a small loop a copy for each side of such a condition. A kernel with groups is left alone.
pub(super) fn unswitch_loops(unit: &Unit<'_>) -> Result<(), Error> {
    if unit.group.is_some() {
        return Ok(());
    }
    // With no machine, LLVM does not know that items run in lockstep.
    let unswitch = "function(loop-mssa(loop-instsimplify,loop-simplifycfg,simple-loop-unswitch<nontrivial;trivial>))";
    unit.module.run_passes(unswitch, None)?;
    unit.run_passes("function(instsimplify,simplifycfg,adce)")
}

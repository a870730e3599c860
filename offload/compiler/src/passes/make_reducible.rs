//! Giving each loop one way in, before LLVM's AMDGPU back end does it wrongly.

use crate::Error;
use crate::analysis::cfg::loops;
use crate::llvm::Function;
use crate::unit::Unit;

/// Lowered recursion has loops with several entries, and the back end runs `fix-irreducible` on
/// them. In LLVM 22 that loses a phi's value where one branch chooses between two entries of a loop,
/// so it is run here first, while there are no phis. Other kernels are left alone.
pub(super) fn make_reducible(unit: &Unit<'_>) -> Result<(), Error> {
    if unit.module.definitions().into_iter().any(is_irreducible) {
        unit.run_passes("function(lower-switch,reg2mem,fix-irreducible,mem2reg)")?;
    }
    Ok(())
}

/// A loop with a second way in has the blocks that lead there, back to the function's first.
fn is_irreducible(function: Function<'_>) -> bool {
    let entry = function.entry_block();
    loops(function).values().any(|it| it.contains(&entry))
}

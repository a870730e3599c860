//! LLVM's optimiser for a kernel with groups, which normalisation only simplifies.

use crate::Error;
use crate::kernel::unit::Unit;

/// Runs on a kernel with groups the pipeline that normalisation ran on any other. Votes must be in place.
pub(crate) fn optimize_groups(unit: &Unit<'_>) -> Result<(), Error> {
    match unit.kernel.grouping {
        Some(_) => unit.run_passes("thinlto-pre-link<O2>"),
        None => Ok(()),
    }
}

//! Chooses how a target runs a kernel that has groups only for a reduction.

use crate::Error;
use crate::kernel::markers::Marker;
use crate::kernel::unit::Unit;

/// Keeps the code that walks chunks on a CPU, and the code for groups on a target with a grid. Returns
/// whether the kernel runs chunks, and so has no groups.
pub(super) fn choose_chunks(unit: &Unit<'_>) -> Result<bool, Error> {
    let runs_chunks = unit.codegen.grid().is_none();
    for call in Marker::RunsChunks.calls(&unit.module) {
        call.replace_with(call.ty().const_int(runs_chunks.into()));
    }
    unit.run_passes("function(sccp,instsimplify,simplifycfg,adce),globaldce")?;
    Ok(runs_chunks)
}

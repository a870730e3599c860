//! Removing what only diagnostics needed.

use crate::Error;
use crate::llvm::{Function, Module};

/// Removes local names, and all debug info but perhaps the instructions' source locations.
///
/// LLVM asks nothing of the locations in a function that has no subprogram, and still keeps them through
/// its passes. So ours may move and copy code between functions as they like, until
/// [`add_line_table`](super::add_line_table) makes debug info of what is left.
pub(crate) fn strip(module: &Module<'_>, keeps_lines: bool) -> Result<(), Error> {
    if !keeps_lines {
        return module.run_passes("strip", None);
    }
    module
        .definitions()
        .into_iter()
        .for_each(Function::remove_subprogram);
    module.run_passes("strip-nondebug", None)
}

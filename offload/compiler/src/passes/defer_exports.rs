//! Leaving to each target the exports that some do in hardware.

use super::approximate_math::approximable;
use super::convert_halves::conversions;
use crate::analysis::signature::FloatMode;
use crate::llvm::Module;
use crate::names;

/// The exports that stay calls in a kernel with this float mode, until a target's passes run.
pub(crate) fn deferred_exports(mode: FloatMode) -> impl Iterator<Item = &'static str> {
    conversions().chain(approximable().filter(move |_| mode == FloatMode::Fast))
}

/// Removes their bodies, so that they cannot be inlined.
pub(crate) fn defer_exports(module: &Module<'_>, mode: FloatMode) {
    let symbols = deferred_exports(mode).map(names::linked_export);
    for function in symbols.filter_map(|it| module.function(&it)) {
        function.delete_body();
        function.remove_attribute("convergent");
        function.make_pure();
    }
}

//! Hiding what nothing outside the module needs.

use crate::llvm::{Linkage, Module};

/// Makes every definition local, but for those that `keep` accepts.
///
/// A mutable static stays external. If it were local, LLVM would see that no kernel writes it and
/// fold in its first value, although the host may have changed it since.
pub(crate) fn internalize(module: &Module<'_>, keep: impl Fn(&str) -> bool) {
    for symbol in module
        .symbols()
        .into_iter()
        .filter(|it| !it.is_declaration())
    {
        let is_mutable = symbol.as_global().is_some_and(|it| !it.is_read_only());
        let is_external = is_mutable || keep(&symbol.name());
        symbol.set_linkage(if is_external {
            Linkage::External
        } else {
            Linkage::Internal
        });
        symbol.set_section("");
        if let Some(global) = symbol.as_global().filter(|_| is_mutable) {
            global.remove_initializer();
        }
    }
}

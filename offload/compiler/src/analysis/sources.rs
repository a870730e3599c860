//! Whose code a source file is.

use std::path::Path;

/// rustc gives the standard library a virtual folder, unless its source is installed.
pub(crate) fn is_standard(file: &Path) -> bool {
    file.starts_with("/rustc")
        || file.starts_with("/rust/deps")
        || file.ancestors().any(|it| it.ends_with("lib/rustlib/src"))
}

/// Whether a file is in the workspace, and not in a package that cargo unpacked or vendored there.
pub(crate) fn is_users(file: &Path) -> bool {
    let is_cargos = |folder: &Path| {
        [".cargo-ok", ".cargo-checksum.json"]
            .iter()
            .any(|it| folder.join(it).exists())
    };
    file.is_relative() && !file.ancestors().any(is_cargos)
}

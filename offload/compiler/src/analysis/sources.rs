//! Whose code a source file or a function is.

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

/// Whether the function with this readable path belongs to Tercet's runtime or devicelibs.
pub(crate) fn is_tercets(path: &str) -> bool {
    let path = path.trim_start_matches('<');
    ["tercet::", "tercet_devicelibs::"]
        .iter()
        .any(|it| path.starts_with(it) || path.contains(&format!(" as {it}shape")))
}

/// Whether it may be one of the functions through which Tercet calls a kernel.
pub(crate) fn is_launcher(path: &str) -> bool {
    is_tercets(path) || path.ends_with("::launch::{closure}")
}

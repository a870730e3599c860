//! Giving every back end to a program that reaches `tercet` only through libraries.
//!
//! A library of kernels switches on no back end, and cargo has no flag for the features of an indirect
//! dependency. So `tercet` also depends on every back end under [`CFG`], which the wrapper adds to what
//! rustc tells cargo of the target.

use std::ffi::OsString;

use tercet_compiler::{Crate, Diagnostic};

use crate::workspace::{Dependency, Package, Workspace};

/// The `cfg` under which `tercet`'s manifest lists every back end.
pub(crate) const CFG: &str = "tercet_all_backends";
/// The name of the library's package, and of its crate.
pub(crate) const LIBRARY: &str = "tercet";

/// Whether a member may lack the back ends, and no member has chosen among them.
pub(crate) fn are_left_open(workspace: &Workspace) -> bool {
    let has_all = |package: &Package| {
        uses_of_library(package).any(|dependency| dependency.uses_default_features)
    };
    let members = || workspace.packages.iter();
    let may_lack = !members().any(has_all)
        || members().any(|package| package.has_program() && !has_all(package));
    may_lack && !members().any(|package| chooses(package) || uses_cudarc(package))
}

/// Whether `package` chooses cudarc's features, with which those of the CUDA back end may conflict.
fn uses_cudarc(package: &Package) -> bool {
    (package.dependencies.iter()).any(|dependency| dependency.name == "cudarc")
}

fn uses_of_library(package: &Package) -> impl Iterator<Item = &Dependency> {
    (package.dependencies.iter()).filter(|dependency| dependency.name == LIBRARY)
}

/// Whether `package` names the back ends that it wants. A program that names none wants only `host`.
fn chooses(package: &Package) -> bool {
    let is_backend = |feature: &str| feature != "ndarray";
    let names_some = |dependency: &Dependency| {
        let name = dependency.rename.as_deref().unwrap_or(LIBRARY);
        let forwarded = package.features.values().flatten().filter_map(|value| {
            let (owner, feature) = value.split_once('/')?;
            (owner.trim_end_matches('?') == name).then_some(feature)
        });
        let listed = dependency.features.iter().map(String::as_str);
        listed.chain(forwarded).any(is_backend)
    };
    uses_of_library(package)
        .filter(|dependency| !dependency.uses_default_features)
        .any(|dependency| package.has_program() || names_some(dependency))
}

/// The flags that switch on the feature of each back end among the library's `--extern`s.
pub(crate) fn feature_flags<'a>(externs: impl Iterator<Item = &'a str>) -> Vec<OsString> {
    let names = externs.filter_map(|value| feature_of(value.split('=').next()?));
    let flag = |name| format!("--cfg=feature=\"{name}\"").into();
    names.map(flag).collect()
}

/// The feature of `tercet` that stands for the crate `name`, if that is an optional back end.
fn feature_of(name: &str) -> Option<String> {
    let backend = name.strip_prefix("tercet_backend_")?;
    (backend != "host").then(|| backend.replace('_', "-"))
}

/// Warns that the program made of `crates` can load none of its images, if that is so.
pub(crate) fn warn_of_none(crates: &[Crate]) -> Option<Diagnostic> {
    let has_none = crates.iter().all(|krate| feature_of(&krate.name).is_none());
    has_none.then(|| Diagnostic {
        message:
            "this program has no back end for its compiled kernels, so they run only on `host`"
                .to_owned(),
        location: None,
        label: String::new(),
        notes: vec!["its libraries leave the choice of back ends to the program".to_owned()],
        help: format!(
            "for `cpu` and the GPUs, add `{LIBRARY} = \"{}.{}\"` to its `[dependencies]`, with \
             `git` or `path` if the libraries have that",
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR")
        ),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A member with one crate of this `kind`. `tercet` says whether it has the default features, and
    /// which others.
    fn member(kind: &str, tercet: Option<(bool, &[&str])>) -> Value {
        let dependency = tercet.map(|(defaults, features)| {
            json!({
                "name": "tercet", "rename": "offload",
                "uses_default_features": defaults, "features": features,
            })
        });
        json!({
            "manifest_path": "", "metadata": null, "features": {},
            "targets": [{ "name": "", "kind": [kind], "src_path": "" }],
            "dependencies": Vec::from_iter(dependency),
        })
    }

    #[test]
    fn back_ends_are_added_only_where_some_may_be_missing_and_none_was_chosen() {
        let is_open = |packages: &[&Value]| {
            let workspace = json!({
                "target_directory": "", "workspace_root": "", "metadata": null, "packages": packages,
            });
            are_left_open(&serde_json::from_value(workspace).unwrap())
        };
        let indirect = member("bin", None);
        let direct = member("bin", Some((true, &[])));
        let library = member("lib", Some((false, &["ndarray"])));
        assert!(is_open(&[&indirect]));
        assert!(is_open(&[&library]));
        assert!(is_open(&[&library, &direct, &indirect]));
        assert!(!is_open(&[&library, &direct]));

        let mut forwarding = library.clone();
        forwarding["features"] = json!({ "gpu": ["offload?/cuda"] });
        let on_cpus = member("lib", Some((false, &["cpu"])));
        let on_host = member("cdylib", Some((false, &[])));
        let mut on_cudarc = direct.clone();
        on_cudarc["dependencies"][0]["name"] = json!("cudarc");
        for chooser in [&forwarding, &on_cpus, &on_host, &on_cudarc] {
            assert!(!is_open(&[&indirect, chooser]), "{chooser}");
        }
    }
}

//! What cargo says of a workspace, and the offload targets that its manifests name.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use tercet_triple::{Target, Triple};

use crate::native;

/// The list of offload targets that holds where none is given.
pub(crate) const DEFAULT_TARGETS: &str = "default";

/// The output of `cargo metadata --no-deps`.
#[derive(Deserialize)]
pub(crate) struct Workspace {
    pub(crate) target_directory: PathBuf,
    pub(crate) build_directory: Option<PathBuf>,
    workspace_root: PathBuf,
    pub(crate) packages: Vec<Package>,
    metadata: Value,
}

/// A member of a workspace.
#[derive(Deserialize)]
pub(crate) struct Package {
    manifest_path: PathBuf,
    metadata: Value,
    targets: Vec<Crate>,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) features: BTreeMap<String, Vec<String>>,
}

/// A dependency, as a member's manifest declares it.
#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) rename: Option<String>,
    pub(crate) uses_default_features: bool,
    pub(crate) features: Vec<String>,
}

/// What cargo calls a target of a package.
#[derive(Deserialize)]
struct Crate {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

/// What cargo printed when it failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct CargoError(String);

/// The cargo that started this process.
pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Runs a cargo command, and returns what it prints. If it fails, the error is a [`CargoError`].
pub(crate) fn ask_cargo(cargo: &mut Command) -> Result<Vec<u8>> {
    let output = cargo.output().context("cannot run cargo")?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!(CargoError(
            message.trim_end().trim_start_matches("error: ").to_owned()
        ));
    }
    Ok(output.stdout)
}

impl Workspace {
    /// The workspace that cargo finds with these arguments.
    pub(crate) fn find(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self> {
        let metadata = ["metadata", "--format-version=1", "--no-deps"];
        serde_json::from_slice(&ask_cargo(cargo().args(metadata).args(args))?)
            .context("cannot read the output of `cargo metadata`")
    }

    pub(crate) fn manifest(&self) -> PathBuf {
        self.workspace_root.join("Cargo.toml")
    }

    /// Whether the crate with this name and root file is an example.
    pub(crate) fn has_example(&self, name: &str, source: &Path) -> bool {
        let mut crates = self.packages.iter().flat_map(|package| &package.targets);
        crates.any(|candidate| {
            candidate.kind == ["example"]
                && candidate.name.replace('-', "_") == name
                && candidate.src_path.canonicalize().ok() == source.canonicalize().ok()
        })
    }

    /// The offload targets of the member that has this manifest: its own, the workspace's, or the defaults.
    pub(crate) fn offload_targets(&self, manifest: &Path, host: &Triple) -> Result<String> {
        let member = self
            .packages
            .iter()
            .find(|package| package.manifest_path == manifest);
        let tables = member.map(|package| &package.metadata).into_iter();
        let mut tables = tables
            .chain([&self.metadata])
            .map(|metadata| &metadata["tercet"]);
        let read = |table| {
            let list = native::expand(&read_table(table)?, host)?;
            Target::parse_list(&list, host)?;
            anyhow::Ok(list)
        };
        (tables.find(|table| !table.is_null()))
            .map_or(Ok(DEFAULT_TARGETS.to_owned()), read)
            .with_context(|| format!("bad `metadata.tercet` for {}", manifest.display()))
    }

    /// The offload targets of every member.
    pub(crate) fn all_offload_targets(&self, host: &Triple) -> Result<BTreeSet<String>> {
        let lists = self.packages.iter();
        (lists.map(|package| self.offload_targets(&package.manifest_path, host))).collect()
    }
}

impl Package {
    /// Whether it makes an executable or a shared library, other than its tests and examples.
    pub(crate) fn has_program(&self) -> bool {
        let mut kinds = self.targets.iter().flat_map(|target| &target.kind);
        kinds.any(|kind| kind == "bin" || kind == "cdylib")
    }
}

fn read_table(table: &Value) -> Result<String> {
    const KEY: &str = "offload-targets";
    let table = table.as_object().context("expected a table")?;
    if let Some(key) = table.keys().find(|key| *key != KEY) {
        bail!("unknown key `{key}`: expected `{KEY}`");
    }
    let names = match table.get(KEY) {
        None => Some(vec![DEFAULT_TARGETS]),
        Some(Value::String(list)) => Some(vec![list.as_str()]),
        Some(other) => other
            .as_array()
            .and_then(|names| names.iter().map(Value::as_str).collect()),
    };
    let names = names.filter(|names| !names.is_empty());
    Ok(names
        .with_context(|| format!("`{KEY}` must list at least one name"))?
        .join(","))
}

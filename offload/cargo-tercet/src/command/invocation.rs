//! Putting together the cargo command of a build.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tercet_triple::{Target, Triple};

use crate::cargo_args::CargoArgs;
use crate::device;
use crate::settings::{Mode, Settings};

/// The cargo to run, or `None` if cargo has said why there is none.
pub(crate) fn cargo_for(
    subcommand: &str,
    mode: Mode,
    mut args: CargoArgs,
) -> Result<Option<Command>> {
    let flag = args.take("--offload-targets")?;
    let remarks = args.take_flag("--remarks");
    let host = host_triple(&mut args)?;
    // `cargo metadata` must see the same workspace and configuration as the build.
    let mut shared = Vec::new();
    for name in ["--manifest-path", "--config"] {
        shared.extend(
            args.take(name)?
                .iter()
                .map(|value| format!("{name}={value}")),
        );
    }
    let Some(metadata) = metadata(&shared)? else {
        return Ok(None);
    };

    let mut cargo = cargo();
    // With `--target`, cargo marks which crates are for the program and which run during the build.
    cargo.arg(subcommand).arg(format!("--target={host}"));
    let target_dir = args.take("--target-dir")?.pop();
    cargo.args(shared);
    use_own_folders(&mut cargo, &metadata, target_dir.as_deref())?;
    cargo.args(args.own).args(args.trailing);
    let targets = offload_targets(&metadata, &flag, &host)?;
    warn_about(&Vec::from_iter(targets.values().cloned()));
    Settings {
        tool: tool_identity()?,
        mode,
        remarks,
        targets,
    }
    .install(&mut cargo)?;
    Ok(Some(cargo))
}

/// cargo does not notice a change of wrapper, so sharing its folders would reuse a plain build.
fn use_own_folders(cargo: &mut Command, metadata: &Value, flag: Option<&str>) -> Result<()> {
    let within = |folder: &str| std::path::absolute(Path::new(folder).join("tercet"));
    let [target, build] = ["target_directory", "build_directory"].map(|it| metadata[it].as_str());
    let mut root = within(flag.or(target).context("cargo named no target folder")?)?;
    cargo.arg("--target-dir").arg(&root);
    if let Some(build) = build.filter(|_| build != target) {
        root = within(build)?;
        // Not through the environment: a cargo that a build script runs would wait for our lock.
        cargo.arg(format!("--config=build.build-dir={}", json!(root.to_str())));
    }
    cargo.env(device::ROOT_VARIABLE, root);
    Ok(())
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The workspace's description, or `None` if cargo has said why there is none.
fn metadata(args: &[String]) -> Result<Option<Value>> {
    let mut cargo = cargo();
    cargo
        .args(["metadata", "--format-version=1", "--no-deps"])
        .args(args)
        .stderr(Stdio::inherit());
    let output = cargo.output().context("cannot run cargo")?;
    let parsed = output
        .status
        .success()
        .then(|| serde_json::from_slice(&output.stdout));
    parsed
        .transpose()
        .context("cannot read the output of `cargo metadata`")
}

pub(crate) fn host_triple(args: &mut CargoArgs) -> Result<Triple> {
    let mut named = args.take("--target")?;
    if named.len() > 1 {
        bail!("`cargo tercet` builds for one `--target` at a time");
    }
    let name = named.pop().or(env::var("CARGO_BUILD_TARGET").ok());
    let triple = match name.filter(|it| it != "host-tuple") {
        Some(name) => name.parse().ok().with_context(|| {
            format!(
                "cannot build for `--target {name}`: expected an x86-64 or AArch64 Linux triple"
            )
        })?,
        None => Triple::host()?,
    };
    if !triple.is_host() {
        bail!(
            "`--target` is the triple that the program runs on; use `--offload-targets {triple}`"
        );
    }
    Ok(triple)
}

/// Each member's targets: those of the flag, of its manifest, of the workspace's, or the defaults.
fn offload_targets(
    metadata: &Value,
    flag: &[String],
    host: &Triple,
) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let manifest = Path::new(package["manifest_path"].as_str().unwrap_or_default());
        let (list, origin) = if !flag.is_empty() {
            (flag.join(","), "`--offload-targets`".to_owned())
        } else {
            let origin = format!("`metadata.tercet` for {}", manifest.display());
            let table = [package, metadata]
                .map(|it| &it["metadata"]["tercet"])
                .into_iter()
                .find(|it| !it.is_null());
            (
                table
                    .map_or(Ok("default".to_owned()), read_table)
                    .with_context(|| format!("bad {origin}"))?,
                origin,
            )
        };
        Target::parse_list(&list, host).with_context(|| format!("bad {origin}"))?;
        all.insert(
            manifest.parent().unwrap_or(manifest).display().to_string(),
            list,
        );
    }
    Ok(all)
}

fn read_table(table: &Value) -> Result<String> {
    const KEY: &str = "offload-targets";
    let table = table.as_object().context("expected a table")?;
    if let Some(key) = table.keys().find(|it| *it != KEY) {
        bail!("unknown key `{key}`: expected `{KEY}`");
    }
    let names = match table.get(KEY) {
        None => Some(vec!["default"]),
        Some(Value::String(list)) => Some(vec![list.as_str()]),
        Some(other) => other
            .as_array()
            .and_then(|names| names.iter().map(Value::as_str).collect()),
    };
    let names = names.filter(|it| !it.is_empty());
    Ok(names
        .with_context(|| format!("`{KEY}` must list at least one name"))?
        .join(","))
}

fn tool_identity() -> Result<String> {
    let file = env::current_exe()
        .and_then(std::fs::metadata)
        .context("cannot find cargo-tercet's own file")?;
    let built = file
        .modified()?
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_default();
    Ok(format!(
        "{}-{}-{}",
        env!("CARGO_PKG_VERSION"),
        file.len(),
        built.as_nanos()
    ))
}

pub(crate) fn warn_about(lists: &[String]) {
    let warnings = BTreeSet::from_iter(lists.iter().flat_map(|it| Target::list_warnings(it)));
    warnings.iter().for_each(|it| eprintln!("warning: {it}"));
}

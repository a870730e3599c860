//! The `cargo tercet` command.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tercet_triple::{Target, Triple};

use crate::cargo_args::CargoArgs;
use crate::device;
use crate::settings::{Mode, Settings};

const HELP: &str = "\
Runs cargo, and compiles the program's Tercet kernels for GPUs and CPUs

Usage: cargo tercet <build|check|run|test|bench> [--offload-targets LIST] [CARGO'S ARGUMENTS]

Options:
      --offload-targets LIST  What to compile kernels for, separated by commas: spir64, nvptx64,
                              amdgcn, cpu, default, or a processor such as sm_90, gfx942 or
                              x86-64-v3 [default: `offload-targets` in [package.metadata.tercet],
                              or else all four]
  -h, --help                  Print this help. `cargo help build` lists cargo's arguments
  -V, --version               Print the version

Programs are built in the folder `tercet` of cargo's target folder.

Examples:
  cargo tercet run --release
  cargo tercet test --offload-targets cpu,sm_90
  TERCET_DEVICE=opencl:1 cargo tercet run";

pub(crate) fn run(args: &[OsString]) -> Result<ExitCode> {
    let subcommand = args
        .first()
        .map_or("help".into(), |it| it.to_string_lossy());
    let args = CargoArgs::new(&subcommand, args.get(1..).unwrap_or_default());
    match &*subcommand {
        "-V" | "--version" => println!("cargo-tercet {}", env!("CARGO_PKG_VERSION")),
        "help" | "-h" | "--help" => println!("{HELP}"),
        _ if args.has("-h") || args.has("--help") => println!("{HELP}"),
        "check" | "c" => return run_cargo("check", Mode::Check, args),
        "build" | "b" | "run" | "r" | "test" | "t" | "bench" => {
            return run_cargo(&subcommand, Mode::Build, args);
        }
        _ => bail!("no such command: `{subcommand}`; expected build, check, run, test or bench"),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_cargo(subcommand: &str, mode: Mode, mut args: CargoArgs) -> Result<ExitCode> {
    let flag = args.take("--offload-targets")?;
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
        return Ok(ExitCode::from(101));
    };

    let mut cargo = cargo();
    // With `--target`, cargo marks which crates are for the program and which run during the build.
    cargo.arg(subcommand).arg(format!("--target={host}"));
    let target_dir = args.take("--target-dir")?.pop();
    cargo.args(shared);
    use_own_folders(&mut cargo, &metadata, target_dir.as_deref())?;
    cargo.args(args.own).args(args.trailing);
    let targets = offload_targets(&metadata, &flag, &host)?;
    Settings {
        tool: tool_identity()?,
        mode,
        targets,
    }
    .install(&mut cargo)?;
    Err(cargo.exec()).context("cannot run cargo")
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

fn host_triple(args: &mut CargoArgs) -> Result<Triple> {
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

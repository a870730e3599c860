//! Putting together the cargo command of a build.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_config2::{BuildConfig, Config};
use serde_json::json;
use tercet_triple::{Target, Triple};

use super::cargo_args::CargoArgs;
use crate::settings::{Mode, Settings};
use crate::workspace::{Workspace, cargo};
use crate::{backends, native};

/// The cargo that runs `subcommand` with Tercet's wrapper.
pub(super) fn cargo_for(subcommand: &[&str], mode: Mode, mut args: CargoArgs) -> Result<Command> {
    let flag = args.take("--offload-targets")?;
    let mut settings = Settings {
        remarks: args.take_flag("--remarks"),
        targets: (!flag.is_empty()).then(|| flag.join(",")),
        ..Settings::new(mode)?
    };
    // `install` reads the configuration of the folder that it is given, or else only the user's.
    let place = match subcommand {
        ["install"] => (args.values("--path")?.pop().map(PathBuf::from))
            .or_else(|| Some(Config::load().ok()?.cargo_home()?.to_owned())),
        _ => None,
    };
    let config = build_config_in(&place.unwrap_or(".".into()));
    let host = host_triple(&mut args, &config)?;
    let workspace = workspace_of(subcommand, &args)?;
    match (&mut settings.targets, &workspace) {
        (Some(list), _) => {
            const BAD_FLAG: &str = "bad `--offload-targets`";
            *list = native::expand(list, &host).context(BAD_FLAG)?;
            Target::parse_list(list, &host).context(BAD_FLAG)?;
        }
        (None, Some(workspace)) => settings.declared = workspace.all_offload_targets(&host)?,
        (None, None) => {}
    }
    settings.adds_backends = workspace.as_ref().is_some_and(backends::are_left_open);
    warn_about(settings.declared.iter().chain(&settings.targets));

    let mut cargo = cargo();
    // With `--target`, cargo marks which crates are for the program and which run during the build.
    cargo.args(subcommand).arg(format!("--target={host}"));
    let flag = args.take("--target-dir")?.pop().map(PathBuf::from);
    let (target_dir, build_dir) = match workspace {
        Some(workspace) => {
            let build_dir = workspace
                .build_directory
                .filter(|dir| *dir != workspace.target_directory);
            (Some(workspace.target_directory), build_dir)
        }
        None => (config.target_dir.clone(), None),
    };
    // In cargo's own folder, a plain build would replace the program with one that has no images.
    let within = |folder: PathBuf| std::path::absolute(folder.join("tercet"));
    let target_dir = flag.or(target_dir).map(within).transpose()?;
    let build_dir = build_dir.map(within).transpose()?;
    if let Some(folder) = &target_dir {
        cargo.arg("--target-dir").arg(folder);
        if let Mode::DeviceOnly { programs, .. } = &mut settings.mode {
            // Until here it was only the profile's name. Unlike the rest, cargo documents this path.
            *programs = folder.join(host.to_string()).join(&programs);
        }
    }
    if let Some(folder) = &build_dir {
        // Not through the environment: a cargo that a build script runs would wait for our lock.
        cargo.arg(format!(
            "--config=build.build-dir={}",
            json!(folder.to_str())
        ));
    }
    // `install` may choose a folder of its own.
    settings.folder = build_dir
        .or(target_dir)
        .filter(|_| subcommand != ["install"]);
    cargo.args(args.own).args(args.trailing);
    settings.install(&mut cargo, config.rustc_wrapper.as_deref())?;
    Ok(cargo)
}

/// The workspace that the build will see. `install` fetches its own, unless it is given a path.
fn workspace_of(subcommand: &[&str], args: &CargoArgs) -> Result<Option<Workspace>> {
    let manifest = match (subcommand, args.values("--path")?.pop()) {
        (["install"], None) => return Ok(None),
        (["install"], Some(folder)) => Some(format!("{folder}/Cargo.toml")),
        _ => args.manifest_path()?,
    };
    let configs = args.values("--config")?.into_iter();
    let shared = configs.map(|value| format!("--config={value}"));
    Workspace::find(shared.chain(manifest.map(|path| format!("--manifest-path={path}")))).map(Some)
}

/// The table `build` of cargo's configuration files and environment.
pub(super) fn build_config() -> BuildConfig {
    build_config_in(".".as_ref())
}

fn build_config_in(folder: &Path) -> BuildConfig {
    let folder = folder.canonicalize().unwrap_or(folder.to_owned());
    Config::load_with_cwd(folder).map_or_else(
        // A newer cargo may accept it.
        |error| {
            let error = anyhow::Error::new(error);
            eprintln!("warning: Tercet takes nothing from cargo's configuration: {error:#}");
            let mut config = BuildConfig::default();
            config.rustc_wrapper = env::var_os("RUSTC_WRAPPER").map(Into::into);
            config
        },
        |config| config.build,
    )
}

pub(super) fn host_triple(args: &mut CargoArgs, config: &BuildConfig) -> Result<Triple> {
    let mut named = args.take("--target")?;
    if named.is_empty() {
        let configured = config.target.iter().flatten();
        named.extend(configured.map(|target| target.triple().to_owned()));
    }
    if named.len() > 1 {
        bail!("`cargo tercet` builds for one `--target` at a time");
    }
    let triple = match named.pop().filter(|name| name != "host-tuple") {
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

pub(super) fn warn_about<'a>(lists: impl Iterator<Item = &'a String>) {
    let warnings = BTreeSet::from_iter(lists.flat_map(|list| Target::list_warnings(list)));
    warnings
        .iter()
        .for_each(|warning| eprintln!("warning: {warning}"));
}

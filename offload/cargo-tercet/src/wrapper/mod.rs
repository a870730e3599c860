//! The rustc wrapper.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use tercet_compiler::Error;

use crate::device::{self, DeviceCrate};
use crate::held_link::{self, HeldLink};
use crate::kernels;
use crate::report::{self, Severity};
use crate::rustc_args::{Arg, RustcArgs};
use crate::settings::{self, Mode, Settings};

/// Runs `rustc args`. For a crate of the program, a device compile comes first: cargo starts on a
/// crate's dependents as soon as the host compile has written its metadata. An executable has no
/// dependents, so its two compiles run together.
pub(crate) fn run(line: &[OsString]) -> Result<ExitCode> {
    let (rustc, original) = Rustc::split(line)?;
    let args = RustcArgs::parse(original)?;
    let mut host = rustc.command();
    host.args(original);
    let (Some(triple), Some(name), Some(out_dir), true) = (
        args.value("--target"),
        args.value("--crate-name"),
        args.value("--out-dir"),
        is_cargos_own(&args),
    ) else {
        return Err(host.exec()).context("cannot run rustc");
    };
    let stem = format!(
        "{name}{}",
        args.codegen("extra-filename").unwrap_or_default()
    );
    let this = DeviceCrate::new(out_dir.as_ref(), &stem);

    let (device_args, settings) = (this.prepare(&args)?, Settings::from_environment()?);
    let mut held = None;
    if is_linked(&args)
        && settings.mode == Mode::Build
        && kernels::may_be_in(&this.with_dependencies()?)
    {
        let object = kernels::object_of(&this);
        // A linker that outlives a failed build must not find the last one's kernels.
        _ = fs::remove_file(&object);
        let link_arg = format!("-Clink-arg={}", object.display());
        host.arg(&link_arg);
        if let Some(linker) = held_link::linker_of(&args, triple).filter(|_| !is_library(&args)) {
            let mut early = rustc.command();
            early.args(original).arg(link_arg);
            // Where links or locks are not to be had, the compiles take turns.
            held = HeldLink::start(early, linker, &this).ok();
        }
    }

    let compiled = rustc
        .command()
        .args(device_args.words())
        .output()
        .context("cannot run rustc")?;
    if !compiled.status.success() {
        // Nearly always the code is at fault, and the host compile says so in cargo's format.
        drop(held);
        if !rustc.command().args(original).status()?.success() {
            return Ok(ExitCode::FAILURE);
        }
        bail!(
            "the device compile of `{name}` failed:\n{}",
            String::from_utf8_lossy(&compiled.stderr)
        );
    }

    let mut variables = vec![device::VERSION_VARIABLE];
    let is_checked = settings.mode == Mode::Check && settings.offload_targets().is_some();
    if is_linked(&args) || is_checked {
        variables.push(settings::VARIABLE);
        let program = program_path(&args, out_dir.as_ref(), name, &stem);
        let outcome =
            match kernels::process(&this, &program, rustc.path(), &triple.parse()?, &settings) {
                Ok(outcome) => outcome,
                Err(error) => match error.downcast_ref() {
                    Some(Error::Rejected(diagnostics)) => {
                        diagnostics
                            .iter()
                            .for_each(|it| report::emit(it, Severity::Error, &args));
                        return Ok(ExitCode::FAILURE);
                    }
                    Some(error) => bail!("{error}"),
                    None => return Err(error),
                },
            };
        outcome
            .warnings
            .iter()
            .for_each(|it| report::emit(it, Severity::Warning, &args));
        outcome
            .remarks
            .iter()
            .for_each(|it| report::emit(it, Severity::Note, &args));
        if matches!(settings.mode, Mode::DeviceOnly { .. } | Mode::Emit { .. })
            && !is_library(&args)
        {
            host = rustc.command();
            host.args(without_linking(&args).words());
        }
    }

    let finished = held.map_or_else(|| Ok(host.status()?.success()), HeldLink::release);
    if !finished.context("cannot run rustc")? {
        return Ok(ExitCode::FAILURE);
    }
    depend_on(&variables, &Path::new(out_dir).join(format!("{stem}.d")))?;
    Ok(ExitCode::SUCCESS)
}

/// The words that start rustc: the user's own wrappers, and then its path.
struct Rustc(Vec<OsString>);

impl Rustc {
    /// Splits a wrapper's command line into the compiler and its arguments.
    fn split(line: &[OsString]) -> Result<(Self, &[OsString])> {
        // For a workspace's members, cargo may put a second wrapper before the compiler.
        let is_wrapped = line.get(1).is_some_and(|it| {
            Some(it) == env::var_os("RUSTC").as_ref() || Path::new(it).ends_with("rustc")
        });
        let (words, args) = line
            .split_at_checked(1 + usize::from(is_wrapped))
            .context("no rustc was named")?;
        let words = settings::inner_wrapper()
            .into_iter()
            .chain(words.iter().cloned());
        Ok((Self(words.collect()), args))
    }

    fn path(&self) -> &Path {
        self.0[self.0.len() - 1].as_ref()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }
}

/// Build scripts probe rustc through the wrapper too, but only cargo asks for artifact messages.
fn is_cargos_own(args: &RustcArgs) -> bool {
    args.value("--print").is_none() && args.values("--json").any(|it| it.contains("artifacts"))
}

/// Whether the crate becomes a file that is loaded and run.
fn is_linked(args: &RustcArgs) -> bool {
    let mut kinds = args.values("--crate-type").peekable();
    // A test or benchmark with no harness has neither `--test` nor a crate type.
    args.has("--test") || kinds.peek().is_none() || kinds.any(|it| matches!(it, "bin" | "cdylib"))
}

/// Whether other crates may link this one, although it is also loaded.
fn is_library(args: &RustcArgs) -> bool {
    args.values("--crate-type")
        .any(|it| matches!(it, "lib" | "rlib"))
}

/// The same compile, stopping before any code is generated.
fn without_linking(args: &RustcArgs) -> RustcArgs {
    let stop = |arg: &Arg| match arg {
        Arg::Option("--emit", _) => Arg::Option("--emit", "dep-info,metadata".to_owned()),
        other => other.clone(),
    };
    RustcArgs(args.0.iter().map(stop).collect())
}

/// Where cargo leaves the crate's executable, but for dashes in its name.
fn program_path(args: &RustcArgs, out_dir: &Path, name: &str, stem: &str) -> PathBuf {
    match out_dir.parent() {
        _ if args.has("--test") || args.value("--crate-type").is_none() => out_dir.join(stem),
        Some(profile) if out_dir.ends_with("deps") => profile.join(name),
        _ => out_dir.join(name),
    }
}

/// Tells cargo, as rustc does for `env!`, to build the crate again when one of `variables` changes.
fn depend_on(variables: &[&str], dep_info: &Path) -> Result<()> {
    let mut lines = String::new();
    for name in variables {
        let value = env::var(name).unwrap_or_default().replace('\\', "\\\\");
        lines += &format!("\n# env-dep:{name}={value}\n");
    }
    let file = fs::OpenOptions::new().append(true).open(dep_info);
    file.and_then(|mut it| it.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write `{}`", dep_info.display()))
}

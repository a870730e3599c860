//! The `cargo tercet` command.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use tercet_triple::{Target, Triple};

use crate::cargo_args::CargoArgs;
use crate::invocation::{cargo_for, host_triple, warn_about};
use crate::mailbox::{self, Letter};
use crate::settings::Mode;
use crate::{emit, targets};

const CARGO_FAILED: u8 = 101;

const HELP: &str = "\
Runs cargo, and compiles the program's Tercet kernels for GPUs and CPUs

Usage: cargo tercet <build|check|run|test|bench> [OPTIONS] [CARGO'S ARGUMENTS]
       cargo tercet emit <llvm-ir|ptx|gcn|spirv|asm> KERNEL [OPTIONS] [CARGO'S ARGUMENTS]
       cargo tercet targets [TARGET]

`emit` prints a kernel's code for the first offload target that has that form. `targets` lists the
triples, or prints one target's facts and passes.

Options:
      --offload-targets LIST  What to compile kernels for, separated by commas: spir64, nvptx64,
                              amdgcn, cpu, default, or a processor such as sm_90, gfx942 or
                              x86-64-v3 [default: `offload-targets` in [package.metadata.tercet],
                              or else all four]
      --remarks               Say how each kernel runs on the CPU, and why if that is scalar
      --host-only             Compile no kernel: the program has only the `host` device
      --device-only           With `build`, link no program: write its bundle, and print the path
  -h, --help                  Print this help. `cargo help build` lists cargo's arguments
  -V, --version               Print the version

Programs are built in the folder `tercet` of cargo's target folder.

Examples:
  cargo tercet run --release
  cargo tercet test --offload-targets cpu,sm_90
  TERCET_DEVICE=opencl:1 cargo tercet run
  cargo tercet emit ptx saxpy --release
  cargo tercet targets gfx942";

pub(crate) fn run(args: &[OsString]) -> Result<ExitCode> {
    let subcommand = args
        .first()
        .map_or("help".into(), |it| it.to_string_lossy());
    let mut args = CargoArgs::new(&subcommand, args.get(1..).unwrap_or_default());
    let modes = ["--host-only", "--device-only"].map(|it| args.take_flag(it));
    match (&*subcommand, modes) {
        ("-V" | "--version", _) => print(format!("cargo-tercet {}\n", env!("CARGO_PKG_VERSION"))),
        ("help" | "-h" | "--help", _) => print(format!("{HELP}\n")),
        _ if args.has("-h") || args.has("--help") => print(format!("{HELP}\n")),
        (_, [true, true]) => bail!("`--host-only` and `--device-only` exclude each other"),
        ("build" | "b", [_, true]) => collect(
            args,
            |mailbox| Mode::DeviceOnly { mailbox },
            |letters| {
                ensure!(
                    !letters.is_empty(),
                    "the executables that were built launch no kernel"
                );
                Ok(letters.into_iter().map(|it| it.0 + "\n").collect())
            },
        ),
        (_, [_, true]) => bail!("`--device-only` links no program, so it goes only with `build`"),
        ("emit" | "targets", [true, _]) => bail!("`--host-only` does not go with `{subcommand}`"),
        ("targets", _) => {
            let (entry, host) = (args.take_word(), host_triple(&mut args)?);
            ensure!(
                args.own.is_empty(),
                "`targets` takes one target at most, and `--target`"
            );
            warn_about(entry.as_slice());
            print(targets::describe(entry.as_deref(), &host)?)
        }
        ("emit", _) => {
            let (Some(form), Some(kernel)) = (args.take_word(), args.take_word()) else {
                bail!(
                    "`emit` takes a form and a kernel's name first, as in `cargo tercet emit ptx saxpy`"
                );
            };
            emit::choose(&form, &Target::defaults(&Triple::host()?))?;
            let name = kernel.clone();
            collect(
                args,
                |mailbox| Mode::Emit {
                    mailbox,
                    form,
                    kernel,
                },
                |letters| emit::join(&name, letters),
            )
        }
        (
            "check" | "c" | "build" | "b" | "run" | "r" | "test" | "t" | "bench",
            [is_host_only, _],
        ) => {
            let mode = match &*subcommand {
                _ if is_host_only => Mode::HostOnly,
                "check" | "c" => Mode::Check,
                _ => Mode::Build,
            };
            match cargo_for(&subcommand, mode, args)? {
                Some(mut cargo) => Err(cargo.exec()).context("cannot run cargo"),
                None => Ok(ExitCode::from(CARGO_FAILED)),
            }
        }
        _ => bail!(
            "no such command: `{subcommand}`; expected build, check, run, test, bench, emit or targets"
        ),
    }
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(text: String) -> Result<ExitCode> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Builds in a mode that has a mailbox, and prints what `show` makes of its letters. The mailbox is
/// new each time, so cargo runs the wrapper for each executable again.
fn collect(
    args: CargoArgs,
    mode: impl FnOnce(PathBuf) -> Mode,
    show: impl FnOnce(Vec<Letter>) -> Result<String>,
) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let cargo = cargo_for("build", mode(folder.path().to_owned()), args)?;
    match cargo
        .map(|mut it| it.status())
        .transpose()
        .context("cannot run cargo")?
    {
        Some(status) if status.success() => print(show(mailbox::receive(folder.path())?)?),
        _ => Ok(ExitCode::from(CARGO_FAILED)),
    }
}

//! The `cargo tercet` command.

mod build;
mod cargo_args;
mod devices;
mod doctor;
mod help;
mod inspect;
mod invocation;
mod new;
mod output;
mod targets;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;

use crate::window;
use crate::workspace::CargoError;
use output::print;

const CARGO_FAILED: u8 = 101;

pub(crate) fn run(args: &[OsString]) -> Result<ExitCode> {
    match dispatch(args) {
        Err(error) if error.is::<CargoError>() => {
            eprintln!("error: {error}");
            Ok(ExitCode::from(CARGO_FAILED))
        }
        other => other,
    }
}

fn dispatch(args: &[OsString]) -> Result<ExitCode> {
    let Some((subcommand, rest)) = args.split_first() else {
        return print(help::of("help"));
    };
    match &*subcommand.to_string_lossy() {
        "-V" | "--version" => print(format!(
            "cargo-tercet {} (serves tercet {})\n",
            env!("CARGO_PKG_VERSION"),
            window::describe()?
        )),
        "help" if !rest.is_empty() => dispatch(&[rest[0].clone(), "--help".into()]),
        "help" | "-h" | "--help" => print(help::of("help")),
        "new" => new::New::parse_from(args).run(),
        "devices" => devices::Devices::parse_from(args).run(),
        "doctor" => doctor::Doctor::parse_from(args).run(),
        "inspect" => inspect::Inspect::parse_from(args).run(),
        "targets" => targets::Targets::parse_from(args).run(),
        name if build::SUBCOMMANDS.contains(&name) => build::run(name, rest),
        name => bail!("no such command: `{name}`; `cargo tercet --help` lists them"),
    }
}

//! `cargo tercet`: cargo, with kernels compiled for every device.
//!
//! One executable plays three parts. As the [`command`] it runs cargo with itself as the rustc
//! wrapper, and as the [`wrapper`] it gathers the crates' bitcode and compiles the kernels.
//! It also stands in for the linker, to hold a link back: see [`held_link`].

mod backends;
mod command;
mod emit;
mod mailbox;
mod native;
mod settings;
mod window;
mod workspace;
mod wrapper;

use std::ffi::OsString;
use std::process::ExitCode;

use wrapper::held_link;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let result = match args.split_first() {
        _ if held_link::is_linker() => held_link::run(&args),
        Some((first, rest)) if first == "tercet" => command::run(rest),
        _ if wrapper::is_wanted(&args) => wrapper::run(&args),
        _ => command::run(&args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

//! What `cargo tercet` adds to a build, and how that grows with the number of kernels.

mod program;
mod usage;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::report::table;
use crate::spread::Spread;
use program::Program;
use usage::Usage;

#[derive(clap::Args)]
pub struct Options {
    /// The kernels in the program that is edited
    #[arg(long, default_value = "50")]
    edit: NonZero<usize>,
    /// The kernels in each program that is built anew
    #[arg(long, value_delimiter = ',', default_value = "50,125,250,500")]
    kernels: Vec<NonZero<usize>>,
    /// How many times to edit and rebuild
    #[arg(long, default_value = "5")]
    rounds: NonZero<usize>,
    /// Build with the release profile
    #[arg(long)]
    release: bool,
    /// The tool to measure, which should be a release build
    #[arg(long, default_value = "cargo-tercet", value_name = "PROGRAM")]
    cargo_tercet: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = env::current_exe()?.with_file_name("build-time");
    fs::create_dir_all(&folder)?;
    let mut program = Program::create(&folder)?;
    let build = || -> Result<[Usage; 2]> {
        let with = |tool: &Path| {
            let mut command = Command::new(tool);
            command
                .args(["build", "--quiet", "--manifest-path"])
                .arg(folder.join("Cargo.toml"));
            command.args(options.release.then_some("--release"));
            // Each profile is incremental or not, as it is for a user.
            command
                .env("CARGO_TARGET_DIR", folder.join("target"))
                .env_remove("CARGO_INCREMENTAL");
            Usage::of(&mut command).with_context(|| format!("cannot build with {}", tool.display()))
        };
        Ok([with(Path::new("cargo"))?, with(&options.cargo_tercet)?])
    };

    eprintln!("building the dependencies and {} kernels", options.edit);
    program.renew(options.edit.get())?;
    build()?;
    let mut rebuilds = Vec::new();
    for round in 0..options.rounds.get() {
        program.edit(round)?;
        rebuilds.push(build()?.map(|it| it.seconds));
    }
    let column = |part: fn(&[f64; 2]) -> f64| {
        let spread = Spread::of(rebuilds.iter().map(part));
        spread.map_or_else(String::new, |it| {
            format!("{:.2} ({:.2}-{:.2})", it.median, it.min, it.max)
        })
    };
    println!(
        "Seconds to rebuild after editing one of {} kernels: median (lowest-highest).\n",
        options.edit
    );
    let heading = ["cargo", "cargo tercet", "more"].map(String::from).to_vec();
    println!(
        "{}",
        table::render(
            &[
                heading,
                vec![
                    column(|it| it[0]),
                    column(|it| it[1]),
                    column(|it| it[1] - it[0])
                ]
            ],
            0
        )
    );

    let heading = [
        "kernels",
        "cargo, s",
        "cargo tercet, s",
        "more for each, ms",
        "cargo, MiB",
        "cargo tercet, MiB",
    ];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for &kernels in &options.kernels {
        eprintln!("building {kernels} kernels");
        program.renew(kernels.get())?;
        let [plain, ours] = build()?;
        rows.push(vec![
            kernels.to_string(),
            format!("{:.2}", plain.seconds),
            format!("{:.2}", ours.seconds),
            format!(
                "{:.0}",
                1e3 * (ours.seconds - plain.seconds) / kernels.get() as f64
            ),
            plain.peak_mib.to_string(),
            ours.peak_mib.to_string(),
        ]);
    }
    println!("Building kernels that are all new, and the peak memory of the largest process.\n");
    print!("{}", table::render(&rows, 0));
    Ok(())
}

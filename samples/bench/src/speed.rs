//! The main command: Tercet beside its peers, on one device.

use std::fs;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tercet::{Device, DeviceKind};

use crate::contenders::entrants;
use crate::plans::Selection;
use crate::problem::Style;
use crate::race::Race;
use crate::report::{Report, json, plot, text};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    plans: Selection,
    /// Tercet's device, which decides who the peers are [default: $TERCET_DEVICE, or else the best]
    #[arg(long)]
    device: Option<Device>,
    /// Only these contenders, with commas between them
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    /// How many turns each contender gets
    #[arg(long, default_value = "7")]
    rounds: NonZero<usize>,
    /// Check the results at tiny sizes, and time nothing
    #[arg(long, conflicts_with = "rounds")]
    quick: bool,
    /// Whose algorithms Tercet and OpenCL C use [default: the device's]
    #[arg(long, value_name = "KIND")]
    algorithms: Option<Style>,
    /// Fail if a contender cannot be measured
    #[arg(long)]
    strict: bool,
    /// Write every round's time here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a plot here, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let device = options.device.clone().map_or_else(Device::preferred, Ok)?;
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let style = options
        .algorithms
        .unwrap_or(if is_gpu { Style::Gpu } else { Style::Cpu });
    ensure!(
        !is_gpu || style == Style::Gpu,
        "a GPU's peers have only a GPU's algorithms"
    );
    let rounds = if options.quick {
        0
    } else {
        options.rounds.get()
    };
    if rounds > 0 && cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so its times mean little");
    }
    let plans = Vec::from_iter(options.plans.get());
    let entrants = entrants(&device, &plans, &options.only)?;
    let mut races = Vec::new();
    for plan in plans {
        eprintln!("running {}", plan.name);
        let n = match (options.quick, is_gpu) {
            (true, _) => plan.sizes.quick,
            (false, true) => plan.sizes.gpu,
            (false, false) => plan.sizes.cpu,
        };
        races.push(Race::run(
            plan,
            &(plan.problem)(n, style),
            &entrants,
            rounds,
        ));
    }
    let report = Report {
        device: format!("{device:?}"),
        rounds,
        entrants,
        races,
    };
    print!("{}", text::render(&report));
    for (path, contents) in [
        (&options.json, json::render(&report)),
        (&options.plot, plot::render(&report)),
    ] {
        if let Some(path) = path {
            fs::write(path, contents)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    let failures = report.failures();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    let missing = Vec::from_iter(
        report
            .entrants
            .iter()
            .filter(|entrant| entrant.peer.is_err())
            .map(|entrant| entrant.name),
    );
    ensure!(
        !options.strict || missing.is_empty(),
        "not measured: {}",
        missing.join(", ")
    );
    Ok(())
}

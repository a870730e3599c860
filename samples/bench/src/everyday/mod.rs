//! Kernels that are written once in the obvious way, raced against the same function in a plain loop
//! and under rayon.

mod kernels;
mod race;
mod shapes;

use std::collections::BTreeMap;
use std::env;
use std::num::NonZero;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tercet::{Device, Queue};

use self::kernels::Kernel;
use self::race::{Peer, Race, Timing};
use crate::report::table;
use crate::simd;

#[derive(clap::Args)]
pub struct Options {
    /// The kernels [default: all]
    #[arg(value_name = "KERNEL", value_parser = Vec::from_iter(kernels::all().map(|kernel| kernel.name)))]
    names: Vec<String>,
    /// The races to run, with commas between them
    #[arg(long, value_delimiter = ',', default_value = "loop,rayon,host")]
    races: Vec<Column>,
    /// The device that takes the place of `cpu`
    #[arg(long, default_value = "cpu")]
    device: String,
    /// How many turns each side gets
    #[arg(long, default_value = "7")]
    rounds: NonZero<usize>,
    /// Check the results at tiny sizes, and time nothing
    #[arg(long, conflicts_with = "rounds")]
    quick: bool,
    /// Run the one race in this process, and print its times as JSON
    #[arg(long, hide = true)]
    worker: bool,
}

/// A race, which is a column of the table.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Column {
    /// `cpu` on one thread against the plain loop
    Loop,
    /// `cpu` against rayon, on all cores
    Rayon,
    /// `host` against rayon, on all cores
    Host,
}

/// Each kernel's times in one race. They are empty with `--quick`.
type Timings = BTreeMap<String, Vec<Timing>>;

pub fn run(options: &Options) -> Result<()> {
    if options.worker {
        println!("{}", serde_json::to_string(&measure(options)?)?);
        return Ok(());
    }
    let columns = options.races.iter().map(|&column| spawn(options, column));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    println!(
        "Tercet's speed over the peer's. SIMD level: {:?}.",
        *simd::CPU_LEVEL
    );
    for (title, group) in [
        ("tuned on", kernels::TUNED),
        ("held out", kernels::HELD_OUT),
    ] {
        let chosen = group.iter().copied().flatten();
        let chosen = Vec::from_iter(chosen.filter(|kernel| options.includes(kernel)));
        if !chosen.is_empty() {
            println!("\n{}", render(options, title, &chosen, &columns).trim_end());
        }
    }
    Ok(())
}

impl Options {
    fn includes(&self, kernel: &Kernel) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| name == kernel.name)
    }
}

/// Runs a race in a process of its own, since a process's pool has a fixed number of threads.
fn spawn(options: &Options, column: Column) -> Result<Timings> {
    let name = column.to_possible_value().context("a race has no name")?;
    let mut command = Command::new(env::current_exe()?);
    command.args(["everyday", "--worker", "--races", name.get_name()]);
    command
        .args(["--device", &options.device])
        .args(&options.names);
    match options.quick {
        true => command.arg("--quick"),
        false => command.args(["--rounds", &options.rounds.to_string()]),
    };
    if column == Column::Loop {
        command.env("TERCET_CPU_THREADS", "1");
    }
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(
        output.status.success(),
        "the race `{}` failed",
        name.get_name()
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn measure(options: &Options) -> Result<Timings> {
    let (device, peer) = match options.races[0] {
        Column::Loop => (&*options.device, Peer::Loop),
        Column::Rayon => (&*options.device, Peer::Rayon),
        Column::Host => ("host", Peer::Rayon),
    };
    simd::hold_to_baseline(device == "host");
    let race = Race {
        queue: Queue::on(&device.parse::<Device>()?)?,
        peer,
        rounds: if options.quick {
            0
        } else {
            options.rounds.get()
        },
    };
    let chosen = kernels::all().filter(|kernel| options.includes(kernel));
    let timings = chosen.map(|kernel| {
        let timings = (kernel.race)(&race).with_context(|| format!("in `{}`", kernel.name))?;
        Ok((kernel.name.to_owned(), timings))
    });
    timings.collect()
}

fn render(options: &Options, title: &str, kernels: &[&Kernel], columns: &[Timings]) -> String {
    let median = |timings: &[Timing], figure: fn(&Timing) -> f64| {
        crate::spread::Spread::of(timings.iter().map(figure)).map(|spread| spread.median)
    };
    let names = kernels.iter().map(|kernel| kernel.name);
    let names = [title]
        .into_iter()
        .chain(names)
        .chain(["geometric mean", "worst"]);
    let mut rows = Vec::from_iter(names.map(|name| vec![name.to_owned()]));
    for (race, timings) in options.races.iter().zip(columns) {
        let heading = match race {
            Column::Loop => [
                "loop, µs".to_owned(),
                format!("{}, one thread", options.device),
            ],
            Column::Rayon => ["rayon, µs".to_owned(), options.device.clone()],
            Column::Host => ["baseline rayon, µs".to_owned(), "host".to_owned()],
        };
        rows[0].extend(heading);
        let mut ratios = Vec::new();
        for (row, kernel) in rows[1..].iter_mut().zip(kernels) {
            let timings = &timings[kernel.name];
            let ratio = median(timings, |[ours, peers]| peers / ours);
            let seconds = median(timings, |&[_, peers]| peers);
            row.push(seconds.map_or_else(String::new, |seconds| format!("{:.1}", seconds * 1e6)));
            row.push(ratio.map_or("right".to_owned(), |ratio| format!("{ratio:.2}")));
            ratios.extend(ratio);
        }
        let logs = ratios.iter().map(|ratio| ratio.ln()).reduce(|a, b| a + b);
        let mean = logs.map(|sum| (sum / ratios.len() as f64).exp());
        let worst = ratios.into_iter().reduce(f64::min);
        for (row, ratio) in rows[kernels.len() + 1..].iter_mut().zip([mean, worst]) {
            let ratio = ratio.map_or_else(String::new, |ratio| format!("{ratio:.2}"));
            row.extend([String::new(), ratio]);
        }
    }
    table::render(&rows, 1)
}

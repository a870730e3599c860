//! Whether launches grow dearer beside many buffers, or leave memory behind.

use std::fs;
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tercet::prelude::*;

use crate::report::table;
use crate::spread::Spread;

const FEW: usize = 10;
const ROUNDS: usize = 11;

#[derive(clap::Args)]
pub struct Options {
    /// The devices to measure [default: all]
    #[arg(long, value_delimiter = ',')]
    device: Vec<Device>,
    /// The live buffers to compare with 10
    #[arg(long, default_value = "10000", value_parser = clap::value_parser!(u32).range(10..))]
    buffers: u32,
    /// The launches over which to watch memory
    #[arg(long, default_value = "1000000")]
    launches: NonZero<usize>,
}

#[kernel]
fn count(x: &mut u32) {
    *x = x.wrapping_add(1);
}

pub fn run(options: &Options) -> Result<()> {
    let Options {
        buffers, launches, ..
    } = options;
    let devices = Some(options.device.clone()).filter(|devices| !devices.is_empty());
    let mut rows = vec![vec![
        "device".into(),
        format!("µs with {FEW}"),
        format!("µs with {buffers}"),
        "ratio".into(),
        "KiB after a tenth".into(),
        format!("KiB after {launches}"),
    ]];
    for device in devices.unwrap_or_else(Device::all) {
        eprintln!("measuring {device:?}");
        rows.push(measure(&Queue::on(&device)?, options)?);
    }
    println!("The median cost of a launch by the number of live buffers, and resident memory.\n");
    print!("{}", table::render(&rows, 1));
    Ok(())
}

fn measure(queue: &Queue, options: &Options) -> Result<Vec<String>> {
    let live = |count| (0..count).map(|_| Buffer::filled_on(queue, 1, 0_u32));
    let mut used = live(FEW).collect::<Result<Vec<_>, _>>()?;
    let mut total = 0_u32;
    let mut microseconds = |launches: usize| -> Result<f64> {
        queue.wait()?;
        let start = Instant::now();
        for at in 0..launches {
            count::launch(queue, 1, used[at % FEW].each_mut())?;
        }
        queue.wait()?;
        total = total.wrapping_add(launches as u32);
        Ok(1e6 * start.elapsed().as_secs_f64() / launches as f64)
    };

    let (all, tenth) = (options.launches.get(), options.launches.get() / 10);
    microseconds(tenth)?;
    let early = resident_kib()?;
    microseconds(all - tenth)?;
    let late = resident_kib()?;

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let few = microseconds(all.div_ceil(100))?;
        let others = live(options.buffers as usize - FEW).collect::<Result<Vec<_>, _>>()?;
        rounds.push([few, microseconds(all.div_ceil(100))?]);
        drop(others);
        queue.device().release_memory();
    }
    let counted = (used.iter()).try_fold(0_u32, |sum, buffer| {
        buffer.to_vec().map(|values| sum.wrapping_add(values[0]))
    })?;
    ensure!(counted == total, "{counted} of {total} launches ran");
    let median = |part: fn(&[f64; 2]) -> f64| {
        Spread::of(rounds.iter().map(part))
            .map_or_else(String::new, |spread| format!("{:.2}", spread.median))
    };
    Ok(vec![
        queue.device().to_string(),
        median(|times| times[0]),
        median(|times| times[1]),
        median(|times| times[1] / times[0]),
        early.to_string(),
        late.to_string(),
    ])
}

fn resident_kib() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib = line.and_then(|line| line.split_whitespace().next()?.parse().ok());
    kib.context("/proc/self/status gives no resident size")
}

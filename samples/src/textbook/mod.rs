//! Classic kernels for work-groups, in safe Rust.

#![forbid(unsafe_code)]

mod kernels;
mod runs;

use anyhow::{Context, Result};
use tercet::prelude::*;

#[derive(clap::Args)]
pub struct Options {
    /// The side of a matrix; arrays have about its square
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(3..=8192))]
    size: u16,
}

pub fn run(queue: &Queue, options: &Options) -> Result<()> {
    println!("device     {:?}", queue.device());
    for (name, unit, run) in runs::ALL {
        let rate = run(queue, options.size.into()).with_context(|| format!("in `{name}`"))?;
        println!("{name:<10} {:.3} {unit}", rate / 1e9);
    }
    println!("check      all nine agree with plain Rust");
    Ok(())
}

//! Memory bandwidth: generic kernels.
//!
//! This is a variant of BabelStream, so its figures are not BabelStream results: the arrays' values
//! vary, and the dot product takes two passes in place of local memory.

mod arrays;
mod kernels;

use std::num::NonZero;

use anyhow::Result;
use tercet::Queue;

use crate::timing::Spread;
use arrays::{Arrays, OPERATIONS};
use kernels::Real;

#[derive(clap::Args)]
pub struct Options {
    /// The number of elements in each of the three arrays
    #[arg(long, default_value = "33554432")]
    size: NonZero<usize>,
    /// How many times to time each operation
    #[arg(long, default_value = "20")]
    repeats: NonZero<u32>,
    /// The type of the elements
    #[arg(long, value_enum, default_value_t = Precision::F64)]
    precision: Precision,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Precision {
    F32,
    F64,
}

pub fn run(queue: &Queue, options: &Options) -> Result<()> {
    match options.precision {
        Precision::F32 => measure::<f32>(queue, options),
        Precision::F64 => measure::<f64>(queue, options),
    }
}

fn measure<T: Real>(queue: &Queue, options: &Options) -> Result<()> {
    let &Options {
        size, repeats, csv, ..
    } = options;
    let mut arrays = Arrays::<T>::new(size.get())?;
    // The first round loads the kernels and moves the arrays to the device.
    arrays.round(queue)?;
    let rounds = (0..repeats.get()).map(|_| arrays.round(queue));
    let rounds = rounds.collect::<Result<Vec<_>, _>>()?;
    arrays.check()?;

    let (device, precision) = (queue.device(), std::any::type_name::<T>());
    if csv {
        println!(
            "operation,device,precision,size,repeats,best_gb_per_s,median_gb_per_s,worst_gb_per_s"
        );
    } else {
        println!("device  {device:?}");
        println!("arrays  3 x {size} {precision}, best of {repeats} (a BabelStream variant)");
    }
    for (at, (name, arrays)) in OPERATIONS.into_iter().enumerate() {
        let gigabytes = (arrays * size_of::<T>()) as f64 * size.get() as f64 / 1e9;
        let Spread { min, median, max } =
            Spread::of(rounds.iter().map(|round| gigabytes / round[at]));
        if csv {
            println!("{name},{device},{precision},{size},{repeats},{max:.3},{median:.3},{min:.3}");
        } else {
            println!("{name:<7} {max:.2} GB/s (median {median:.2}, worst {min:.2})");
        }
    }
    if !csv {
        println!("check   every element and the dot product agree with plain Rust");
    }
    Ok(())
}

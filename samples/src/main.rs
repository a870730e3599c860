//! Tercet's samples. Each checks its own result against plain Rust, and fails if they differ.

#![forbid(unsafe_code)]

mod cg;
mod edges;
mod halo;
mod md;
mod nbody;
mod output;
mod progress;
mod random;
mod stream;
mod textbook;
mod timing;
mod trace;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tercet::prelude::*;

/// Sample programs for Tercet.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// A device that `devices` lists [default: $TERCET_DEVICE, or else the best]
    #[arg(long, global = true)]
    device: Option<Device>,
    #[command(subcommand)]
    sample: Sample,
}

#[derive(Subcommand)]
enum Sample {
    /// Run the NAS CG benchmark, or solve a Matrix Market file by conjugate gradients
    Cg(cg::Options),
    /// List the devices that this program can use
    Devices,
    /// Split a stencil between two devices, and compare it with one
    Halo(halo::Options),
    /// Blur a PNG or JPEG, find its edges, and write them as a PNG
    Image(edges::Options),
    /// Simulate a Lennard-Jones liquid with cell lists, and check that it keeps its energy
    Md(md::Options),
    /// Simulate a disc of stars, report the drift in its energy, and draw it
    Nbody(nbody::Options),
    /// Measure memory bandwidth, with a variant of BabelStream
    Stream(stream::Options),
    /// Run and check nine classic kernels that use work-groups
    Textbook(textbook::Options),
    /// Render a scene by path tracing, to the same PNG on every device
    Trace(trace::Options),
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { device, sample }: Arguments) -> Result<()> {
    let queue = || device.as_ref().map_or_else(Queue::new, Queue::on);
    match sample {
        Sample::Cg(options) => cg::run(&queue()?, &options),
        Sample::Devices => {
            for device in Device::all() {
                println!("{device:<9} {} ({})", device.name(), device.driver());
            }
            Ok(())
        }
        Sample::Halo(options) => halo::run(&queue()?, &options),
        Sample::Image(options) => edges::run(&queue()?, &options),
        Sample::Md(options) => md::run(&queue()?, &options),
        Sample::Nbody(options) => nbody::run(&queue()?, &options),
        Sample::Stream(options) => stream::run(&queue()?, &options),
        Sample::Textbook(options) => textbook::run(&queue()?, &options),
        Sample::Trace(options) => trace::run(&queue()?, &options),
    }
}

/// Parses a finite number above zero.
fn positive(text: &str) -> Result<f32, &'static str> {
    let number = text.parse::<f32>().ok();
    number
        .filter(|number| number.is_finite() && *number > 0.0)
        .ok_or("expected a number above zero")
}

//! Heat flows through a plate whose rows are shared among MPI ranks, each with a device of its own.

mod plate;
#[path = "../../src/progress.rs"]
mod progress;
mod slab;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use tercet_mpi::mpi::collective::SystemOperation;
use tercet_mpi::mpi::topology::SimpleCommunicator;
use tercet_mpi::mpi::traits::*;

use plate::Plate;
use progress::Progress;
use slab::Slab;

/// Solves the heat equation over MPI. Start it with `mpiexec`; $TERCET_DEVICE chooses the devices.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The side of the plate
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    size: u32,
    /// How many steps to take
    #[arg(long, default_value = "500")]
    steps: NonZero<u32>,
}

fn main() {
    let options = Options::parse();
    tercet_mpi::run(|world| solve(world, options.size as usize, options.steps.get()));
}

fn solve(world: &SimpleCommunicator, size: usize, steps: u32) -> Result<()> {
    let (rank, ranks) = (world.rank(), world.size());
    ensure!(
        size >= ranks as usize,
        "each of the {ranks} ranks needs a row: give a larger --size"
    );
    let (plate, rows) = (Plate { size }, tercet_mpi::rows_for_rank(world, size));
    let mut slab = Slab::new(world, plate, rows.clone())?;
    println!(
        "rank {rank:<4} rows {rows:?} on {:?}",
        slab.queue().device()
    );

    let (start, mut progress, mut hidden) = (Instant::now(), Progress::start(), 0);
    for step in 1..=steps {
        hidden += u64::from(slab.step()?);
        if rank == 0 {
            progress.show(format_args!("step {step} of {steps}"));
        }
    }
    slab.queue().wait()?;
    let seconds = start.elapsed().as_secs_f64();
    drop(progress);

    // Hashes combine by exclusive or, so the checksum does not depend on how the rows are shared.
    let (mut checksum, mut error) = (0, 0.0_f64);
    for (at, cell) in (rows.start * size..).zip(slab.cells()?) {
        let mut hasher = DefaultHasher::new();
        (at, cell.to_bits()).hash(&mut hasher);
        checksum ^= hasher.finish();
        let (y, x) = (1 + at / size, 1 + at % size);
        let exact = plate.exact(steps, y, x);
        ensure!(
            (cell - exact).abs() < 1e-12 + 1e-14 * f64::from(steps),
            "the cell in row {y} and column {x} is {cell}, and should be {exact}"
        );
        error = error.max((cell - exact).abs());
    }

    let checksum = combine(world, checksum, SystemOperation::bitwise_xor());
    let error = combine(world, error, SystemOperation::max());
    let seconds = combine(world, seconds, SystemOperation::max());
    let hidden = combine(world, hidden, SystemOperation::sum());
    if rank == 0 {
        let rate = (size as f64).powi(2) * f64::from(steps) / seconds / 1e6;
        let share = 100.0 * hidden as f64 / f64::from(steps) / f64::from(ranks);
        println!("rate      {rate:.1} million cells/s");
        println!("overlap   {share:.0}% of exchanges were over before the inner rows");
        println!("checksum  {checksum:016x}");
        println!("check     every cell is within {error:.1e} of the exact solution");
    }
    Ok(())
}

fn combine<T: Equivalence + Copy>(world: &SimpleCommunicator, own: T, how: SystemOperation) -> T {
    let mut all = own;
    world.all_reduce_into(&own, &mut all, how);
    all
}

//! An exchange does not wait for work on the inner rows: here that work ends only after the exchange.

use std::sync::mpsc;

use mpi::topology::Communicator;
use tercet::prelude::*;
use tercet_mpi::{Halo, device_for_rank};

const ROW: usize = 1024;

fn main() -> tercet::Result<()> {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    let device = device_for_rank(&world)?;
    let queue = Queue::builder().device(&device).out_of_order().build()?;

    // A halo, three rows and a halo.
    let mut slab = Buffer::filled(5 * ROW, -1);
    queue
        .fill(&mut slab.part_mut(ROW..4 * ROW)?, world.rank())?
        .wait()?;
    let (release, held) = mpsc::channel::<()>();
    let inner = queue.host_task(&mut *slab.part_mut(2 * ROW..3 * ROW)?, move |_| {
        _ = held.recv()
    })?;
    Halo::new(&world, ROW).exchange(&mut slab)?;
    assert!(!inner.is_complete());
    drop(release);

    let cells = slab.to_vec()?;
    println!(
        "rank {} lies between {} and {}",
        world.rank(),
        cells[0],
        cells[4 * ROW]
    );
    queue.wait()
}

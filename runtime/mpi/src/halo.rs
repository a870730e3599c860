//! An array whose rows are dealt out to the ranks in slabs.

use std::ops::Range;
use std::thread;

use mpi::request::{self, Request, Scope};
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::traits::{Destination, Equivalence, Source};
use tercet::{Element, Result, Span};

/// This rank's share of `0..rows`. Shares follow the ranks' order, and differ by at most one row.
pub fn rows_for_rank(world: &impl Communicator, rows: usize) -> Range<usize> {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let start = |rank: usize| rank * (rows / ranks) + rank.min(rows % ranks);
    start(rank)..start(rank + 1)
}

/// Keeps the two ends of a slab, its halos, equal to the nearest elements of the neighbours' slabs.
///
/// A slab is a halo, the rank's own elements, and another halo. The first rank's first halo and the
/// last rank's last are left alone, so they can hold a boundary's values.
pub struct Halo<T> {
    /// A duplicate, so that no message of the caller's can be taken for a halo.
    world: SimpleCommunicator,
    len: usize,
    arrived: [Vec<T>; 2],
}

impl<T: Element + Equivalence + Default> Halo<T> {
    /// For halos of `len` elements, such as a row. Every rank must call it, with the same `len`.
    pub fn new(world: &impl Communicator, len: usize) -> Self {
        Self {
            world: world.duplicate(),
            len,
            arrived: [(); 2].map(|()| vec![T::default(); len]),
        }
    }

    /// Sends the outermost of this rank's own elements, and fills the halos. Every rank must call it.
    ///
    /// It waits for the neighbours, and for the tasks that use those elements. So launch the outer
    /// rows, then the rest, and then exchange: the rest is computed meanwhile.
    ///
    /// # Panics
    /// If the rank has fewer elements of its own than a halo has.
    pub fn exchange(&mut self, slab: &mut Span<T>) -> Result<()> {
        let (len, end, rank) = (self.len, slab.len(), self.world.rank());
        assert!(
            end / 3 >= len,
            "a slab of {end} elements is too short for halos of {len}"
        );
        let sides = [
            (rank - 1, len..2 * len, 0..len),
            (rank + 1, end - 2 * len..end - len, end - len..end),
        ];
        let sides = sides.map(|side| (0..self.world.size()).contains(&side.0).then_some(side));

        // Whatever can fail comes first: a request must not outlive its scope.
        let mut leaving = Vec::new();
        for (_, own, _) in sides.iter().flatten() {
            leaving.push(slab.part(own.clone())?.to_vec()?);
        }
        request::scope(|scope| {
            let neighbours = sides.iter().flatten().map(|side| side.0);
            let mut requests = Vec::new();
            for ((rank, leaving), arrived) in neighbours.zip(&leaving).zip(&mut self.arrived) {
                let neighbour = self.world.process_at_rank(rank);
                requests.push(neighbour.immediate_receive_into(scope, &mut arrived[..]));
                requests.push(neighbour.immediate_send(scope, &leaving[..]));
            }
            requests.into_iter().for_each(finish);
        });
        for ((_, _, halo), arrived) in sides.into_iter().flatten().zip(&self.arrived) {
            slab.part_mut(halo)?.copy_from_slice(arrived)?;
        }
        Ok(())
    }
}

/// `MPI_Wait` would spin, and keep a core from the kernels that it should overlap with.
fn finish<'a, T>(mut request: Request<'a, [T], impl Scope<'a>>) {
    while let Err(pending) = request.test() {
        request = pending;
        thread::yield_now();
    }
}

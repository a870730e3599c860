//! Starting and ending MPI.

use std::fmt::Display;
use std::io::{Write, stderr};
use std::panic::{self, AssertUnwindSafe};
use std::process;

use mpi::Threading;
use mpi::topology::{Communicator, SimpleCommunicator};

/// Starts MPI, calls `job` with the world, and ends MPI.
///
/// If `job` fails or panics, the process says why and exits with MPI still running, at which
/// `mpiexec` ends every rank. The others would otherwise wait for this one for ever.
///
/// # Panics
/// If MPI was started before.
pub fn run<T, E: Display>(job: impl FnOnce(&SimpleCommunicator) -> Result<T, E>) -> T {
    // Tercet has threads of its own, but they never call MPI.
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI was started before");
    let world = universe.world();
    match panic::catch_unwind(AssertUnwindSafe(|| job(&world))) {
        Ok(Ok(result)) => return result,
        Ok(Err(error)) => {
            // One write, so that the ranks' lines do not mix.
            let line = format!("error: rank {}: {error:#}\n", world.rank());
            let _ = stderr().write_all(line.as_bytes());
        }
        Err(_already_printed) => {}
    }
    // `MPI_Abort` can end the job before that line has reached the terminal.
    process::exit(1)
}

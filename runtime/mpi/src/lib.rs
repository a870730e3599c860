//! Tercet on a cluster: a device for each MPI rank, and halo exchange between buffers.
//!
//! - Rows travel through the host's memory, so any MPI serves, and the ranks' devices may differ.
//! - MPI is called only on the thread that started it.
//! - An exchange waits only for the tasks that use its rows, so it overlaps with all others.

mod device;
mod halo;
mod job;

pub use device::device_for_rank;
pub use halo::{Halo, rows_for_rank};
pub use job::run;
pub use mpi;

// Runs the manual's examples. With no other doc comment, a failure names the page and its line.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/mpi.md")]
struct Manual;

//! Those who run the plans: Tercet and its peers.

pub mod cuda;
mod dpcpp;
mod field;
mod native;
mod nvidia;
pub mod offload;
mod openblas;
mod opencl;
mod taichi;
mod threads;
mod worker;

use std::time::Instant;

use anyhow::Result;

use crate::array::Array;
use crate::plans::Plan;
use crate::problem::Problem;
pub use field::{Entrant, Role, entrants};

/// A language or runtime that is installed.
pub trait Peer {
    /// Its version, and what it runs on.
    fn about(&self) -> String;

    /// Builds its version of a plan, with a copy of the problem's arrays.
    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>>;
}

/// One peer's version of one plan, ready to run.
pub trait Contender {
    /// The seconds for so many calls, each of which is waited for.
    fn time(&mut self, calls: u64) -> Result<f64>;

    fn output(&mut self) -> Result<Array>;

    /// The process that it runs in, if that is another.
    fn process(&self) -> Option<u32> {
        None
    }
}

fn repeat(calls: u64, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..calls {
        call()?;
    }
    Ok(start.elapsed().as_secs_f64())
}

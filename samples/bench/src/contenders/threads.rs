//! Plain Rust on rayon's threads.

use anyhow::Result;
use rdst::RadixSort as _;
use voracious_radix_sort::RadixSort as _;

use super::{Contender, Peer, repeat};
use crate::array::Array;
use crate::plans::Plan;
use crate::plans::library::copied;
use crate::problem::Problem;

pub struct Rayon;

impl Peer for Rayon {
    fn about(&self) -> String {
        format!("{} threads", rayon::current_num_threads())
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        Ok(loops(problem, plan.rayon))
    }
}

/// A crate's parallel sort of words.
pub struct Sorter(fn(&mut [u32]));

pub const RDST: Sorter = Sorter(|words| words.radix_sort_unstable());
pub const VORACIOUS: Sorter = Sorter(|words| words.voracious_mt_sort(rayon::current_num_threads()));

impl Peer for Sorter {
    fn about(&self) -> String {
        Rayon.about()
    }

    fn enter(&self, _: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let sort = self.0;
        Ok(loops(problem, move |inputs, out, _| {
            sort(copied(inputs, out))
        }))
    }
}

/// A contender that calls `run` with the inputs, the output and `n`.
pub fn loops(
    problem: &Problem,
    run: impl Fn(&[Array], &mut Array, usize) + Send + Sync + 'static,
) -> Box<dyn Contender> {
    Box::new(Loops {
        run,
        inputs: problem.inputs.clone(),
        output: Array::poisoned(problem.expected.bytes().len()),
        n: problem.n,
    })
}

struct Loops<F> {
    run: F,
    inputs: Vec<Array>,
    output: Array,
    n: usize,
}

impl<F: Fn(&[Array], &mut Array, usize) + Send + Sync> Contender for Loops<F> {
    fn time(&mut self, calls: u64) -> Result<f64> {
        // From inside the pool, the calling thread works and does not go to sleep.
        rayon::scope(|_| {
            repeat(calls, || {
                (self.run)(&self.inputs, &mut self.output, self.n);
                Ok(())
            })
        })
    }

    fn output(&mut self) -> Result<Array> {
        Ok(self.output.clone())
    }
}

//! Plain Rust on rayon's threads.

use anyhow::Result;

use super::{Contender, Peer, repeat};
use crate::array::Array;
use crate::plans::Plan;
use crate::problem::Problem;

pub struct Rayon;

impl Peer for Rayon {
    fn about(&self) -> String {
        format!("{} threads", rayon::current_num_threads())
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        Ok(Box::new(Loops {
            run: plan.rayon,
            inputs: problem.inputs.clone(),
            output: Array::poisoned(problem.expected.bytes().len()),
            n: problem.n,
        }))
    }
}

struct Loops {
    run: fn(&[Array], &mut Array, usize),
    inputs: Vec<Array>,
    output: Array,
    n: usize,
}

impl Contender for Loops {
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

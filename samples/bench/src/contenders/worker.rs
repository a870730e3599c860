//! A peer in a process of its own, because it brings its own LLVM, TBB or interpreter.
//!
//! Its arguments are the plan's name, `n`, the output's bytes and each input's. It reads the inputs
//! from its standard input, and then a `u64` for each request. To a number of calls it answers with
//! their seconds, as an `f64`, and to zero with the output.

use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};

use super::Contender;
use crate::array::Array;
use crate::plans::Plan;
use crate::problem::Problem;

const ENDED: &str = "its process ended";

pub struct Worker {
    child: Child,
    requests: ChildStdin,
    answers: ChildStdout,
    output_bytes: usize,
}

impl Worker {
    pub fn start(
        mut command: Command,
        plan: &Plan,
        problem: &Problem,
    ) -> Result<Box<dyn Contender>> {
        let output_bytes = problem.expected.bytes().len();
        let inputs = problem.inputs.iter().map(|input| input.bytes().len());
        let numbers = [problem.n, output_bytes].into_iter().chain(inputs);
        command
            .arg(plan.name)
            .args(numbers.map(|number| number.to_string()));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (requests, answers) = child.stdin.take().zip(child.stdout.take()).context(ENDED)?;
        let mut worker = Self {
            child,
            requests,
            answers,
            output_bytes,
        };
        for input in &problem.inputs {
            worker.requests.write_all(input.bytes()).context(ENDED)?;
        }
        Ok(Box::new(worker))
    }

    fn ask(&mut self, request: u64, answer: &mut [u8]) -> Result<()> {
        self.requests
            .write_all(&request.to_ne_bytes())
            .context(ENDED)?;
        self.answers.read_exact(answer).context(ENDED)
    }
}

impl Contender for Worker {
    fn time(&mut self, calls: u64) -> Result<f64> {
        let mut seconds = [0; 8];
        self.ask(calls, &mut seconds)?;
        Ok(f64::from_ne_bytes(seconds))
    }

    fn output(&mut self) -> Result<Array> {
        let mut array = Array::poisoned(self.output_bytes);
        self.ask(0, array.get_mut())?;
        Ok(array)
    }

    fn process(&self) -> Option<u32> {
        Some(self.child.id())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

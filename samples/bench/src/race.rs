//! Runs one plan: each contender is checked, and then they take turns.

use anyhow::Result;

use crate::contenders::{Contender, Entrant};
use crate::idle;
use crate::plans::Plan;
use crate::problem::Problem;

/// A turn repeats a short call for about this long.
const TURN_SECONDS: f64 = 0.03;

pub struct Race {
    pub plan: &'static Plan,
    pub n: usize,
    pub work: f64,
    /// One for each entrant that has a version of the plan.
    pub results: Vec<(&'static str, Outcome)>,
}

pub enum Outcome {
    /// The check's largest error, and the seconds that a call took in each round.
    Right {
        error: f32,
        seconds: Vec<f64>,
    },
    /// It is not installed.
    Missing,
    Failed(String),
}

struct Runner {
    contender: Box<dyn Contender>,
    /// Its place among the results.
    place: usize,
    calls: u64,
}

impl Race {
    /// With no rounds, it only checks.
    pub fn run(
        plan: &'static Plan,
        problem: &Problem,
        entrants: &[Entrant],
        rounds: usize,
    ) -> Self {
        let (mut results, mut runners) = (Vec::new(), Vec::new());
        for entrant in entrants.iter().filter(|entrant| entrant.has(plan)) {
            let entered = entrant
                .peer
                .as_ref()
                .map(|peer| check(peer.enter(plan, problem)?, problem));
            let outcome = match entered {
                Err(_) => Outcome::Missing,
                Ok(Err(error)) => failure(&error),
                Ok(Ok((contender, error))) => {
                    idle::wait(contender.process());
                    runners.push(Runner {
                        contender,
                        place: results.len(),
                        calls: 0,
                    });
                    Outcome::Right {
                        error,
                        seconds: Vec::new(),
                    }
                }
            };
            results.push((entrant.name, outcome));
        }
        for _ in 0..rounds {
            for runner in &mut runners {
                let (name, outcome) = &mut results[runner.place];
                let Outcome::Right { seconds, .. } = outcome else {
                    continue;
                };
                match runner.turn() {
                    Ok(time) => seconds.push(time),
                    Err(error) => *outcome = failure(&error),
                }
                if !idle::wait(runner.contender.process()) {
                    eprintln!("warning: threads were still running a second after {name}'s turn");
                }
            }
            // So that nobody always follows the same contender.
            runners.reverse();
        }
        Self {
            plan,
            n: problem.n,
            work: problem.work,
            results,
        }
    }

    /// A contender's seconds in each round, if it was timed.
    pub fn seconds(&self, name: &str) -> Option<&[f64]> {
        match self.outcome(name)? {
            Outcome::Right { seconds, .. } if !seconds.is_empty() => Some(seconds),
            _ => None,
        }
    }

    pub fn outcome(&self, name: &str) -> Option<&Outcome> {
        self.results
            .iter()
            .find(|result| result.0 == name)
            .map(|result| &result.1)
    }
}

/// The first call compiles and moves data. The second shows that a call can be repeated.
fn check(
    mut contender: Box<dyn Contender>,
    problem: &Problem,
) -> Result<(Box<dyn Contender>, f32)> {
    contender.time(2)?;
    let error = problem.check(&contender.output()?)?;
    Ok((contender, error))
}

fn failure(error: &anyhow::Error) -> Outcome {
    Outcome::Failed(format!("{error:#}"))
}

impl Runner {
    /// The seconds for one call.
    fn turn(&mut self) -> Result<f64> {
        if self.calls == 0 {
            self.calibrate()?;
        }
        // Wakes the workers and refills the caches, where a call is so short that these matter.
        if self.calls > 1 {
            self.contender.time(self.calls.div_ceil(4))?;
        }
        Ok(self.contender.time(self.calls)? / self.calls as f64)
    }

    fn calibrate(&mut self) -> Result<()> {
        // Reading the result may have moved it, so that the next call is slow.
        self.contender.time(1)?;
        let mut calls = 1;
        loop {
            let seconds = self.contender.time(calls)?;
            if seconds > TURN_SECONDS / 4.0 {
                self.calls = ((calls as f64 * TURN_SECONDS / seconds).round() as u64).max(1);
                return Ok(());
            }
            calls *= 4;
        }
    }
}

//! What a run found, as a table, as JSON and as a plot.

mod comparison;
pub mod json;
pub mod plot;
pub mod table;
pub mod text;

use crate::contenders::Entrant;
use crate::race::{Outcome, Race};
use crate::spread::Spread;

pub struct Report {
    pub device: String,
    pub rounds: usize,
    pub entrants: Vec<Entrant>,
    pub races: Vec<Race>,
}

impl Report {
    /// A line for each contender that failed in a plan.
    pub fn failures(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for race in &self.races {
            for (name, outcome) in &race.results {
                if let Outcome::Failed(reason) = outcome {
                    lines.push(format!("{name} in {}: {reason}", race.plan.name));
                }
            }
        }
        lines
    }
}

/// A contender's rate or latency, in the plan's unit.
fn figure(race: &Race, name: &str) -> Option<Spread> {
    let seconds = race.seconds(name)?.iter();
    Spread::of(seconds.map(|&time| race.plan.unit.figure(race.work, time)))
}

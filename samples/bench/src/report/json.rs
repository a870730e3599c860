//! The report for programs, with every round's time.

use serde_json::{Map, Value, json};

use super::comparison::{Comparison, Ratio};
use super::{Report, figure};
use crate::race::{Outcome, Race};
use crate::spread::Spread;

pub fn render(report: &Report) -> String {
    let contenders = report.entrants.iter().map(|entrant| match &entrant.peer {
        Ok(peer) => json!({ "name": entrant.name, "about": peer.about() }),
        Err(reason) => json!({ "name": entrant.name, "not_measured": format!("{reason:#}") }),
    });
    let whole = json!({
        "device": report.device,
        "rounds": report.rounds,
        "contenders": Value::from_iter(contenders),
        "plans": Value::from_iter(report.races.iter().map(plan)),
        "comparisons": Value::from_iter(Comparison::all(report).iter().map(comparison)),
    });
    format!("{whole:#}\n")
}

fn plan(race: &Race) -> Value {
    let result = |(name, outcome): &(&str, Outcome)| {
        let value = match outcome {
            Outcome::Right { error, seconds } => json!({
                "status": "right",
                "error": error,
                "seconds": seconds,
                "figure": figure(race, name).map(spread),
            }),
            Outcome::Missing => json!({ "status": "not measured" }),
            Outcome::Failed(reason) => json!({ "status": "failed", "reason": reason }),
        };
        (name.to_string(), value)
    };
    json!({
        "name": race.plan.name,
        "n": race.n,
        "floats": race.plan.mode.name(),
        "unit": race.plan.unit.name(),
        "results": Map::from_iter(race.results.iter().map(result)),
    })
}

fn comparison(comparison: &Comparison) -> Value {
    let ratio = |ratio: &Ratio| json!({ "plan": ratio.plan, "peer": ratio.peer, "ratio": spread(ratio.spread) });
    json!({
        "subject": comparison.subject,
        "against": comparison.against,
        "speeds": Value::from_iter(comparison.speeds.iter().map(ratio)),
        "geometric_mean": comparison.geometric_mean(),
        "worst": comparison.worst().map(ratio),
        "times": Value::from_iter(comparison.latencies.iter().map(ratio)),
    })
}

fn spread(Spread { min, median, max }: Spread) -> Value {
    json!({ "min": min, "median": median, "max": max })
}

//! The report for a terminal.

use super::comparison::{Comparison, Ratio};
use super::{Report, figure, table};
use crate::race::{Outcome, Race};
use crate::spread::Spread;

const NOT_MEASURED: &str = "not measured";

pub fn render(report: &Report) -> String {
    let mut text = String::new();
    for entrant in &report.entrants {
        let about = match &entrant.peer {
            Ok(peer) => peer.about(),
            Err(reason) => format!("{NOT_MEASURED}: {reason:#}"),
        };
        text += &format!("{:<13} {about}\n", entrant.name);
    }
    if report.rounds == 0 {
        return text + "\n" + &figures(report);
    }
    text += &format!(
        "\nMedians of {} rounds, with half their range.\n\n",
        report.rounds
    );
    text += &figures(report);
    let comparisons = Comparison::all(report);
    if !comparisons.is_empty() {
        text += "\nTercet's speed over its peer's within a round: median (lowest-highest).\n\n";
        text += &ratios(report, &comparisons);
    }
    text
}

fn figures(report: &Report) -> String {
    let names = report.entrants.iter().map(|entrant| entrant.name);
    let heading = ["plan", "floats", "unit"].into_iter().chain(names.clone());
    let mut rows = vec![Vec::from_iter(heading.map(String::from))];
    for race in &report.races {
        let words =
            [race.plan.name, race.plan.mode.name(), race.plan.unit.name()].map(String::from);
        rows.push(
            words
                .into_iter()
                .chain(names.clone().map(|name| cell(race, name)))
                .collect(),
        );
    }
    table::render(&rows, 3)
}

fn cell(race: &Race, name: &str) -> String {
    match (race.outcome(name), figure(race, name)) {
        (_, Some(Spread { min, median, max })) => {
            let decimals = (2.0 - median.log10().floor()).clamp(0.0, 6.0) as usize;
            format!("{median:.decimals$} ±{:.0}%", 50.0 * (max - min) / median)
        }
        (Some(Outcome::Right { .. }), None) => "right".into(),
        (Some(Outcome::Missing), None) => NOT_MEASURED.into(),
        (Some(Outcome::Failed(_)), None) => "FAILED".into(),
        (None, None) => "-".into(),
    }
}

fn ratios(report: &Report, comparisons: &[Comparison]) -> String {
    let row = |title: &str, cell: &dyn Fn(&Comparison) -> Option<String>| {
        let cells = comparisons
            .iter()
            .map(|comparison| cell(comparison).unwrap_or_else(|| NOT_MEASURED.into()));
        Vec::from_iter([title.to_owned()].into_iter().chain(cells))
    };
    let mut rows = vec![row("plan", &|comparison| {
        Some(format!("{} / {}", comparison.subject, comparison.against))
    })];
    let (mut latencies, mut has_speeds) = (Vec::new(), false);
    for plan in report.races.iter().map(|race| race.plan) {
        let describe = |comparison: &Comparison| {
            let Ratio { peer, spread, .. } = comparison
                .speeds
                .iter()
                .chain(&comparison.latencies)
                .find(|ratio| ratio.plan == plan.name)?;
            let figures = format!("{:.2} ({:.2}-{:.2})", spread.median, spread.min, spread.max);
            Some(if *peer == comparison.against {
                figures
            } else {
                format!("{figures} {peer}")
            })
        };
        if plan.unit == crate::plans::Unit::Latency {
            latencies.push(row(&format!("{}, as times", plan.name), &describe));
        } else {
            has_speeds = true;
            rows.push(row(plan.name, &describe));
        }
    }
    if has_speeds {
        rows.push(row("geometric mean", &|comparison| {
            Some(format!(
                "{:.2} in {} plans",
                comparison.geometric_mean()?,
                comparison.speeds.len()
            ))
        }));
        rows.push(row("worst plan", &|comparison| {
            comparison
                .worst()
                .map(|ratio| format!("{:.2} {}", ratio.spread.median, ratio.plan))
        }));
    }
    rows.extend(latencies);
    table::render(&rows, usize::MAX)
}

//! The report as SVG: a panel for each plan, with a bar for each contender.

use super::{Report, figure};
use crate::contenders::Role;
use crate::plans::Unit;
use crate::race::{Outcome, Race};

const COLUMNS: usize = 3;
const PANEL_WIDTH: usize = 330;
const LINE: usize = 15;
const LABEL_WIDTH: f64 = 85.0;
const BAR_WIDTH: f64 = 180.0;

pub fn render(report: &Report) -> String {
    let device = report.device.replace('&', "&amp;").replace('<', "&lt;");
    let title = format!("{device}: medians and ranges of {} rounds", report.rounds);
    let (mut body, mut top) = (format!(r#"<text x="10" y="18">{title}</text>"#), 3 * LINE);
    for row in report.races.chunks(COLUMNS) {
        for (column, race) in row.iter().enumerate() {
            let (left, panel) = (10 + column * PANEL_WIDTH, panel(report, race));
            body += &format!("\n<g transform=\"translate({left} {top})\">{panel}</g>");
        }
        top += LINE * (2 + row.iter().map(|race| race.results.len()).max().unwrap_or(0));
    }
    let size = format!(r#"width="{}" height="{top}""#, COLUMNS * PANEL_WIDTH + 10);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">
<rect {size} fill="white"/>
{body}
</svg>
"#
    )
}

fn panel(report: &Report, race: &Race) -> String {
    let (name, unit) = (race.plan.name, race.plan.unit.name());
    let note = if race.plan.unit == Unit::Latency {
        " (less is better)"
    } else {
        ""
    };
    let mut text = format!(r#"<text font-weight="bold">{name}, {unit}{note}</text>"#);
    let figures = race
        .results
        .iter()
        .filter_map(|(name, _)| figure(race, name));
    let most = figures.map(|spread| spread.max).fold(0.0, f64::max);
    let place = |value: f64| LABEL_WIDTH + BAR_WIDTH * value / most;
    for (line, (name, outcome)) in race.results.iter().enumerate() {
        let y = (line + 1) * LINE;
        text += &format!("\n<text y=\"{y}\">{name}</text>");
        let Some(spread) = figure(race, name) else {
            let word = if let Outcome::Failed(_) = outcome {
                "failed"
            } else {
                "not measured"
            };
            text += &format!(r#"<text x="{LABEL_WIDTH}" y="{y}">{word}</text>"#);
            continue;
        };
        let is_peer = report
            .entrants
            .iter()
            .any(|entrant| entrant.name == *name && entrant.role == Role::Peer);
        let colour = if is_peer { "#a9b4c0" } else { "#e07b39" };
        let [low, middle, high] = [spread.min, spread.median, spread.max].map(place);
        let (top, width, after) = (y - 10, middle - LABEL_WIDTH, high + 4.0);
        text += &format!(
            r#"<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1}" height="12" fill="{colour}"/>"#
        );
        text += &format!(
            r#"<path d="M{low:.1} {}H{high:.1}" stroke="black"/>"#,
            y - 4
        );
        text += &format!(
            r#"<text x="{after:.1}" y="{y}">{:.2}</text>"#,
            spread.median
        );
    }
    text
}

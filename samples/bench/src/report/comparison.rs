//! Tercet's speed over a peer's.

use super::Report;
use crate::contenders::Role;
use crate::plans::Unit;
use crate::race::Race;
use crate::spread::Spread;

/// One of Tercet's entrants, in every plan that both it and a peer were timed in.
pub struct Comparison {
    pub subject: &'static str,
    pub against: &'static str,
    /// Its speed over the peer's, so more is better.
    pub speeds: Vec<Ratio>,
    /// Its time over the peer's, so less is better.
    pub latencies: Vec<Ratio>,
}

pub struct Ratio {
    pub plan: &'static str,
    pub peer: &'static str,
    /// Of the ratios within each round.
    pub spread: Spread,
}

impl Comparison {
    pub fn all(report: &Report) -> Vec<Self> {
        let peers = report
            .entrants
            .iter()
            .filter(|entrant| entrant.role == Role::Peer);
        let peers = Vec::from_iter(peers.map(|entrant| entrant.name));
        let compare = |entrant: &crate::contenders::Entrant| {
            Self::of(entrant.name, entrant.role, &peers, &report.races)
        };
        report.entrants.iter().filter_map(compare).collect()
    }

    fn of(
        subject: &'static str,
        role: Role,
        peers: &[&'static str],
        races: &[Race],
    ) -> Option<Self> {
        let (against, rivals, baseline) = match &role {
            Role::Peer => return None,
            Role::Against(peer) => (*peer, std::slice::from_ref(peer), *peer),
            Role::AgainstFastest(peer) => ("the fastest peer", peers, *peer),
        };
        let (mut speeds, mut latencies) = (Vec::new(), Vec::new());
        for race in races {
            let ratio = |peer, above, below| {
                let rounds = race.seconds(above)?.iter().zip(race.seconds(below)?);
                let spread = Spread::of(rounds.map(|(above, below)| above / below))?;
                Some(Ratio {
                    plan: race.plan.name,
                    peer,
                    spread,
                })
            };
            match race.plan.unit {
                Unit::Latency => latencies.extend(ratio(baseline, subject, baseline)),
                Unit::Rate(_) => {
                    speeds.extend(fastest(race, rivals).and_then(|peer| ratio(peer, peer, subject)))
                }
            }
        }
        Some(Self {
            subject,
            against,
            speeds,
            latencies,
        })
    }

    pub fn geometric_mean(&self) -> Option<f64> {
        let logs = self.speeds.iter().map(|ratio| ratio.spread.median.ln());
        (logs.len() > 0).then(|| (logs.sum::<f64>() / self.speeds.len() as f64).exp())
    }

    pub fn worst(&self) -> Option<&Ratio> {
        self.speeds
            .iter()
            .min_by(|a, b| a.spread.median.total_cmp(&b.spread.median))
    }
}

pub fn fastest(race: &Race, names: &[&'static str]) -> Option<&'static str> {
    let median = |&name| {
        Some((
            name,
            Spread::of(race.seconds(name)?.iter().copied())?.median,
        ))
    };
    let best = names
        .iter()
        .filter_map(median)
        .min_by(|a, b| a.1.total_cmp(&b.1));
    best.map(|(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plans;
    use crate::race::Outcome;

    fn race(plan: &str, [ours, a, b]: [[f64; 3]; 3]) -> Race {
        let timed = |seconds: [f64; 3]| Outcome::Right {
            error: 0.0,
            seconds: seconds.to_vec(),
        };
        Race {
            plan: plans::ALL.iter().find(|known| known.name == plan).unwrap(),
            n: 1,
            work: 1.0,
            results: vec![
                ("ours", timed(ours)),
                ("a", timed(a)),
                ("b", timed(b)),
                ("c", Outcome::Missing),
            ],
        }
    }

    #[test]
    fn each_plan_is_compared_with_its_own_fastest_peer() {
        let races = [
            race("copy", [[1.0, 2.0, 1.0], [8.0, 16.0, 0.5], [9.0; 3]]),
            race("hash", [[2.0; 3], [4.0; 3], [1.0; 3]]),
            race("launch", [[6.0; 3], [2.0; 3], [1.0; 3]]),
        ];
        let found =
            Comparison::of("ours", Role::AgainstFastest("a"), &["a", "b", "c"], &races).unwrap();
        let medians = |ratios: &[Ratio]| {
            Vec::from_iter(ratios.iter().map(|ratio| (ratio.peer, ratio.spread.median)))
        };
        assert_eq!(medians(&found.speeds), [("a", 8.0), ("b", 0.5)]);
        assert_eq!(medians(&found.latencies), [("a", 3.0)]);
        assert!((found.geometric_mean().unwrap() - 2.0).abs() < 1e-12);
        assert_eq!(found.worst().unwrap().plan, "hash");

        let absent = Comparison::of("ours", Role::Against("c"), &["a", "b", "c"], &races).unwrap();
        assert_eq!(absent.geometric_mean(), None);
    }
}

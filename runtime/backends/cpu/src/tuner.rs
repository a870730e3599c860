//! Finds the fastest of a kernel's forms, by timing them on pieces of its real launches.
//!
//! All forms give the same results, so no item runs twice. A *round* runs one piece in each form. The
//! pieces are neighbours, and so have about the same work. A *trial* is a few rounds, of which the
//! median decides. Trials recur, because the arguments may change.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use tercet_bundle::Block;

use crate::pieces::{GRAIN, Pieces};

const ROUNDS: usize = 5;
/// Pieces grow until the fastest takes this long, or until a round needs a whole block.
const MIN_PIECE_TIME: Duration = Duration::from_micros(4);
/// The pause after a trial is this many times what it lost to slower forms.
const PAUSE_FACTOR: u32 = 100;
const MIN_PAUSE: Duration = Duration::from_millis(5);
/// A form replaces the current one if it takes less than this share of the time.
const MAX_TIME_RATIO: f64 = 0.95;

/// The choice among one kernel's forms, which all its launches share.
pub(crate) struct Tuner {
    best: AtomicUsize,
    /// When the next trial starts, in nanoseconds.
    due: AtomicU64,
    /// One thread at a time runs the trial, and the others the best form so far.
    trial: Mutex<Trial>,
}

struct Trial {
    forms: usize,
    piece_items: usize,
    /// The time and the number of items of each form in the current round, once it has run.
    round: Vec<Option<(Duration, usize)>>,
    /// The seconds for an item in each form, for each finished round.
    rounds: Vec<Vec<f64>>,
    lost: Duration,
}

impl Tuner {
    /// Starts with the first form, which the compiler expects to be fastest.
    pub(crate) fn new(forms: usize) -> Self {
        Self {
            best: AtomicUsize::new(0),
            due: AtomicU64::new(0),
            trial: Mutex::new(Trial::new(forms)),
        }
    }

    /// Calls `run` with disjoint pieces of `block` and a form for each, until they cover it or it
    /// breaks.
    pub(crate) fn run(
        &self,
        block: &Block,
        now: impl Fn() -> Duration,
        mut run: impl FnMut(&Block, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let is_due = now().as_nanos() >= self.due.load(Relaxed).into();
        let Some(mut trial) = is_due.then(|| self.trial.try_lock().ok()).flatten() else {
            return run(block, self.best.load(Relaxed));
        };
        let mut pieces = Pieces::of(block);
        let max_piece_items = (pieces.len() / trial.forms / GRAIN).max(1) * GRAIN;
        while trial.rounds.len() < ROUNDS {
            // The last few items of a block would make any form look slow.
            let wanted = trial.piece_items.min(max_piece_items);
            let wanted = if pieces.len() < wanted + wanted / 2 {
                usize::MAX
            } else {
                wanted
            };
            let Some((piece, items)) = pieces.take(wanted) else {
                return ControlFlow::Continue(());
            };
            let (form, start) = (trial.next_form(), now());
            run(&piece, form)?;
            trial.record(form, now() - start, items, max_piece_items);
        }
        let best = trial.winner(self.best.load(Relaxed));
        let due = now() + MIN_PAUSE.max(trial.lost * PAUSE_FACTOR);
        self.best.store(best, Relaxed);
        self.due.store(due.as_nanos() as u64, Relaxed);
        *trial = Trial::new(trial.forms);
        drop(trial);
        while let Some((piece, _)) = pieces.take(usize::MAX) {
            run(&piece, best)?;
        }
        ControlFlow::Continue(())
    }
}

impl Trial {
    fn new(forms: usize) -> Self {
        Self {
            forms,
            piece_items: GRAIN,
            round: vec![None; forms],
            rounds: Vec::new(),
            lost: Duration::ZERO,
        }
    }

    /// Each round starts with another form, since a block's first piece finds the caches cold.
    fn next_form(&self) -> usize {
        (self.rounds.len() + self.round.iter().flatten().count()) % self.forms
    }

    fn record(&mut self, form: usize, time: Duration, items: usize, max_piece_items: usize) {
        self.round[form] = Some((time, items));
        let Some(round) = self.round.iter().copied().collect::<Option<Vec<_>>>() else {
            return;
        };
        self.round.fill(None);
        let rate = |&(time, items): &(Duration, usize)| time.as_secs_f64() / items as f64;
        let rates = Vec::from_iter(round.iter().map(rate));
        let least = rates.iter().copied().fold(f64::INFINITY, f64::min);
        let is_brief = round.iter().any(|&(time, _)| time < MIN_PIECE_TIME);
        for (time, items) in round {
            self.lost += time.saturating_sub(Duration::from_secs_f64(least * items as f64));
        }
        if is_brief && self.piece_items < max_piece_items {
            self.piece_items *= 4;
        } else {
            self.rounds.push(rates);
        }
    }

    fn winner(&self, current: usize) -> usize {
        let median_ratio = |form: usize| {
            let mut ratios =
                Vec::from_iter(self.rounds.iter().map(|rates| rates[form] / rates[current]));
            ratios.sort_by(f64::total_cmp);
            ratios[ratios.len() / 2]
        };
        let ratios = (0..self.forms).map(|form| (form, median_ratio(form)));
        let better = ratios.filter(|&(_, ratio)| ratio < MAX_TIME_RATIO);
        better
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(current, |(form, _)| form)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// A tuner with a clock that only its kernel advances.
    struct Simulation {
        tuner: Tuner,
        clock: Cell<Duration>,
    }

    impl Simulation {
        fn new() -> Self {
            let (tuner, clock) = (Tuner::new(3), Cell::default());
            Self { tuner, clock }
        }

        /// Runs `items`, where `cost` gives an item's nanoseconds in a form. Returns the items that
        /// each form ran.
        fn launch(&self, items: usize, cost: impl Fn(usize, usize) -> u64) -> [usize; 3] {
            let (start, end) = ([0; 3], [items, 1, 1]);
            let (mut next, mut counts) = (0, [0; 3]);
            let run = |piece: &Block, form: usize| {
                assert_eq!(piece.start[0], next);
                let nanos = (next..piece.end[0]).map(|item| cost(item, form)).sum();
                self.clock
                    .set(self.clock.get() + Duration::from_nanos(nanos));
                counts[form] += piece.end[0] - next;
                next = piece.end[0];
                ControlFlow::Continue(())
            };
            let flow = self
                .tuner
                .run(&Block { start, end }, || self.clock.get(), run);
            assert_eq!((flow, next), (ControlFlow::Continue(()), items));
            counts
        }
    }

    #[test]
    fn one_long_launch_runs_mostly_in_the_fastest_form_though_its_work_is_uneven() {
        let cost = |item, form| [100, 30, 10][form] * (1 + item as u64 / 1000 % 7);
        let counts = Simulation::new().launch(200_000, cost);
        assert!(counts[2] > 185_000, "{counts:?}");
    }

    #[test]
    fn a_trial_spans_launches_that_are_too_small_to_cut() {
        let (simulation, cost) = (Simulation::new(), |_, form| [90, 20, 50][form]);
        for _ in 0..3 * ROUNDS {
            simulation.launch(10, cost);
        }
        assert_eq!(simulation.launch(10, cost), [0, 10, 0]);
    }

    #[test]
    fn the_choice_follows_the_arguments_at_little_cost() {
        let simulation = Simulation::new();
        for (costs, fastest) in [([200, 20, 200], 1), ([20, 200, 200], 0)] {
            let launch = || simulation.launch(10_000, |_, form| costs[form]);
            (0..500).for_each(|_| _ = launch());
            let start = simulation.clock.get();
            let in_fastest: usize = (0..1000).map(|_| launch()[fastest]).sum();
            assert!(in_fastest > 9_900_000, "{in_fastest}");
            assert!(simulation.clock.get() - start < Duration::from_millis(205));
        }
    }

    #[test]
    fn an_interruption_does_not_decide() {
        let simulation = Simulation::new();
        let cost = |item, form| {
            if item == 70 {
                1_000_000
            } else {
                [200, 100, 200][form]
            }
        };
        assert!(simulation.launch(10_000, cost)[1] > 9000);
    }

    #[test]
    fn nothing_runs_after_a_break() {
        let (start, end, mut calls) = ([0; 3], [10_000, 1, 1], 0);
        let flow = Tuner::new(2).run(&Block { start, end }, Duration::default, |_, _| {
            calls += 1;
            ControlFlow::Break(())
        });
        assert_eq!((flow, calls), (ControlFlow::Break(()), 1));
    }
}

//! Checks one kernel against its peer, and then times the two in turns.

use std::fmt::Debug;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, bail};
use tercet::Element;
use tercet::prelude::*;

use crate::idle;

/// A turn repeats a call for about this long.
const TURN_SECONDS: f64 = 0.01;

/// The seconds that a call took in one round: Tercet's, and then the peer's.
pub type Timing = [f64; 2];
pub type Timed = Result<Vec<Timing>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Loop,
    Rayon,
}

pub struct Race {
    pub queue: Queue,
    pub peer: Peer,
    /// With none, results are only checked.
    pub rounds: usize,
}

/// An element of a result.
pub trait Output: Element + PartialEq + Debug {}

impl<T: Element + PartialEq + Debug> Output for T {}

impl Race {
    /// The size to run at: `full`, or `quick` if nothing is timed. The optimiser does not see it.
    pub fn size<S>(&self, full: S, quick: S) -> S {
        black_box(if self.rounds == 0 { quick } else { full })
    }

    /// Races two ways to update a copy of `initial`, whose results must be equal.
    pub fn run<T: Output>(
        &self,
        initial: Vec<T>,
        launch: impl FnMut(&Queue, &mut Buffer<T>) -> tercet::Result<Event>,
        peer: impl FnMut(&mut [T]) + Send,
    ) -> Timed {
        self.run_with(initial, |a, b| a == b, launch, peer)
    }

    /// Does the same, where results must be `close`.
    pub fn run_with<T: Output>(
        &self,
        initial: Vec<T>,
        close: impl Fn(&T, &T) -> bool,
        mut launch: impl FnMut(&Queue, &mut Buffer<T>) -> tercet::Result<Event>,
        mut peer: impl FnMut(&mut [T]) + Send,
    ) -> Timed {
        // The peer's output is a buffer too, so that both have the same alignment and pages.
        let [mut found, mut expected] = [(); 2].map(|()| Buffer::from_slice(&initial));
        let expected = expected.as_mut_slice()?;
        launch(&self.queue, &mut found)?;
        peer(expected);
        for (index, (found, expected)) in found.as_slice()?.iter().zip(&*expected).enumerate() {
            if !close(found, expected) {
                bail!("element {index} of the result is {found:?}, not {expected:?}");
            }
        }
        if *expected == *initial {
            bail!("the result is the same as before the call, so it shows nothing");
        }
        self.take_turns([
            &mut |calls| time(calls, || Ok(launch(&self.queue, &mut found)?.wait()?)),
            &mut |calls| {
                let mut repeat = || {
                    time(calls, || {
                        peer(black_box(&mut *expected));
                        Ok(())
                    })
                };
                match self.peer {
                    Peer::Loop => repeat(),
                    // From inside the pool, the calling thread works and does not go to sleep.
                    Peer::Rayon => rayon::scope(|_| repeat()),
                }
            },
        ])
    }

    /// Times two sides, each of which returns the seconds for one of so many calls.
    fn take_turns(&self, sides: [&mut dyn FnMut(u64) -> Result<f64>; 2]) -> Timed {
        let (mut timings, mut calls) = (vec![[0.0; 2]; self.rounds], [1, 1]);
        for (round, timing) in timings.iter_mut().enumerate() {
            for side in [round % 2, 1 - round % 2] {
                let seconds = sides[side](calls[side] / 4 + 1)?;
                calls[side] = (TURN_SECONDS / seconds).ceil() as u64;
                timing[side] = sides[side](calls[side])?;
                idle::wait(None);
            }
        }
        Ok(timings)
    }
}

fn time(calls: u64, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    Ok(start.elapsed().as_secs_f64() / calls as f64)
}

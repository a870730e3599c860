//! Running a kernel as plain Rust, for the expected result.

use std::cell::Cell;
use std::fmt::Display;
use std::panic;
use std::sync::Once;

use crate::input::Input;
use crate::team::{Replay, Suspended};
use crate::values::Digest;

/// An item's digest, or where and why it panics.
pub(crate) type Outcome = Result<u64, String>;

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// A kernel as plain Rust.
#[derive(Clone, Copy)]
pub enum Reference {
    /// Each item on its own.
    Item(fn(Input, &mut Digest)),
    /// In groups.
    Group(fn(Input, &mut Digest, &mut Replay)),
}

impl Reference {
    /// The outcome of each item of one group.
    pub(crate) fn run(self, inputs: &[Input]) -> Vec<Outcome> {
        let mut rounds = Vec::new();
        loop {
            let run = |(rank, input): (usize, &Input)| {
                let mut team = Replay {
                    rounds: rounds.iter(),
                    rank,
                    items: inputs.len(),
                };
                catch(|| {
                    input.run(|x, h| match self {
                        Self::Item(kernel) => kernel(x, h),
                        Self::Group(kernel) => kernel(x, h, &mut team),
                    })
                })
            };
            let stops = Vec::from_iter(inputs.iter().enumerate().map(run));
            if stops.iter().any(Result::is_ok) {
                let stopped = |_| Err("no end, since another item panics".to_owned());
                return stops
                    .into_iter()
                    .map(|stop| stop.unwrap_or_else(stopped))
                    .collect();
            }
            rounds.push(
                stops
                    .into_iter()
                    .filter_map(Result::err)
                    .map(|suspended| suspended.0)
                    .collect(),
            );
        }
    }
}

/// Runs an item that has no collective, and says where and why it panics if it does.
pub(crate) fn outcome(item: impl FnOnce()) -> Result<(), String> {
    let finished = catch(|| {
        item();
        0
    });
    finished.map_or_else(
        |_| Err("a collective".to_owned()),
        |outcome| outcome.map(drop),
    )
}

fn catch(item: impl FnOnce() -> u64) -> Result<Outcome, Suspended> {
    record_panics();
    IS_RUNNING.set(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(item));
    IS_RUNNING.set(false);
    match result.map_err(|payload| payload.downcast()) {
        Ok(digest) => Ok(Ok(digest)),
        Err(Ok(suspended)) => Err(*suspended),
        Err(Err(_)) => Ok(Err(PANIC.take())),
    }
}

fn record_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_RUNNING.get() {
                return previous(info);
            }
            let payload = info.payload();
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            PANIC.set(describe_panic(info.location(), text.unwrap_or_default()));
        }));
    });
}

pub(crate) fn describe_panic(location: Option<impl Display>, message: &str) -> String {
    match location {
        Some(location) => format!("a panic at {location}: {message}"),
        None => format!("a panic: {message}"),
    }
}

//! How many threads the pool has, and how long they spin.

use std::num::NonZero;
use std::time::Duration;
use std::{env, fmt, thread};

const THREADS_VARIABLE: &str = "TERCET_CPU_THREADS";
const MAX_THREADS: usize = 4096;
/// How long an idle thread spins before it sleeps: about what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(50);

/// How many threads run a job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threads {
    /// The number of threads, counting one that waits, and so helps.
    pub(crate) total: usize,
    pub(super) workers: usize,
    /// How long an idle thread spins.
    pub(super) spin: Duration,
}

impl Threads {
    pub(crate) fn from_env() -> Result<Self, String> {
        // On Linux this is the lesser of the affinity mask's size and the cgroup's quota, rounded down.
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let Some(text) = env::var_os(THREADS_VARIABLE).filter(|text| !text.is_empty()) else {
            return Ok(Self::new(None, cores));
        };
        let text = text.to_string_lossy();
        match text.parse() {
            Ok(total @ 1..=MAX_THREADS) => Ok(Self::new(Some(total), cores)),
            _ => Err(format!(
                "{THREADS_VARIABLE} is `{text}`, but must be a number from 1 to {MAX_THREADS}"
            )),
        }
    }

    pub(super) fn new(requested: Option<usize>, cores: usize) -> Self {
        // Unless one thread was asked for, even one core gets a worker, so that launches are asynchronous.
        let workers = requested.map_or((cores - 1).max(1), |total| total - 1);
        Self {
            total: requested.unwrap_or(cores),
            workers,
            // With more threads than cores, one that spins takes the core or the quota of one that works.
            spin: if workers < cores {
                SPIN
            } else {
                Duration::ZERO
            },
        }
    }
}

impl fmt::Display for Threads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.total == 1 { "" } else { "s" };
        write!(f, "{} thread{plural}", self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_spin_only_if_each_has_a_core() {
        let plan = |requested, cores| {
            let threads = Threads::new(requested, cores);
            (threads.total, threads.workers, !threads.spin.is_zero())
        };
        assert_eq!(plan(None, 8), (8, 7, true));
        assert_eq!(plan(None, 1), (1, 1, false));
        assert_eq!(plan(Some(1), 8), (1, 0, true));
        assert_eq!(plan(Some(8), 8), (8, 7, true));
        assert_eq!(plan(Some(9), 8), (9, 8, false));
    }
}

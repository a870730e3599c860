//! Waiting for a runtime's workers to stop spinning, so that they take no core from the next.

use std::time::{Duration, Instant};
use std::{fs, thread};

const POLL: Duration = Duration::from_micros(500);
/// A worker that yields as it spins may be missed by one look.
const QUIET_LOOKS: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(1);

/// Waits until this thread is the only one running here and in `child`, and says if that happened.
pub fn wait(child: Option<u32>) -> bool {
    let (start, mut quiet) = (Instant::now(), 0);
    while quiet < QUIET_LOOKS && start.elapsed() < PATIENCE {
        thread::sleep(POLL);
        let threads = running("self") + child.map_or(0, |id| running(&id.to_string()));
        quiet = if threads <= 1 { quiet + 1 } else { 0 };
    }
    quiet == QUIET_LOOKS
}

fn running(process: &str) -> usize {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let states = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    // The state follows the thread's name, which may itself hold a bracket.
    states
        .filter(|stat| {
            stat.rsplit_once(") ")
                .is_some_and(|(_, rest)| rest.starts_with('R'))
        })
        .count()
}

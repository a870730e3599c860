//! Running independent jobs in parallel, on as many cores as the build has free.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, mpsc};
use std::{iter, panic, thread};

use jobserver::Client;

use crate::Error;

/// LLVM recurses deeply on large functions.
const STACK_BYTES: usize = 64 << 20;

static JOBSERVER: OnceLock<Client> = OnceLock::new();

/// Makes every worker of this process but the first wait for a token from `jobserver`.
pub fn use_jobserver(jobserver: Client) {
    _ = JOBSERVER.set(jobserver);
}

/// Maps `items` through `work` on several threads, and keeps their order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    map_on(cores, JOBSERVER.get(), items, work)
}

/// As [`map`], but starts the items in the order of their `key`s. If the longest start first, the workers
/// end at about the same time.
pub(crate) fn map_in_order_of<T: Sync, K: Ord, R: Send>(
    items: &[T],
    key: impl Fn(&T) -> K,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let mut order = Vec::from_iter(0..items.len());
    order.sort_by_cached_key(|&index| key(&items[index]));
    let mut results = map(&order, |&index| (index, work(&items[index])));
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Returns all the values, or else all the diagnostics, or else the first other error.
pub(crate) fn collect<T>(results: Vec<Result<T, Error>>) -> Result<Vec<T>, Error> {
    let (mut values, mut diagnostics, mut other) = (Vec::new(), Vec::new(), None);
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Error::Rejected(more)) => diagnostics.extend(more),
            Err(error) => other = other.or(Some(error)),
        }
    }
    if !diagnostics.is_empty() {
        diagnostics.sort_by(|a, b| {
            (&a.location, &a.label, &a.message).cmp(&(&b.location, &b.label, &b.message))
        });
        // Kernels that share a function share its mistakes.
        diagnostics.dedup_by(|a, b| {
            a.location.is_some() && (&a.location, &a.label) == (&b.location, &b.label)
        });
        return Err(Error::Rejected(diagnostics));
    }
    other.map_or(Ok(values), Err)
}

fn map_on<T: Sync, R: Send>(
    cores: usize,
    jobserver: Option<&Client>,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = || {
        let indices = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(indices.map_while(|index| Some((index, work(items.get(index)?)))))
    };
    let extra_workers = cores.min(items.len()).saturating_sub(1);

    // Each extra worker waits for one message: a token, or `None` to start without one.
    let (starts, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let start_all = || (0..extra_workers).for_each(|_| _ = starts.send(None));
    let requests = jobserver.filter(|_| extra_workers > 0).and_then(|client| {
        let starts = starts.clone();
        let pass_on = move |token: std::io::Result<_>| _ = starts.send(token.ok());
        client.clone().into_helper_thread(pass_on).ok()
    });
    match &requests {
        Some(requests) => (0..extra_workers).for_each(|_| requests.request_token()),
        None => start_all(),
    }

    let mut results: Vec<(usize, R)> = thread::scope(|scope| {
        let builder = || thread::Builder::new().stack_size(STACK_BYTES);
        let drain_with_token = || {
            let _token = receiver.lock().map(|receiver| receiver.recv()).ok();
            drain()
        };
        let spawn = |_| builder().spawn_scoped(scope, drain_with_token);
        let extra = Vec::from_iter((0..extra_workers).flat_map(spawn));
        // The first worker has the token that this process was started with.
        let first = (builder().spawn_scoped(scope, drain)).map(|worker| worker.join());
        // It has emptied the queue, so those that still wait have nothing to do.
        drop(requests);
        start_all();
        let outcomes = first
            .into_iter()
            .chain(extra.into_iter().map(|worker| worker.join()));
        outcomes
            .flat_map(|outcome| outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
            .collect()
    });
    // Nothing is left unless the system refused every thread.
    results.extend(drain());
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn there_is_one_worker_more_than_there_are_tokens_and_each_token_is_returned() {
        for tokens in [0, 2] {
            let jobserver = Client::new(tokens).unwrap();
            // No job ends until that many run at once.
            let together = Barrier::new(tokens + 1);
            let results = map_on(8, Some(&jobserver), &Vec::from_iter(0..30), |&item| {
                together.wait();
                (item, thread::current().id())
            });
            let (items, threads): (Vec<i32>, HashSet<_>) = results.into_iter().unzip();
            assert_eq!(items, Vec::from_iter(0..30));
            assert_eq!(threads.len(), tokens + 1);
            assert_eq!(jobserver.available().unwrap(), tokens);
        }
    }
}

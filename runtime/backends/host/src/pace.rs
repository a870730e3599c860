//! How long a kernel's launches take.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Work that takes one thread no longer than this gains nothing from being shared.
pub(crate) const BRIEF: Duration = Duration::from_micros(5);

/// The most that a thread is taken to add to a shared launch's time, in cache misses.
const SHARING_COST: Duration = Duration::from_micros(2);
/// The number of slow launches before the first trial. It doubles up to the second figure.
const TRIAL_INTERVALS: (u32, u32) = (8, 4096);

/// The times of a kernel's launches. There are figures for each power of two of items, since a small
/// launch says little of a large one. Threads that race to record lose a sample at worst.
pub(crate) struct Pace([Class; usize::BITS as usize]);

#[derive(Default)]
struct Class {
    /// The nanoseconds for each item, as the bits of an `f32`, or zero if they are unknown.
    each: AtomicU32,
    /// How many launches in a row were not brief.
    streak: AtomicU32,
}

impl Pace {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| Class::default()))
    }

    /// How long one thread is likely to take for `items`, which are not zero.
    pub(crate) fn expected(&self, items: usize) -> Option<Duration> {
        let each = f32::from_bits(self.class(items).each.load(Ordering::Relaxed));
        (each > 0.0).then(|| Duration::from_nanos((each * items as f32) as u64))
    }

    /// Whether one thread should run the next launch of `items`, whose time is `expected`. A launch
    /// may seem long only because so many `threads` have shared it, so now and then that is tried.
    pub(crate) fn suits_one_thread(
        &self,
        items: usize,
        expected: Duration,
        threads: usize,
    ) -> bool {
        expected <= BRIEF
            || self.class(items).is_trial_due() && expected <= BRIEF + SHARING_COST * threads as u32
    }

    /// Records that `items` took `time`, over all threads. Except after a trial, the estimate rises at
    /// once and falls by halves, so that a kernel which is sometimes long is not taken for brief.
    pub(crate) fn record(&self, items: usize, time: Duration) {
        let class = self.class(items);
        let least = match class.is_trial_due() {
            true => 0.0,
            false => f32::from_bits(class.each.load(Ordering::Relaxed)) / 2.0,
        };
        let nanos = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX).max(1);
        let each = (nanos as f32 / items as f32).max(least);
        class.each.store(each.to_bits(), Ordering::Relaxed);
        let streak = match time <= BRIEF {
            true => 0,
            false => class.streak.load(Ordering::Relaxed).wrapping_add(1),
        };
        class.streak.store(streak, Ordering::Relaxed);
    }

    fn class(&self, items: usize) -> &Class {
        &self.0[items.ilog2() as usize]
    }
}

impl Class {
    fn is_trial_due(&self) -> bool {
        let (streak, (first, longest)) = (self.streak.load(Ordering::Relaxed), TRIAL_INTERVALS);
        streak >= first && (streak.is_power_of_two() || streak.is_multiple_of(longest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_is_for_similar_sizes_and_rises_faster_than_it_falls() {
        let (pace, nanos) = (Pace::new(), Duration::from_nanos);
        assert_eq!(pace.expected(1024), None);
        pace.record(1024, nanos(1024));
        assert_eq!(pace.expected(2000), Some(nanos(2000)));
        assert_eq!((pace.expected(1023), pace.expected(2048)), (None, None));
        pace.record(1024, nanos(1 << 20));
        assert_eq!(pace.expected(1024), Some(nanos(1 << 20)));
        pace.record(1024, nanos(1024));
        assert_eq!(pace.expected(1024), Some(nanos(1 << 19)));
    }

    #[test]
    fn a_launch_that_sharing_may_have_slowed_is_tried_alone_ever_more_rarely() {
        let (pace, shared) = (Pace::new(), Duration::from_micros(64));
        let is_alone = |threads| pace.suits_one_thread(64, pace.expected(64).unwrap(), threads);
        let trials = (1..=64).filter(|_| {
            pace.record(64, shared);
            assert!(!is_alone(2));
            is_alone(64)
        });
        assert_eq!(Vec::from_iter(trials), [8, 16, 32, 64]);
        pace.record(64, Duration::from_micros(1));
        assert!(is_alone(2));
    }
}

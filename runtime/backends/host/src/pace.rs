//! How long a kernel's launches take.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Work that takes one thread no longer than this gains nothing from being shared.
pub(crate) const BRIEF: Duration = Duration::from_micros(5);

/// A kernel's nanoseconds for each item, as the bits of an `f32`, or zero if they are unknown.
///
/// There is a figure for each power of two of items, since a small launch says little of a large one.
pub(crate) struct Pace([AtomicU32; usize::BITS as usize]);

impl Pace {
    pub(crate) fn new() -> Self {
        Self([const { AtomicU32::new(0) }; usize::BITS as usize])
    }

    /// How long one thread is likely to take for `items`, which are not zero.
    pub(crate) fn expected(&self, items: usize) -> Option<Duration> {
        let each = f32::from_bits(self.class(items).load(Ordering::Relaxed));
        (each > 0.0).then(|| Duration::from_nanos((each * items as f32) as u64))
    }

    /// Records that `items` took `time`, over all threads. The estimate rises at once and falls by
    /// halves, so that a kernel which is sometimes long is not taken for brief.
    pub(crate) fn record(&self, items: usize, time: Duration) {
        let class = self.class(items);
        let before = f32::from_bits(class.load(Ordering::Relaxed));
        let nanos = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX).max(1);
        let each = (nanos as f32 / items as f32).max(before / 2.0);
        class.store(each.to_bits(), Ordering::Relaxed);
    }

    fn class(&self, items: usize) -> &AtomicU32 {
        &self.0[items.ilog2() as usize]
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
}

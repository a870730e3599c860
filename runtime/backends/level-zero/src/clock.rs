//! The device's timer, whose few bits may wrap every few minutes.

use std::ops::Range;
use std::time::{Duration, Instant};

/// The timer, extended to 64 bits.
pub(crate) struct Clock {
    tick_nanoseconds: u64,
    /// The bits that are valid in every kind of timestamp.
    mask: u64,
    /// The latest reading, and when the host took it.
    latest: Option<(Instant, u64)>,
}

impl Clock {
    pub(crate) fn new(tick_nanoseconds: u64, valid_bits: u32) -> Self {
        Self {
            tick_nanoseconds: tick_nanoseconds.max(1),
            mask: u64::MAX >> (64 - valid_bits.clamp(8, 64)),
            latest: None,
        }
    }

    /// Extends a timestamp that was taken `now`. The host's clock tells how often it has wrapped.
    pub(crate) fn read(&mut self, stamp: u64, now: Instant) -> u64 {
        let ticks = self.latest.map_or(stamp & self.mask, |(then, ticks)| {
            let passed = now.duration_since(then).as_nanos() as u64 / self.tick_nanoseconds;
            self.first_from((ticks + passed).saturating_sub(self.mask / 2), stamp)
        });
        self.latest = Some((now, ticks));
        ticks
    }

    /// The times of a command that was submitted after the [reading](Self::read) `submitted`.
    pub(crate) fn span(&self, submitted: u64, start: u64, end: u64) -> Range<Duration> {
        // The two kinds of timestamp are not read in quite the same way, so allow a little lead.
        let start = self.first_from(submitted.saturating_sub(self.mask / 64), start);
        let time = |ticks: u64| Duration::from_nanos(ticks.saturating_mul(self.tick_nanoseconds));
        time(start)..time(self.first_from(start, end))
    }

    /// The first time from `earliest` on at which the timer shows `stamp`.
    fn first_from(&self, earliest: u64, stamp: u64) -> u64 {
        earliest.saturating_add(stamp.wrapping_sub(earliest) & self.mask)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_are_counted_while_idle_while_queued_and_while_running() {
        let (mut clock, origin) = (Clock::new(1000, 16), Instant::now());
        let micros = Duration::from_micros;
        let stamp = |ticks: u64| ticks & 0xffff | 0xdead_0000;
        for ticks in [60_000, 65_000, 70_000, 1_000_000] {
            let host = origin + micros(ticks + ticks / 100);
            assert_eq!(clock.read(stamp(ticks), host), ticks);
        }
        for (start, end) in [(65_100, 65_900), (120_000, 180_000), (64_990, 64_990)] {
            let span = clock.span(65_000, stamp(start), stamp(end));
            assert_eq!(span, micros(start)..micros(end));
        }
    }

    #[test]
    fn a_timer_of_64_bits_is_taken_as_it_is() {
        let mut clock = Clock::new(2, 64);
        clock.read(1 << 40, Instant::now());
        let submitted = clock.read(1 << 41, Instant::now());
        let span = clock.span(submitted, 1 << 42, 1 << 43);
        assert_eq!(
            span,
            Duration::from_nanos(1 << 43)..Duration::from_nanos(1 << 44)
        );
    }
}

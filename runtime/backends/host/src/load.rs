//! How much work a command is.

use std::sync::Arc;
use std::time::Duration;

use tercet_hal::Launch;

use crate::pace::{BRIEF, Pace};

/// The bytes that one thread is taken to copy in a nanosecond.
const BYTES_PER_NANO: u64 = 16;

/// The size of a command, and what is known of its time.
pub(crate) struct Load<'a> {
    /// The items, or groups, along each axis. None is zero, and their product fits.
    pub(crate) extent: [usize; 3],
    /// Whether it counts groups, each of which fills vectors by itself.
    pub(crate) is_grouped: bool,
    /// How long one thread is likely to take.
    pub(crate) expected: Option<Duration>,
    /// Where its time is recorded, and for how many items.
    pub(crate) pace: Option<(&'a Arc<Pace>, usize)>,
    may_wait: bool,
}

impl<'a> Load<'a> {
    /// Items whose time is not known, and is not recorded.
    pub(crate) fn unknown(extent: [usize; 3]) -> Self {
        Self {
            extent,
            is_grouped: false,
            expected: None,
            pace: None,
            may_wait: false,
        }
    }

    /// A row of `items` that together write so many `bytes`, and compute nothing.
    pub(crate) fn of_memory(items: usize, bytes: usize) -> Self {
        Self {
            expected: Some(Duration::from_nanos(bytes as u64 / BYTES_PER_NANO)),
            ..Self::unknown([items, 1, 1])
        }
    }

    pub(crate) fn of_launch(launch: &Launch<'_>, pace: &'a Arc<Pace>) -> Self {
        if launch.guard.is_some_and(|(_, guard)| guard.is_check_only) {
            return Self::of_memory(1, 0);
        }
        let [width, height, depth] = launch.extent;
        let items = width * height * depth * launch.group.map_or(1, |group| group.items);
        Self {
            extent: launch.extent,
            is_grouped: launch.group.is_some(),
            expected: pace.expected(items),
            pace: Some((pace, items)),
            may_wait: launch.may_wait_for_host,
        }
    }

    /// Whether the caller had better run it than hand it over.
    pub(crate) fn is_brief(&self) -> bool {
        !self.may_wait && self.expected.is_some_and(|time| time <= BRIEF)
    }
}

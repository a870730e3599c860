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
    /// Whether the caller had better run it than hand it over.
    pub(crate) is_brief: bool,
}

impl<'a> Load<'a> {
    /// Items whose time is not known, and is not recorded.
    pub(crate) fn unknown(extent: [usize; 3]) -> Self {
        Self {
            extent,
            is_grouped: false,
            expected: None,
            pace: None,
            is_brief: false,
        }
    }

    /// A row of `items` that together write so many `bytes`, and compute nothing.
    pub(crate) fn of_memory(items: usize, bytes: usize) -> Self {
        let time = Duration::from_nanos(bytes as u64 / BYTES_PER_NANO);
        Self {
            expected: Some(time),
            is_brief: time <= BRIEF,
            ..Self::unknown([items, 1, 1])
        }
    }

    /// The load of `launch` on a pool of so many `threads`.
    #[inline]
    pub(crate) fn of_launch(launch: &Launch<'_>, pace: &'a Arc<Pace>, threads: usize) -> Self {
        if launch.guard.is_some_and(|(_, guard)| guard.is_check_only) {
            return Self::of_memory(1, 0);
        }
        let [width, height, depth] = launch.extent;
        let items = width * height * depth * launch.group.map_or(1, |group| group.items);
        let expected = pace.expected(items);
        Self {
            extent: launch.extent,
            is_grouped: launch.group.is_some(),
            expected,
            pace: Some((pace, items)),
            is_brief: !launch.may_wait_for_host
                && expected.is_some_and(|time| pace.suits_one_thread(items, time, threads)),
        }
    }
}

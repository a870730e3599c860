//! Keeping a launch from running on poisoned data before the host knows of the failure.
//!
//! A task that has started has a [`Taint`]: the slots of the device's status table that will tell
//! whether it failed. A launch checks those of its *feeders*, the tasks whose output it reads, and
//! has one slot stand for all of them and for its own panics. Any other task passes its feeders'
//! on.

use std::sync::Arc;

use tercet_bundle::status::{self, FEEDERS, NEVER_READ, NEVER_SET};
use tercet_hal::{self as hal, Fence, Stream};

use super::Dependency;
use crate::device::{Status, StatusTable};

/// What is known of the failure of a task that is not settled.
#[derive(Clone)]
pub(super) enum Taint {
    /// The task cannot fail by a panic, its own or a feeder's.
    Clean,
    /// The task fails if this slot is set. This is the usual case, and allocates nothing.
    Status(Arc<Status>),
    /// The task fails if one of these slots is set.
    Statuses(Vec<Arc<Status>>),
    /// The task is known to fail.
    Certain,
    /// The task has no slot, so only waiting for it tells.
    Unknown,
}

/// How a task learns that its feeders failed, and tells those that it feeds.
#[derive(Default)]
pub(super) struct Guard {
    /// Whether the host knows that a feeder failed.
    is_poisoned: bool,
    /// The slots that are set if a feeder has failed.
    feeders: Vec<Arc<Status>>,
    /// Whether the task is a launch that must not run if a feeder has failed.
    is_armed: bool,
    /// The slot that check-only launches set for the feeders that do not fit in one guard.
    overflow: Option<Arc<Status>>,
    own: Option<Arc<Status>>,
    lacks_slot: bool,
}

impl Guard {
    /// Creates the guard of a task that passes on the taint of `dependencies`. Each of those is
    /// settled, or has been prepared on the same device.
    pub(super) fn new(dependencies: &[Dependency]) -> Self {
        let mut guard = Self::default();
        for dependency in dependencies.iter().filter(|dependency| dependency.feeds) {
            match dependency.task.taint() {
                Taint::Clean => {}
                Taint::Status(status) => guard.feeders.push(status),
                Taint::Statuses(all) => guard.feeders.extend(all),
                Taint::Certain => guard.is_poisoned = true,
                Taint::Unknown => _ = dependency.task.settle(),
            }
            // A task loses its taint when it is settled, so this is asked second.
            guard.is_poisoned |= dependency.poison().is_some();
        }
        guard.feeders.retain(|status| !status.has_succeeded());
        if guard.feeders.len() > 1 {
            guard.feeders.sort_unstable_by_key(|status| status.slot);
            guard.feeders.dedup_by_key(|status| status.slot);
        }
        guard
    }

    /// Makes this a launch's guard. Returns `false` if the table has too few free slots.
    pub(super) fn arm(&mut self, table: Option<&'static StatusTable>, may_panic: bool) -> bool {
        self.is_armed = true;
        if self.is_poisoned {
            return true;
        }
        let feeders = self.feeders.len();
        if feeders > FEEDERS {
            self.overflow = table.and_then(StatusTable::take);
            if self.overflow.is_none() {
                return false;
            }
        }
        if may_panic || feeders > 1 {
            self.own = table.and_then(StatusTable::take);
            return self.own.is_some();
        }
        true
    }

    /// Creates the guard of a launch that has no slots, once `dependencies` are settled.
    pub(super) fn without_slots(dependencies: &[Dependency]) -> Self {
        Self {
            is_armed: true,
            lacks_slot: true,
            ..Self::new(dependencies)
        }
    }

    /// Whether the launch need not even be given to the device.
    pub(super) fn skips_launch(&self) -> bool {
        self.is_armed && self.is_poisoned
    }

    /// Enqueues the commands that zero the guard's slots, and adds their fences to `steps`.
    ///
    /// # Safety
    /// The stream is the launch's, which is yet to be queued. The guard is kept until those fences.
    pub(super) unsafe fn clear(
        &self,
        stream: &mut dyn Stream,
        steps: &mut Vec<Box<dyn Fence>>,
    ) -> hal::Result<()> {
        for status in [&self.overflow, &self.own] {
            if let Some(status) = status
                // SAFETY: only this guard's launches are given the slot, and the caller keeps it.
                && let Some(fence) = unsafe { status.clear(stream) }?
            {
                steps.push(fence);
            }
        }
        Ok(())
    }

    /// The slots of the check-only launches that must come first, if any.
    pub(super) fn check_slots(&self) -> impl Iterator<Item = status::Guard> {
        let (_, indirect) = self.split_feeders();
        (indirect.chunks(FEEDERS)).map(|feeders| slots(&self.overflow, feeders, true))
    }

    /// The slots of the launch itself.
    pub(super) fn slots(&self) -> status::Guard {
        let (direct, _) = self.split_feeders();
        let mut slots = slots(&self.own, direct, false);
        if let Some(overflow) = &self.overflow {
            slots.feeders[FEEDERS - 1] = overflow.slot;
        }
        slots
    }

    /// The feeders that the launch checks itself, and those that check-only launches do.
    fn split_feeders(&self) -> (&[Arc<Status>], &[Arc<Status>]) {
        match self.overflow {
            _ if !self.is_armed || self.is_poisoned => (&[], &[]),
            Some(_) => self.feeders.split_at(FEEDERS - 1),
            None => (&self.feeders, &[]),
        }
    }

    /// The taint of the guard's task.
    pub(super) fn taint(&self) -> Taint {
        match (&self.own, &*self.feeders) {
            _ if self.is_poisoned => Taint::Certain,
            _ if self.lacks_slot => Taint::Unknown,
            (Some(status), _) | (None, [status]) => Taint::Status(Arc::clone(status)),
            (None, []) => Taint::Clean,
            (None, feeders) => Taint::Statuses(feeders.to_vec()),
        }
    }

    /// Records that the guard's task succeeded.
    pub(super) fn mark_succeeded(&self) {
        for status in [&self.overflow, &self.own].into_iter().flatten() {
            status.mark_succeeded();
        }
    }
}

fn slots(own: &Option<Arc<Status>>, feeders: &[Arc<Status>], is_check_only: bool) -> status::Guard {
    status::Guard {
        own: own.as_ref().map_or(NEVER_READ, |status| status.slot),
        feeders: std::array::from_fn(|index| {
            feeders.get(index).map_or(NEVER_SET, |status| status.slot)
        }),
        is_check_only,
    }
}

//! Sub-groups: the items that a device runs side by side.

use std::marker::PhantomData;

use tercet_devicelibs::markers::{self, SUB_GROUP};

use super::{Team, collectives};
use crate::Element;

/// A work-item's handle on its sub-group.
///
/// In a [group](crate::Group::sub_group) the device chooses the size, and the last sub-group may be
/// short. A launch over [sub-groups](crate::LaunchRange::sub_groups) chooses it itself.
#[derive(Debug)]
pub struct SubGroup {
    id: usize,
    team: Team<SUB_GROUP>,
    not_send: PhantomData<*mut ()>,
}

impl SubGroup {
    #[inline]
    pub(crate) fn new(id: usize, items: usize) -> Self {
        Self {
            id,
            team: Team::sub_group(items),
            not_send: PhantomData,
        }
    }

    /// The sub-group's position in its group, or in a launch over sub-groups its index in the
    /// range.
    #[inline]
    pub fn id(&self) -> usize {
        self.id
    }

    /// The item's position in the sub-group.
    #[inline]
    pub fn lane(&self) -> usize {
        self.team.rank
    }

    /// The number of items in the sub-group.
    #[inline]
    pub fn items(&self) -> usize {
        self.team.len
    }

    /// The number of items in a full sub-group: a power of two from 1 to 64.
    #[inline]
    pub fn size(&self) -> usize {
        markers::sub_group_size()
    }

    /// Returns the value of the item `lane`, or this item's own if there is none. Each may name
    /// another.
    #[inline]
    #[track_caller]
    pub fn shuffle<T: Element>(&mut self, value: T, lane: usize) -> T {
        let value = super::hand_over(value);
        self.team.meet::<T>().shuffle(value, lane)
    }

    /// Returns the value from `distance` lanes below, like [`shuffle`](Self::shuffle).
    #[inline]
    #[track_caller]
    pub fn shuffle_up<T: Element>(&mut self, value: T, distance: usize) -> T {
        self.shuffle(
            value,
            self.lane().checked_sub(distance).unwrap_or(usize::MAX),
        )
    }

    /// Returns the value from `distance` lanes above, like [`shuffle`](Self::shuffle).
    #[inline]
    #[track_caller]
    pub fn shuffle_down<T: Element>(&mut self, value: T, distance: usize) -> T {
        self.shuffle(value, self.lane().saturating_add(distance))
    }

    /// Returns the value from the lane `lane() ^ mask`, like [`shuffle`](Self::shuffle).
    #[inline]
    #[track_caller]
    pub fn shuffle_xor<T: Element>(&mut self, value: T, mask: usize) -> T {
        self.shuffle(value, self.lane() ^ mask)
    }

    /// Returns a mask with a bit set for each lane that passes `true`.
    #[inline]
    #[track_caller]
    pub fn ballot(&mut self, vote: bool) -> u64 {
        self.team.meet::<Self>().ballot(vote)
    }

    /// Whether any item passes `true`.
    #[inline]
    #[track_caller]
    pub fn any(&mut self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Starts a collective that exchanges nothing through memory. `host` checks it at the barrier.
    #[inline]
    #[track_caller]
    pub(crate) fn meet<Kind>(&mut self) {
        let meeting = self.team.meet::<Kind>();
        if !markers::has_shuffles() {
            meeting.barrier();
        }
    }

    collectives::collectives!();
}

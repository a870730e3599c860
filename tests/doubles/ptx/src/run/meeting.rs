//! Releasing threads that wait for each other. One that has exited is waited for by none.

use super::thread::{State, Thread};
use crate::error::Ran;
use crate::program::{Meeting, MeetingKind, WARP_SIZE, fixed};
use crate::{FaultKind, JUNK};

/// Completes every meeting that all have reached. `live` is a block's threads, in order of id.
/// Says whether the whole block passed its barrier 0.
pub(super) fn release(live: &mut [Thread<'_>]) -> Ran<bool> {
    for warp in live.chunk_by_mut(same_warp) {
        multiply(warp)?;
        for index in 0..warp.len() {
            release_lanes(warp, index)?;
        }
    }
    if live.iter().any(|it| matches!(it.state, State::Ready)) {
        return Ok(false);
    }
    let is_first = live[0].purpose().is_some_and(|(_, barrier)| barrier == 0);
    release_block(live).map(|()| is_first)
}

fn same_warp(a: &Thread<'_>, b: &Thread<'_>) -> bool {
    a.get(fixed::WARP) == b.get(fixed::WARP)
}

impl<'a> Thread<'a> {
    fn meeting(&self) -> Option<&'a Meeting> {
        match self.state {
            State::Waiting(meeting) => Some(meeting),
            _ => None,
        }
    }

    /// What it must have in common with those that it meets.
    fn purpose(&self) -> Option<(MeetingKind, u32)> {
        self.meeting().map(|it| (it.kind, self.get(it.key) as u32))
    }

    fn offer(&self) -> u64 {
        self.meeting().map_or(0, |meeting| self.get(meeting.value))
    }

    fn lane_bit(&self) -> u32 {
        1 << self.get(fixed::LANE)
    }

    fn leave_meeting(&mut self, result: u64, everyone: u64) {
        if let Some(meeting) = self.meeting() {
            self.set(meeting.to, result);
            self.set(meeting.everyone, everyone);
            self.state = State::Ready;
        }
    }

    fn diverged(&self, why: &str) -> Ran {
        Err(self.blame(FaultKind::Divergence.because(why)))
    }
}

fn release_lanes(warp: &mut [Thread<'_>], index: usize) -> Ran {
    let purpose = warp[index].purpose();
    let Some((kind @ (MeetingKind::Ballot | MeetingKind::Shuffle), mask)) = purpose else {
        return Ok(());
    };
    let invited = |thread: &Thread<'_>| thread.lane_bit() & mask != 0;
    if !invited(&warp[index]) {
        return warp[index].diverged("a lane is missing from its own mask");
    }
    let mut offers = [u64::from_ne_bytes([JUNK; 8]); WARP_SIZE as usize];
    let (mut ayes, mut everyone) = (0, 0);
    for thread in warp.iter().filter(|thread| invited(thread)) {
        if thread.purpose() != purpose {
            return Ok(());
        }
        offers[thread.get(fixed::LANE) as usize] = thread.offer();
        ayes |= (thread.offer() & 1) * u64::from(thread.lane_bit());
        everyone |= thread.lane_bit();
    }
    for thread in warp.iter_mut().filter(|thread| invited(thread)) {
        let result = match (kind, thread.meeting()) {
            (MeetingKind::Shuffle, Some(it)) => offers[thread.get(it.lane) as usize % offers.len()],
            _ => ayes,
        };
        thread.leave_meeting(result, everyone.into());
    }
    Ok(())
}

/// Completes a matrix product, which no lane may miss, even by having exited.
fn multiply(warp: &mut [Thread<'_>]) -> Ran {
    let meeting = warp[0].meeting();
    let Some(product) = meeting.and_then(|it| it.product.as_ref()) else {
        return Ok(());
    };
    let place = |thread: &Thread<'_>| thread.meeting().map(std::ptr::from_ref);
    if warp.iter().any(|it| place(it) != place(&warp[0])) {
        return Ok(());
    }
    if warp.len() < WARP_SIZE as usize {
        return warp[0].diverged("a matrix product lacks lanes of its warp");
    }
    let offers = std::array::from_fn(|lane| product.from.map(|it| warp[lane].get(it)));
    for (lane, thread) in warp.iter_mut().enumerate() {
        for (to, sum) in product.to.into_iter().zip((product.sums)(&offers, lane)) {
            thread.set(to, sum);
        }
        thread.leave_meeting(0, 0);
    }
    Ok(())
}

fn release_block(live: &mut [Thread<'_>]) -> Ran {
    let purpose = live[0].purpose();
    let Some((MeetingKind::Barrier { aligned }, _)) = purpose else {
        return live[0].diverged("a lane waits for others that wait elsewhere");
    };
    if let Some(stray) = live.iter().find(|thread| thread.purpose() != purpose) {
        return stray.diverged("a thread waits apart from the rest of its block");
    }
    let place = |thread: &Thread<'_>| thread.meeting().map(std::ptr::from_ref);
    for pair in live.windows(2) {
        if aligned && same_warp(&pair[0], &pair[1]) && place(&pair[0]) != place(&pair[1]) {
            return pair[1].diverged("a warp is split between two aligned barriers");
        }
    }
    let ayes = live.iter().map(|thread| thread.offer() & 1).sum();
    let everyone = live.len() as u64;
    for thread in live {
        thread.leave_meeting(ayes, everyone);
    }
    Ok(())
}

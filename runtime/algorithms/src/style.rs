//! How work is cut up on each kind of device.

use std::ops::Range;

use tercet::DeviceKind;
use tercet::prelude::*;
use tercet::range::Groups;

/// The items of a GPU's group.
pub(crate) const GROUP: usize = 256;
/// The fewest elements that are worth a thread of a CPU.
pub(crate) const RUN: usize = 1 << 14;

/// A core reads memory faster from several places at once.
pub(crate) const STREAMS: usize = 4;

pub(crate) fn is_cpu(queue: &Queue) -> bool {
    queue.device().kind() == DeviceKind::Cpu
}

/// `count` groups of `N` items. A group of one runs as scalar code, whose own loops are vectorised.
pub(crate) fn groups<const N: usize>(count: usize) -> Groups<usize, Fixed<N>> {
    (count * N).groups(Fixed)
}

/// The length of runs that give each compute unit a few, but none fewer than `least` elements.
pub(crate) fn share(queue: &Queue, len: usize, least: usize) -> usize {
    len.div_ceil(4 * queue.device().limits().compute_units)
        .max(least)
}

/// The positions below `len` of the run `index`.
#[inline]
pub(crate) fn run_of(index: usize, run: usize, len: usize) -> Range<usize> {
    let start = index.wrapping_mul(run).min(len);
    start..start + run.min(len - start)
}

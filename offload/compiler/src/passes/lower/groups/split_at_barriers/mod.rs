//! Runs a group on one CPU thread, with no fibers.
//!
//! A *region* is the code that an item can run from the kernel's entry, or from a barrier, up to its
//! next barrier. Each region becomes a function of one item. A loop calls it for the group's items,
//! and then jumps to the region that they all reached. Shuffles and ballots stay inside their
//! regions. A sub-group that has barriers instead has loops of its own between them.

mod carried;
mod frame;
mod outline;
mod regions;

use carried::carry_values;
use frame::Frame;
use regions::Regions;

use crate::Error;
use crate::kernel::markers::Marker;
use crate::kernel::unit::Unit;
use crate::llvm::Block;
use crate::transform::unlock_atomics::narrow_local_atomics;

/// Makes the body run a whole group.
pub(crate) fn split_at_barriers(unit: &mut Unit<'_>) -> Result<(), Error> {
    let Some(mut group) = unit.group else {
        return Ok(());
    };
    let body = unit.body()?;
    narrow_local_atomics(body);
    let barriers = Marker::Barrier.calls(&unit.module);
    barriers
        .iter()
        .for_each(|&barrier| _ = Block::isolate(barrier));
    let start = body.entry_block();
    let mut frame = Frame::new(unit, body, group.fixed_bytes as u64);
    frame.separate_slots(start);
    let carried = carry_values(unit, &mut frame, &barriers)?;
    group.fixed_bytes = frame.reserved_bytes() as usize;
    let arrays = frame.arrays;
    unit.group = Some(group);
    // Regions become functions, in which the body's parameters must already be in use.
    super::place_local_memory(unit)?;
    unit.rows = Regions::new(unit, &barriers, carried, arrays)?.build(start);
    unit.run_passes_on(unit.body()?, "simplifycfg")
}

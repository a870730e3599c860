//! Running a group on one CPU thread, with no fibers.
//!
//! A *region* is all the code that an item can run from the kernel's start, or from a barrier, until
//! its next barrier. Each becomes a loop over the group's items, and then jumps to the region that
//! they all came to. Between a sub-group's barriers, the loops are over that sub-group.

mod carried;
mod frame;
mod regions;

use carried::carry_values;
use frame::Frame;
use regions::Regions;

use crate::Error;
use crate::analysis::origins::origins;
use crate::llvm::{Block, Builder, Function, Opcode, Update};
use crate::markers::Marker;
use crate::unit::Unit;

/// Makes the body run a whole group.
pub(in crate::passes) fn split_at_barriers(unit: &mut Unit<'_>) -> Result<(), Error> {
    let Some(mut group) = unit.group else {
        return Ok(());
    };
    let body = unit.body()?;
    make_local_atomics_plain(body);
    let barriers = Marker::Barrier.calls(&unit.module);
    barriers.iter().for_each(|&it| _ = Block::isolate(it));
    let start = body.entry_block();
    let mut frame = Frame::new(unit, body, group.fixed_bytes as u64);
    frame.separate_slots(start);
    let carried = carry_values(unit, &mut frame, &barriers)?;
    Regions::new(unit, &barriers, carried)?.build(start);
    group.fixed_bytes = frame.reserved_bytes() as usize;
    unit.group = Some(group);
    unit.run_passes("function(simplifycfg,sroa)")
}

/// One thread runs the whole group, so its commonest updates of local memory need no lock.
fn make_local_atomics_plain(body: Function<'_>) {
    for inst in body
        .instructions()
        .into_iter()
        .filter(|it| it.opcode() == Opcode::AtomicRmw)
    {
        let opcode = match inst.update() {
            Some(Update::Add) => Opcode::Add,
            Some(Update::Sub) => Opcode::Sub,
            Some(Update::And) => Opcode::And,
            Some(Update::Or) => Opcode::Or,
            Some(Update::Xor) => Opcode::Xor,
            Some(Update::FloatAdd) => Opcode::FAdd,
            _ => continue,
        };
        let (builder, pointer) = (Builder::before(inst), inst.operand(0));
        if origins(pointer)
            .into_iter()
            .all(|it| Marker::LocalArray.is(it))
        {
            let old = builder.load(inst.ty(), pointer, inst.alignment());
            builder.store(
                builder.binary(opcode, old, inst.operand(1)),
                pointer,
                inst.alignment(),
            );
            inst.replace_with(old);
        }
    }
}

//! Lowering the abstract panic terminator.

use tercet_bundle::Param;
use tercet_bundle::report::{ITEM_WORD, VALUE_WORD};

use crate::llvm::{Builder, Opcode};
use crate::unit::{AXES, Access, Parameter, Unit};
use crate::{Error, names};

/// Makes a panicking item claim the launch's report, fill it in if it was first, and return.
///
/// A trap would ruin a CUDA context. A kernel that cannot panic is left alone, and has no report.
pub(super) fn lower_panics(unit: &mut Unit<'_>) -> Result<(), Error> {
    let Some(terminator) = unit.module.function(names::PANIC).filter(|it| it.is_used()) else {
        return Ok(());
    };
    let report = unit.add_param(Parameter {
        param: Param::Report,
        access: Access::Write,
    })?;
    unit.report_words = VALUE_WORD;
    let (module, body) = (&unit.module, unit.body()?);
    let [claim, record, leave] = [(); 3].map(|()| body.append_block());

    let builder = Builder::at_end(claim);
    let site = builder.phi(module.int(32));
    let code = builder.binary(Opcode::Add, *site, site.ty().const_int(1));
    builder.branch(
        builder.compare_and_swap(report, site.ty().zero(), code),
        record,
        leave,
    );

    builder.move_to_end(record);
    for (axis, &id) in body.params()[..AXES].iter().enumerate() {
        builder.store(id, builder.offset(report, 8 * (ITEM_WORD + axis) as u64), 8);
    }
    builder.jump(leave);

    builder.move_to_end(leave);
    builder.ret(Some(module.int(1).const_int(1)));

    for call in terminator.calls() {
        let block = call.block();
        site.add_incoming(call.operand(0), block);
        let dead: Vec<_> = std::iter::successors(Some(call), |inst| inst.next()).collect();
        dead.into_iter().for_each(|inst| inst.erase());
        Builder::at_end(block).jump(claim);
    }
    terminator.erase();
    Ok(())
}

//! The loops that run a row in vectors, before its scalar loop.

use std::rc::Rc;

use super::calls::Status;
use super::control::widen;
use super::plan::Plan;
use crate::Error;
use crate::kernel::unit::{Unit, make_inline};
use crate::llvm::{Builder, Function, IntPredicate, Opcode, Position};
use crate::transform::row::configure;

/// The fewest items for which a masked vector is profitable.
const MIN_MASKED_ITEMS: u64 = 3;

/// Adds the copy of the row `scalar` that runs what the wide functions leave over.
pub(super) fn add_remainder<'c>(unit: &Unit<'c>, scalar: Function<'c>) -> Function<'c> {
    let remainder = scalar.duplicate(&unit.module);
    make_inline(remainder);
    if unit.group.is_none() {
        // It runs a few items at most, so LLVM need not unroll or vectorise it.
        remainder.remove_attribute("alwaysinline");
        ["noinline", "optsize"]
            .iter()
            .for_each(|name| remainder.add_attribute(Position::Function, name));
        configure(unit, remainder);
        remainder.set_name(&format!("{}.scalar", unit.entry));
    }
    remainder
}

/// Adds a row that runs the wide form of each plan in a loop, and then calls the row `scalar` for
/// the remainder. If a wide form bails out, `scalar` runs all items from there on.
pub(super) fn add_loops<'c>(
    unit: &Unit<'c>,
    scalar: Function<'c>,
    plans: &[Rc<Plan<'_, 'c>>],
) -> Result<Function<'c>, Error> {
    let (module, row) = (&unit.module, scalar.declare_copy(&unit.module));
    let (word, bit, params) = (module.int(64), module.int(1), row.params());
    make_inline(row);
    let [start, remainder, run_scalar, done, panicked] = [(); 5].map(|()| row.append_block());
    let builder = Builder::at_end(remainder);
    let (first_remaining, end) = (builder.phi(word), params[1]);
    builder.branch(
        builder.compare(IntPredicate::EQ, *first_remaining, end),
        done,
        run_scalar,
    );

    builder.move_to_end(start);
    let mut first = params[0];
    for plan in plans {
        let (wide, request) = (
            plan.wide.get().map_or_else(|| widen(plan), Ok)?,
            plan.request,
        );
        plan.wide.set(Some(wide));
        let (before, lanes) = (builder.block(), word.const_int(request.lanes.into()));
        let [header, call, after] = [(); 3].map(|()| row.append_block());
        builder.jump(header);
        builder.move_to_end(header);
        let id = builder.phi(word);
        id.add_incoming(first, before);
        let remaining = builder.binary(Opcode::Sub, end, *id);
        let minimum = if request.is_masked {
            word.const_int(MIN_MASKED_ITEMS)
        } else {
            lanes
        };
        builder.branch(
            builder.compare(IntPredicate::UGE, remaining, minimum),
            call,
            after,
        );

        builder.move_to_end(call);
        let count = if request.is_masked {
            *builder.call(module.intrinsic("umin", &[word])?, &[remaining, lanes])
        } else {
            lanes
        };
        let status = builder.call(wide, &[&[*id], &params[2..], &[count]].concat());
        id.add_incoming(builder.add_no_wrap(*id, count), call);
        first_remaining.add_incoming(*id, call);
        let case = |code: Status, to| (status.ty().const_int(code as u64), to);
        builder.switch(
            *status,
            header,
            &[
                case(Status::BailedOut, remainder),
                case(Status::Panicked, panicked),
            ],
        );
        builder.move_to_end(after);
        first = *id;
    }
    first_remaining.add_incoming(first, builder.jump(remainder).block());

    builder.move_to_end(run_scalar);
    builder.ret(Some(
        *builder.call(scalar, &[&[*first_remaining], &params[1..]].concat()),
    ));
    Builder::at_end(done).ret(Some(bit.zero()));
    Builder::at_end(panicked).ret(Some(bit.const_int(1)));
    Ok(row)
}

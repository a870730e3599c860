//! Runs each sub-group as one vector, so that its shuffles and ballots stay in registers.
//!
//! The vector has as many lanes as the sub-group, and LLVM splits it if the target's are narrower.
//! Such a row has no scalar form. So its checks report their panics and never bail out, and if it
//! cannot be widened the kernel is lowered again, with collectives that go through memory.

use tercet_bundle::SiteKind;

use super::callees::Callees;
use super::calls::Status;
use super::control::{Widener, widen};
use super::full_iterations::{RaggedLoop, peel_full_iterations};
use super::plan::{Declined, Plan, Request};
use super::prepare::prepare_item;
use crate::Error;
use crate::kernel::markers::Marker;
use crate::kernel::row::Row;
use crate::kernel::unit::{Unit, make_inline};
use crate::llvm::{Builder, Function, Inst, IntPredicate, Opcode, Value};

/// The most instructions that a row may have, counting each once for each register of its lanes.
const MAX_SPLIT_INSTRUCTIONS: usize = 8000;
/// The most checks in a row. Each gets its own copy of the code that reports a panic.
const MAX_CHECKS: usize = 128;

/// Widens the rows that have shuffles or ballots, and leaves the others to `widen_items`.
pub(crate) fn widen_sub_groups(unit: &mut Unit<'_>) -> Result<(), Error> {
    let Some(group) = unit.group else {
        return Ok(());
    };
    if let Some(reason) = &unit.scalar_sub_groups {
        let note = format!("its collectives go through memory, because a part with one {reason}");
        unit.notes.push(note);
    }
    let lanes = group.sub_group_size as u32;
    for row in std::mem::take(&mut unit.rows) {
        let item = function(unit, &row.item)?;
        if !item.instructions().into_iter().any(is_collective) {
            unit.rows.push(row);
            continue;
        }
        let source = prepare_item(unit, item)?;
        let mut callees = Callees::new(unit);
        callees.prepare_all(source)?;
        let loops = examine(unit, &mut callees, source, lanes);
        if let Some(loops) = loops.as_ref().ok().filter(|loops| !loops.is_empty()) {
            peel_full_iterations(unit, source, loops)?;
        }
        let result = match loops.and_then(|_| choose_plans(unit, &mut callees, &row, source, lanes))
        {
            Ok(plans) => replace_row(unit, function(unit, &row.symbol)?, &plans)?,
            Err(declined) => Err(declined),
        };
        source.erase();
        callees.erase();
        if let Err(declined) = result {
            unit.scalar_sub_groups = Some(declined.to_string());
            break;
        }
        item.erase();
        (unit.remarks).push(format!("runs {lanes} items at a time, as one sub-group"));
    }
    Ok(())
}

/// Whether `inst` exchanges values among the lanes.
pub(super) fn is_collective(inst: Inst<'_>) -> bool {
    matches!(Marker::of(inst), Some(Marker::Shuffle | Marker::Ballot))
}

fn function<'c>(unit: &Unit<'c>, name: &str) -> Result<Function<'c>, Error> {
    let function = unit.module.function(name);
    function.ok_or_else(|| Error::internal("a row is gone"))
}

/// Decides whether to widen `source`, and returns its ragged loops.
fn examine<'m, 'c>(
    unit: &'m Unit<'c>,
    callees: &mut Callees<'m, 'c>,
    source: Function<'c>,
    lanes: u32,
) -> Result<Vec<RaggedLoop<'c>>, Declined> {
    if unit.info.widens == Some(false) {
        return Err(Declined::Off);
    }
    if (unit.kernel.sites.iter()).any(|site| site.kind == SiteKind::Print) {
        return Err(Declined::Prints);
    }
    let registers = (32 * lanes).div_ceil(unit.info.vector_bits) as usize;
    if registers * source.instructions().len() > MAX_SPLIT_INSTRUCTIONS {
        return Err(Declined::Large);
    }
    let is_masked = false;
    let request = Request { lanes, is_masked };
    let plan = Plan::of_item(unit, callees, source, request, lanes.ilog2())?;
    plan.check_collectives()?;
    plan.check_profitable()?;
    Ok(match plan.is_large() {
        true => Vec::new(),
        false => plan.ragged_loops(),
    })
}

/// Plans the form for full sub-groups, and the masked one if the last may be short.
fn choose_plans<'m, 'c>(
    unit: &'m Unit<'c>,
    callees: &mut Callees<'m, 'c>,
    row: &Row,
    source: Function<'c>,
    lanes: u32,
) -> Result<Vec<Plan<'m, 'c>>, Declined> {
    let mut plan = |is_masked| {
        let request = Request { lanes, is_masked };
        let plan = Plan::of_item(unit, callees, source, request, lanes.ilog2())?;
        plan.check_collectives().map(|()| plan)
    };
    let full = plan(false)?;
    let is_full = |(items, is_exact): (u64, bool)| is_exact && items.is_multiple_of(lanes.into());
    Ok(match row.most.is_some_and(is_full) {
        true => vec![full],
        // Large functions are compiled once.
        false if full.is_large() => vec![plan(true)?],
        false => vec![full, plan(true)?],
    })
}

/// Replaces `scalar` by a row that calls the wide form of each plan while it has enough items.
fn replace_row<'c>(
    unit: &Unit<'c>,
    scalar: Function<'c>,
    plans: &[Plan<'_, 'c>],
) -> Result<Result<(), Declined>, Error> {
    let (module, row) = (&unit.module, scalar.declare_copy(&unit.module));
    let (word, bit, params) = (module.int(64), module.int(1), row.params());
    make_inline(row);
    let [start, panicked] = [(); 2].map(|()| row.append_block());
    Builder::at_end(panicked).ret(Some(bit.const_int(1)));
    let (builder, mut first) = (Builder::at_end(start), params[0]);
    for plan in plans {
        let (wide, request) = (widen(plan)?, plan.request);
        if may_bail_out(wide) {
            return Ok(Err(Declined::Unsupported("a rare case in it".to_owned())));
        }
        let lanes = word.const_int(request.lanes.into());
        let [header, call, after] = [(); 3].map(|()| row.append_block());
        let before = builder.jump(header).block();
        builder.move_to_end(header);
        let id = builder.phi(word);
        id.add_incoming(first, before);
        let remaining = builder.binary(Opcode::Sub, params[1], *id);
        let (fewest, count) = match request.is_masked {
            true => {
                let umin = module.intrinsic("umin", &[word])?;
                (word.const_int(1), *builder.call(umin, &[remaining, lanes]))
            }
            false => (lanes, lanes),
        };
        let has_enough = builder.compare(IntPredicate::UGE, remaining, fewest);
        builder.branch(has_enough, call, after);

        builder.move_to_end(call);
        // LLVM then finds the lanes' ranks constant, and so most shuffles.
        let aligned = word.const_int(u64::from(request.lanes).wrapping_neg());
        let aligned = builder.binary(Opcode::And, *id, aligned);
        let status = builder.call(wide, &[&[aligned], &params[2..], &[count]].concat());
        id.add_incoming(builder.add_no_wrap(*id, count), call);
        let done = status.ty().const_int(Status::Done as u64);
        let is_done = builder.compare(IntPredicate::EQ, *status, done);
        builder.branch(is_done, header, panicked);
        builder.move_to_end(after);
        first = *id;
    }
    builder.ret(Some(bit.zero()));
    scalar.replace_uses(row.address());
    scalar.erase();
    Ok(Ok(()))
}

/// Whether a wide function may leave its items to scalar code.
fn may_bail_out(wide: Function<'_>) -> bool {
    wide.instructions().into_iter().any(|inst| {
        inst.opcode() == Opcode::Ret && inst.operand(0).as_u64() == Some(Status::BailedOut as u64)
    })
}

impl Plan<'_, '_> {
    /// Whether scalar code can run the items again, if they have had no effect.
    pub(super) fn has_scalar_form(&self) -> bool {
        let calls = [Marker::Shuffle, Marker::Ballot].map(|marker| marker.calls(self.module));
        !(calls.iter().flatten()).any(|call| call.function() == self.source)
    }

    /// Checks that all lanes are at each collective when it runs. That was proved of the source, but
    /// must also hold of the order in which the lanes run the optimised blocks.
    fn check_collectives(&self) -> Result<(), Declined> {
        let is_converged = |inst: Inst<'_>| {
            let position = self.order.position(inst.block());
            position.is_some_and(|position| self.waiting.is_whole(position))
        };
        let instructions = self.source.instructions().into_iter();
        if !(instructions.filter(|&inst| is_collective(inst))).all(is_converged) {
            let what = "a collective under a condition that may differ between lanes";
            return Err(Declined::Unsupported(what.to_owned()));
        }
        let checks = (self.order.blocks()).flat_map(|(_, block)| self.panic_successors(block));
        match checks.count() > MAX_CHECKS {
            true => Err(Declined::Large),
            false => Ok(()),
        }
    }
}

impl<'c> Widener<'_, 'c> {
    /// Builds the wide form of a shuffle or a ballot.
    pub(super) fn collective(&self, call: Inst<'c>) -> Value<'c> {
        if self.mask.is_some() {
            self.stop_after_panic();
        }
        let (builder, shapes, word) = (&self.builder, &self.plan.shapes, call.operand(0));
        if Marker::Ballot.is(*call) {
            let votes = self.both(self.active(), self.all_lanes(word));
            return builder.resize(self.bits(votes), call.ty());
        }
        // A word may be padding.
        let (words, source) = (builder.freeze(self.all_lanes(word)), call.operand(1));
        if shapes.is_uniform(source) {
            return builder.extract_at(words, self.first_lane(source));
        }
        // LLVM makes this one shuffle if the sources are constant, and else a variable permute.
        let sources = self.all_lanes(source);
        (0..self.lanes).fold(words.ty().poison(), |result, lane| {
            let word = builder.extract_at(words, builder.extract_lane(sources, lane));
            builder.insert_lane(result, word, lane)
        })
    }

    /// Returns if a lane has panicked, since the others cannot go on without its value.
    fn stop_after_panic(&self) {
        let (builder, status) = (&self.builder, self.status.get(&self.builder));
        let [stop, next] = [(); 2].map(|()| self.wide.append_block());
        let is_done = builder.compare(IntPredicate::EQ, status, self.code(Status::Done));
        builder.branch(is_done, next, stop);
        Builder::at_end(stop).ret(Some(self.code(Status::Panicked)));
        builder.move_to_end(next);
    }
}

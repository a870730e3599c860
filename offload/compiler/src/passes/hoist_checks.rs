//! Making checks cheap enough for LLVM to merge them, and to move them out of loops.
//!
//! A check must otherwise stay where it is, and keep the values that its message shows. But an item that
//! has had no effect yet can start over. So such checks all fail to one place, from which a copy of the
//! code finds out which one it was. That copy keeps only what its checks need.

use std::collections::{HashMap, HashSet};

use crate::Error;
use crate::analysis::cfg::{loops, reverse_post_order};
use crate::analysis::flow::Flow;
use crate::analysis::graph::Search;
use crate::analysis::origins::writes_outside;
use crate::llvm::{Block, Builder, Inst, Opcode};
use crate::markers::Marker;
use crate::unit::Unit;

/// With more, the copy would cost more time to compile than it is worth.
const MOST_COPIED: usize = 2000;

/// Does so for the checks that come before any store or collective, if they are several or in a loop.
pub(super) fn hoist_checks<'c>(unit: &Unit<'c>) -> Result<(), Error> {
    let body = unit.body()?;
    let (flow, blocks) = (Flow::new(body), reverse_post_order(body));
    let acting = blocks
        .iter()
        .copied()
        .filter(|&it| flow.contains(it) && it.instructions().into_iter().any(has_effect));
    let late = HashSet::<Block<'_>>::from_iter(Search::new(acting, Block::successors).post_order);
    let onward = |block| {
        Vec::from_iter(
            Block::successors(block)
                .into_iter()
                .filter(|it| !(flow.contains(*it) && late.contains(it))),
        )
    };
    let is_doomed = |block: Block<'c>| {
        !flow.contains(block)
            && block
                .first()
                .is_some_and(|it| it.opcode() != Opcode::Unreachable)
    };
    let early = flow
        .blocks
        .iter()
        .filter(|it| !late.contains(it))
        .filter_map(|it| it.terminator());
    let checks = Vec::from_iter(
        early.filter(|it| it.opcode() == Opcode::Br && it.successors().into_iter().any(is_doomed)),
    );
    let is_in_loop = |check: &Inst<'c>| loops(body).values().any(|it| it.contains(&check.block()));
    let start = body.entry_block();
    let copied = Search::new([start], onward).reverse_post_order();
    let size: usize = copied.iter().map(|it| it.instructions().len()).sum();
    if size > MOST_COPIED || checks.len() < 2 && !checks.iter().any(is_in_loop) {
        return Ok(());
    }

    let builder = Builder::at_end(start.first().map_or(start, Block::split_before));
    body.instructions()
        .into_iter()
        .filter(|it| it.opcode() == Opcode::Alloca)
        .for_each(|it| builder.adopt(it));
    builder.jump(start);
    let (copies, impossible) = (
        body.copy_blocks(&copied, HashMap::new()),
        body.append_block(),
    );
    Builder::at_end(impossible).unreachable();
    for (original, copy) in copied.iter().map(|it| (it, copies[it])) {
        original
            .successors()
            .into_iter()
            .filter(|it| !copies.contains_key(it))
            .for_each(|it| copy.redirect(it, impossible));
        for inst in copy.instructions() {
            if inst.opcode() == Opcode::Ret {
                Builder::before(inst).unreachable();
                inst.erase();
            } else {
                inst.leave_frame();
            }
        }
    }
    for check in checks {
        let (fails_if, builder) = (
            is_doomed(check.successors()[0]),
            Builder::at_end(Block::split_before(check)),
        );
        let [yes, no] = if fails_if {
            [copies[&start], check.block()]
        } else {
            [check.block(), copies[&start]]
        };
        builder.branch(check.operand(0), yes, no);
        check.set_operand(0, unit.module.int(1).const_int((!fails_if).into()));
    }
    unit.run_passes("function(simplifycfg)")
}

/// Whether running `inst` again might be seen, or might give another result.
fn has_effect(inst: Inst<'_>) -> bool {
    let is_volatile = matches!(inst.opcode(), Opcode::Load | Opcode::Store) && inst.is_volatile();
    let is_opaque = inst.is_call()
        && inst.intrinsic().is_empty()
        && !Marker::of(inst).is_some_and(Marker::is_pure);
    is_volatile || is_opaque || inst.ordering().is_some() || writes_outside(inst)
}

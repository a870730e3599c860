//! Runs without masks the iterations of a loop in which all lanes of a sub-group take part.
//!
//! In `(lane..n).step_by(size)` the lanes' trip counts differ by at most one, yet that would mask
//! every access and check. So a copy of the loop goes first, and ballots make its branches uniform.
//! Once some lane is done, the others continue in the original.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::plan::{Form, Plan};
use crate::Error;
use crate::analysis::cfg::returning;
use crate::analysis::graph::Search;
use crate::analysis::schedule::Node;
use crate::kernel::markers::Marker;
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Module, Opcode};

/// The most instructions in a loop that is copied.
const MAX_INSTRUCTIONS: usize = 200;

/// A branch, and the index of one of its successors.
type Edge<'c> = (Inst<'c>, usize);

/// An innermost loop whose lanes part only at its latch, and perhaps at its entry.
pub(super) struct RaggedLoop<'c> {
    /// The edge towards the loop from the last block at which all lanes are together.
    entry: Edge<'c>,
    back_edge: Edge<'c>,
}

impl<'c> Plan<'_, 'c> {
    /// The loops that have consecutive accesses, and are worth a copy without masks.
    pub(super) fn ragged_loops(&self) -> Vec<RaggedLoop<'c>> {
        let loops = self.order.loops.iter();
        loops.filter_map(|range| self.as_ragged(range)).collect()
    }

    fn as_ragged(&self, range: &RangeInclusive<usize>) -> Option<RaggedLoop<'c>> {
        let block_at = |position: usize| match self.order.nodes[position] {
            Node::Block(block) => Some(block),
            _ => None,
        };
        // An inner loop's back edge is not a block.
        let positions = *range.start()..*range.end();
        let blocks: Vec<_> = positions.clone().map(block_at).collect::<Option<_>>()?;
        let (header, latch) = (blocks[0], blocks[blocks.len() - 1]);
        let parts = |position: usize| {
            let leaves = |(to, _): &(usize, _)| !range.contains(to);
            self.shapes.is_divergent_branch(position)
                && self.order.edges(position).iter().any(leaves)
        };
        let has_one_exit = positions.clone().all(|position| {
            let mut edges = self.order.edges(position).into_iter();
            position + 1 == positions.end || edges.all(|(to, _)| positions.contains(&to))
        });
        let instructions = Vec::from_iter(blocks.iter().flat_map(|block| block.instructions()));
        let is_consecutive = |inst: &Inst<'c>| self.forms[inst] == Form::Consecutive;
        let pays =
            instructions.len() <= MAX_INSTRUCTIONS && instructions.iter().any(is_consecutive);
        (has_one_exit && parts(positions.end - 1) && pays).then_some(())?;

        let is_whole =
            |block| (self.order.position(block)).is_some_and(|at| self.waiting.is_whole(at));
        let preheader = header
            .predecessors()
            .into_iter()
            .find(|&from| from != latch)?;
        let entry = match preheader.predecessors()[..] {
            _ if is_whole(preheader) => edge(preheader, header)?,
            [guard] if is_whole(guard) => edge(guard, preheader)?,
            _ => return None,
        };
        let back_edge = edge(latch, header)?;
        Some(RaggedLoop { entry, back_edge })
    }
}

fn edge<'c>(from: Block<'c>, to: Block<'c>) -> Option<Edge<'c>> {
    let branch = (from.terminator()).filter(|branch| branch.opcode() == Opcode::Br)?;
    let index = branch.successors().iter().position(|&next| next == to)?;
    Some((branch, index))
}

/// Puts a copy with uniform branches before each of `loops`, which are in `source`.
pub(super) fn peel_full_iterations<'c>(
    unit: &Unit<'c>,
    source: Function<'c>,
    loops: &[RaggedLoop<'c>],
) -> Result<(), Error> {
    // Blocks can then be copied freely, and each back edge has a block of its own.
    unit.run_passes_on(source, "reg2mem")?;
    for &RaggedLoop { entry, back_edge } in loops {
        let (first, again) = (target(entry), target(back_edge));
        let (latch, live) = (back_edge.0.block(), returning(source));
        let inside = |block: Block<'c>| match block == latch {
            true => vec![again],
            false => Vec::from_iter(
                block
                    .successors()
                    .into_iter()
                    .filter(|to| live.contains(to)),
            ),
        };
        let blocks = Search::new([first], inside).reverse_post_order();
        let copies = source.copy_blocks(&blocks, HashMap::new()).blocks;
        // The original loop must be entered at its header.
        let handover = source.copy_blocks(&[again], HashMap::new()).blocks[&again];
        let copied_branch = (copies[&latch].terminator())
            .ok_or_else(|| Error::internal("a latch has no branch"))?;
        copies[&latch].redirect(copies[&again], handover);
        divert(&unit.module, entry, copies[&first]);
        divert(&unit.module, (copied_branch, back_edge.1), copies[&again]);
    }
    unit.run_passes_on(source, "mem2reg,simplifycfg,loop-simplify,lcssa")
}

fn target((branch, index): Edge<'_>) -> Block<'_> {
    branch.successors()[index]
}

/// Sends the lanes to `instead` if all of them would take `edge`.
fn divert<'c>(module: &Module<'c>, edge @ (branch, index): Edge<'c>, instead: Block<'c>) {
    let Some(condition) = branch.condition() else {
        return branch.block().redirect(target(edge), instead);
    };
    let builder = Builder::at_end(Block::split_before(branch));
    let flip = condition.ty().const_int((index == 0).into());
    let dissents = builder.binary(Opcode::Xor, condition, flip);
    let dissent = Marker::Ballot.call(module, &builder, module.int(64), &[dissents]);
    let is_unanimous = builder.compare(IntPredicate::EQ, dissent, dissent.ty().zero());
    builder.branch(is_unanimous, instead, branch.block());
}

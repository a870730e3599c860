//! Speculates that an item's piecewise-linear indices are in their usual piece.
//!
//! Periodic, clamped and guarded indices are linear in the id except at a few edges. A *span* is a
//! run of items with no edge. The *linear copy* of an item function gives the same results as the
//! original for the items of a span, and has no gathers or masks for those indices.
//!
//! What follows from the id and the arguments alone is tested once for each span, by the
//! [probe](probe), and so are the bounds checks on it. Anything else, such as an index that a loop
//! moves, is tested in place for each vector, but only before the item's first store: if the test
//! fails, the vector starts over with fewer items.

mod analysis;
mod length;
mod pieces;
mod probe;
mod rewrite;

use self::analysis::Analysis;
pub(super) use self::analysis::is_checked;
pub(super) use self::length::items_alike;
use self::rewrite::Rewriter;
use crate::Error;
use crate::kernel::names;
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Function, Inst, Value};

/// The longest chain of pieces, each of which is found only once the one before is linear.
const MAX_DEPTH: usize = 10;
/// The most instructions in a function that is compiled a second time.
const MAX_INSTRUCTIONS: usize = 1500;
/// `instcombine` would hide that the tests are uniform.
const CLEAN_UP: &str = "instsimplify,adce,simplifycfg,early-cse,adce,loop-simplify,lcssa";

/// The two functions that run a span.
#[derive(Clone, Copy)]
pub(super) struct Speculation<'c> {
    /// Takes the item's parameters, with the span's first id. Returns a struct of the span's length
    /// and its constants.
    pub(super) probe: Function<'c>,
    /// The linear copy. After the item's parameters it takes the span's constants, and the first id
    /// and the number of the items in the vector.
    pub(super) linear: Function<'c>,
}

impl Speculation<'_> {
    /// Removes the linear copy, which is only ever widened, and the probe if nothing calls it.
    pub(super) fn erase_unused(self) {
        self.linear.erase();
        if self.probe.calls().is_empty() {
            self.probe.erase();
        }
    }
}

/// Makes the linear copy of the prepared item `source`, if it has pieces. The rows of a group
/// are too short to gain. `writes` says whether an instruction stores outside the stack.
pub(super) fn speculate<'c>(
    unit: &Unit<'c>,
    writes: &dyn Fn(Inst<'c>) -> bool,
    source: Function<'c>,
) -> Result<Option<Speculation<'c>>, Error> {
    let module = &unit.module;
    let has_pieces = |analysis: Analysis<'c>| {
        let mut pieces = analysis.pieces().into_iter();
        pieces.any(|piece| {
            !is_checked(&analysis.order, *piece.inst) || !analysis.may_restart(piece.inst)
        })
    };
    if unit.group.is_some()
        || source.instructions().len() > MAX_INSTRUCTIONS
        || !Analysis::of(module, writes, source).is_some_and(has_pieces)
    {
        return Ok(None);
    }
    let item = source.duplicate(module);
    let mut rewriter = Rewriter::new(module, item);
    let analyse = |function| {
        Analysis::of(module, writes, function)
            .ok_or_else(|| Error::internal("speculation spoilt a loop"))
    };
    let mut analysis = analyse(item)?;
    for _ in 0..MAX_DEPTH {
        if !rewriter.rewrite_pieces(&analysis)? {
            break;
        }
        analysis = analyse(item)?;
    }
    rewriter.hoist_checks(&analysis)?;
    rewriter.hoist_divisions(&analysis)?;
    let speculation = rewriter.finish(&analysis)?;
    unit.run_passes_on(speculation.linear, CLEAN_UP)?;

    // The blocks may be in another order now.
    let tests = module
        .function(names::SHORTEN)
        .map_or(Vec::new(), Function::calls);
    let tests = tests
        .into_iter()
        .filter(|call| call.function() == speculation.linear);
    let mut branches = tests
        .flat_map(|call| call.block().predecessors())
        .filter_map(Block::terminator);
    if Analysis::of(module, writes, speculation.linear)
        .is_some_and(|analysis| branches.all(|branch| analysis.may_restart(branch)))
    {
        return Ok(Some(speculation));
    }
    speculation.erase_unused();
    Ok(None)
}

/// The number of items that pass, if `block` is where a failed test of a vector leads.
pub(super) fn shortened_to(block: Block<'_>) -> Option<Value<'_>> {
    let is_marker = |inst: &Inst<'_>| {
        inst.callee()
            .is_some_and(|callee| callee.name() == names::SHORTEN)
    };
    Some(block.instructions().into_iter().find(is_marker)?.operand(0))
}

//! The form of a row whose items mostly leave at once: a vector tests them, and scalar code runs the
//! few that stay.
//!
//! Only the data tells whether they are few, so this form is always one of several.

use std::rc::Rc;

use super::callees::Callees;
use super::choice::RowForm;
use super::plan::{Form, Plan, Request};
use super::prepare::end_panic_path;
use crate::Error;
use crate::analysis::cfg::Cfg;
use crate::kernel::names;
use crate::kernel::row::Row;
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Builder, Function, Inst, Opcode};

/// The vectors that are tested together.
const VECTORS: u32 = 2;

/// A copy of an item function in which the items that stay call [`names::RERUN`].
pub(super) struct Sparse<'c> {
    copy: Function<'c>,
    rerun: Function<'c>,
}

impl<'c> Sparse<'c> {
    /// Makes the copy of the prepared item `source`, if a divergent branch before its first store
    /// skips all its loops, and those have gathers or scatters.
    pub(super) fn new<'m>(
        unit: &'m Unit<'c>,
        callees: &mut Callees<'m, 'c>,
        row: &Row,
        source: Function<'c>,
    ) -> Result<Option<(Self, RowForm<'m, 'c>)>, Error> {
        let lanes = VECTORS * unit.info.vector_bits / 32;
        let is_free = unit.group.is_none() && unit.info.widens.is_none() && row.most.is_none();
        if !is_free || Cfg::of(source).loops().is_empty() {
            return Ok(None);
        }
        let mut plan = |function| {
            let request = Request {
                lanes,
                is_masked: false,
            };
            Plan::of_item(
                unit,
                callees,
                function,
                request,
                row.zeros.min(lanes.ilog2()),
            )
            .ok()
        };
        let Some(entry) = plan(source).as_ref().and_then(entry_of_loops) else {
            return Ok(None);
        };
        let (module, copy) = (&unit.module, source.declare_copy(&unit.module));
        let params = source.params().into_iter().zip(copy.params()).collect();
        let entry = copy.copy_blocks(&source.blocks(), params).blocks[&entry];
        let first = entry
            .instructions()
            .into_iter()
            .find(|inst| inst.opcode() != Opcode::Phi);
        let first = first.ok_or_else(|| Error::internal("a block has no terminator"))?;
        let builder = Builder::at_end(Block::split_before(first));
        let rerun = module.declare(names::RERUN, source.value_type());
        let [panicked, done] = [(); 2].map(|()| copy.append_block());
        builder.branch(*builder.call(rerun, &copy.params()), panicked, done);
        end_panic_path(module, &Builder::at_end(panicked));
        Builder::at_end(done).ret(Some(copy.return_type().zero()));
        unit.run_passes_on(copy, "simplifycfg,adce,loop-simplify,lcssa")?;
        let (sparse, plan) = (Self { copy, rerun }, plan(copy));
        match plan {
            Some(plan) => Ok(Some((sparse, RowForm(vec![Rc::new(plan)])))),
            None => {
                sparse.finish(source);
                Ok(None)
            }
        }
    }

    /// Removes the copy, and makes its wide form call the scalar `item`.
    pub(super) fn finish(self, item: Function<'c>) {
        self.copy.erase();
        self.rerun.replace_uses(item.address());
        self.rerun.erase();
    }
}

/// Whether `inst` runs a whole item in scalar code.
pub(super) fn is_rerun(inst: Inst<'_>) -> bool {
    inst.callee()
        .is_some_and(|callee| callee.name() == names::RERUN)
}

/// The first successor of a divergent branch that dominates all loops, unless something is stored
/// before it or the loops suit vectors.
fn entry_of_loops<'c>(plan: &Plan<'_, 'c>) -> Option<Block<'c>> {
    let (order, cfg) = (&plan.order, Cfg::of(plan.source));
    let is_in_loop = |position| order.loops_around(position).next().is_some();
    let looping = Vec::from_iter(order.blocks().filter(|&(position, _)| is_in_loop(position)));
    let mut instructions = looping.iter().flat_map(|(_, block)| block.instructions());
    instructions.find(|inst| plan.forms[inst] == Form::Scattered)?;
    let is_early_exit = |&(position, _): &(usize, Block<'c>)| {
        plan.shapes.is_divergent_branch(position)
            && !is_in_loop(position)
            && !plan.is_after_store(position)
    };
    let mut successors = order
        .blocks()
        .filter(is_early_exit)
        .flat_map(|(_, block)| block.successors());
    successors.find(|&entry| {
        // A branch straight to a loop only tests whether it is empty.
        let is_preheader = matches!(entry.successors()[..], [next] if cfg.loops().loop_with_header(next).is_some());
        entry.predecessors().len() == 1
            && !is_preheader
            && looping.iter().all(|&(_, block)| cfg.domtree().dominates(entry, block))
    })
}

//! Uniformity between the lanes of a vector, which run in the order of `schedule` and do not race.

use std::collections::{HashMap, HashSet};

use super::solver::{Fact, Facts, Model, solve};
use super::strides::Strides;
use super::{LaneUniformity, Shape};
use crate::analysis::schedule::Order;
use crate::kernel::markers::{Level, Marker};
use crate::kernel::names;
use crate::llvm::{Block, Function, Inst, Module, Opcode, Value};

/// How a function is run by the lanes of a vector.
pub(crate) struct Lanes<'a, 'c> {
    pub(crate) count: u32,
    /// The shapes of its first parameters. The others are uniform.
    pub(crate) params: &'a [Shape],
    pub(crate) order: &'a Order<'c>,
    /// The pointers into interleaved stack slots, each with the bytes between two lanes' elements.
    /// Their offsets are multiplied by the number of lanes.
    pub(crate) interleaved: &'a HashMap<Value<'c>, u64>,
}

/// Where lanes diverge and rejoin, by the positions of an [`Order`].
#[derive(Default)]
pub(crate) struct LaneControl {
    divergent_branches: HashSet<usize>,
    joins: HashSet<usize>,
}

impl<'c> LaneUniformity<'c> {
    /// Analyses `function` for the lanes of a vector.
    ///
    /// A call's result is uniform if its arguments are, and the callee at most reads memory.
    pub(crate) fn of_lanes(
        module: &Module<'c>,
        function: Function<'c>,
        lanes: Lanes<'_, 'c>,
    ) -> Self {
        let mut facts = Facts::default();
        for (param, &shape) in function.params().into_iter().zip(lanes.params) {
            facts.raise(param, Fact::new(shape));
        }
        let mut model = LaneModel {
            module,
            lanes,
            control: LaneControl::default(),
        };
        Self {
            facts: solve(&mut model, facts),
            control: model.control,
        }
    }

    /// Whether lanes may go to different successors from this position.
    pub(crate) fn is_divergent_branch(&self, position: usize) -> bool {
        self.control.divergent_branches.contains(&position)
    }

    /// Whether lanes may arrive at this position by different edges, or in different iterations.
    /// Each lane keeps its own value of a phi there.
    pub(crate) fn is_join(&self, position: usize) -> bool {
        self.control.joins.contains(&position)
    }
}

/// The distance between two lanes' copies of a stack slot.
pub(crate) fn slot_stride<'c>(module: &Module<'c>, slot: Inst<'c>) -> u64 {
    let size = module.size_of_slot(slot).max(1);
    size.next_multiple_of(slot.alignment().into())
}

struct LaneModel<'a, 'c> {
    module: &'a Module<'c>,
    lanes: Lanes<'a, 'c>,
    control: LaneControl,
}

impl<'c> Model<'c> for LaneModel<'_, 'c> {
    const READS_ARE_UNIFORM: bool = true;

    fn blocks(&self) -> Vec<Block<'c>> {
        self.lanes.order.blocks().map(|(_, block)| block).collect()
    }

    fn contains(&self, block: Block<'c>) -> bool {
        self.lanes.order.position(block).is_some()
    }

    fn refine(&self, facts: &Facts<'c>, inst: Inst<'c>, general: Fact<'c>) -> Fact<'c> {
        let shape = match (inst.opcode(), self.lanes.interleaved.get(&*inst)) {
            (_, Some(&element)) => interleaved_shape(facts, inst, element),
            (Opcode::Call, _)
                if inst
                    .callee()
                    .is_some_and(|to| to.name() == names::LEAST_OF_LANES) =>
            {
                Shape::UNIFORM
            }
            (Opcode::Alloca, _) => Shape::strided(slot_stride(self.module, inst) as i64, 0),
            // The lanes are one sub-group wherever these remain.
            (Opcode::Call, _) if Marker::Ballot.is(*inst) => Shape::UNIFORM,
            (Opcode::Call, _) if Marker::Shuffle.is(*inst) => {
                match facts.shape(inst.operand(1)).is_uniform() {
                    true => Shape::UNIFORM,
                    false => Shape::Varying,
                }
            }
            (Opcode::Phi, _) => match self.lanes.order.position(inst.block()) {
                Some(position) if self.control.joins.contains(&position) => Shape::Varying,
                _ => general.shape,
            },
            _ => {
                let strides = Strides {
                    module: self.module,
                    facts,
                    lanes: self.lanes.count,
                };
                strides.of(inst).map_or(general.shape, Shape::Affine)
            }
        };
        Fact { shape, ..general }
    }

    fn diverge(&mut self, _: &mut Facts<'c>, branch: Inst<'c>, _: Level) {
        let order = self.lanes.order;
        if let Some(position) = order.position(branch.block())
            && order.edges(position).len() > 1
        {
            self.control.divergent_branches.insert(position);
            order.add_joins(position, &mut self.control.joins);
        }
    }
}

/// The shape of an interleaved slot, or of an offset into one.
fn interleaved_shape<'c>(facts: &Facts<'c>, pointer: Inst<'c>, element: u64) -> Shape {
    let operands = pointer.operands();
    let is_uniform = |&index: &Value<'c>| facts.shape(index).is_uniform();
    match facts.shape(operands[0]).affine() {
        Some(_) if operands[1..].iter().all(is_uniform) => Shape::strided(element as i64, 0),
        _ => Shape::Varying,
    }
}

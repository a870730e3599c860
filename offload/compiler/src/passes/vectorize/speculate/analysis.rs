//! What speculation needs to know of an item function.

use std::collections::HashMap;

use super::pieces::{Finder, Piece};
use crate::analysis::schedule::Order;
use crate::analysis::uniformity::{LaneUniformity, Lanes, Shape};
use crate::llvm::{Block, Function, Inst, Module, Opcode, Value};

/// The shapes of a function's values, for any number of consecutive items.
pub(super) struct Analysis<'c> {
    pub(super) order: Order<'c>,
    pub(super) shapes: LaneUniformity<'c>,
    /// The first instruction that writes to memory other than the stack, and its position.
    first_store: Option<(usize, Inst<'c>)>,
}

impl<'c> Analysis<'c> {
    pub(super) fn of(
        module: &Module<'c>,
        writes: &dyn Fn(Inst<'c>) -> bool,
        item: Function<'c>,
    ) -> Option<Self> {
        let order = Order::new(item)?;
        // With no known zero bits in the id, no stride depends on the number of lanes.
        let lanes = Lanes {
            count: u32::MAX,
            params: &[Shape::strided(1, 0)],
            order: &order,
            interleaved: &HashMap::new(),
        };
        let shapes = LaneUniformity::of_lanes(module, item, lanes);
        let first_store = order.blocks().find_map(|(position, block)| {
            let store = block.instructions().into_iter().find(|&inst| writes(inst));
            Some((position, store?))
        });
        Some(Self {
            order,
            shapes,
            first_store,
        })
    }

    pub(super) fn pieces(&self) -> Vec<Piece<'c>> {
        let finder = Finder::new(&self.order, &self.shapes);
        let instructions = self
            .order
            .blocks()
            .flat_map(|(_, block)| block.instructions());
        instructions.filter_map(|inst| finder.piece(inst)).collect()
    }

    /// Whether nothing has been stored when `inst` runs.
    pub(super) fn may_restart(&self, inst: Inst<'c>) -> bool {
        let position = self.order.position(inst.block());
        let (Some(position), Some((stored_at, store))) = (position, self.first_store) else {
            return position.is_some();
        };
        let mut rest = std::iter::successors(inst.next(), |inst| inst.next());
        self.order.horizon(position) < stored_at
            || !self.is_in_loop(*inst) && rest.any(|later| later == store)
    }

    fn is_in_loop(&self, value: Value<'c>) -> bool {
        let position = value
            .as_inst()
            .and_then(|inst| self.order.position(inst.block()));
        position.is_some_and(|position| self.order.loops_around(position).next().is_some())
    }

    /// Whether a test of `piece` in each vector is needed, and likely to pass. A bounds check has a
    /// test already. Where a counter runs past the id, or from it to a bound, every vector would fail.
    pub(super) fn is_worth_testing(&self, piece: &Piece<'c>) -> bool {
        let (Opcode::ICmp, &[a, b]) = (piece.inst.opcode(), &piece.inputs[..]) else {
            return true;
        };
        let (x, bound) = if a.stride == 0 {
            (b.value, a.value)
        } else {
            (a.value, b.value)
        };
        let is_counter =
            |value: Value<'c>| value.opcode() == Opcode::Phi && !self.shapes.is_uniform(value);
        let counts = is_counter(x) || x.operands().into_iter().any(is_counter);
        !is_checked(&self.order, *piece.inst)
            && (a.stride == b.stride || !self.is_in_loop(bound) && !counts)
    }
}

/// Whether `value` is a condition that only decides if the item panics.
pub(crate) fn is_checked<'c>(order: &Order<'c>, value: Value<'c>) -> bool {
    let is_live = |block: &Block<'c>| order.position(*block).is_some();
    let users = value.users().into_iter().filter_map(Value::as_inst);
    value.ty().int_bits() == Some(1)
        && users
            .filter(|user| is_live(&user.block()))
            .all(|user| match user.opcode() {
                Opcode::Br => !user.successors().iter().all(is_live),
                Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Select => is_checked(order, *user),
                _ => false,
            })
}

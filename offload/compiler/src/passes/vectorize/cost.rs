//! The cost model: whether a plan is profitable. Costs are in scalar instructions, for a whole
//! vector of items.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::layout::Layout;
use super::plan::{Declined, Form, Plan};
use super::tiling::{REMAINDER, SELF_VECTORIZING};
use crate::analysis::call_graph::reachable;
use crate::analysis::schedule::Node;
use crate::analysis::size::size;
use crate::llvm::{Block, Inst, Opcode, Type, TypeKind, Value};

/// The number of iterations that a loop is assumed to run.
const ASSUMED_TRIP_COUNT: f64 = 16.0;
/// The same for a loop that finishes what a tiled loop has left, which is often nothing.
const REMAINDER_TRIP_COUNT: f64 = 1.0;
/// The estimated speed-up below which scalar code is kept: it is smaller, and LLVM may vectorise
/// its loops.
const MIN_SPEEDUP: f64 = 1.3;
/// A function with more instructions is widened in one form only.
const LARGE_INSTRUCTIONS: usize = 1200;
/// The vector registers that a loop needs for temporaries.
const SCRATCH_REGISTERS: u32 = 4;

// The causes of a high cost, as a remark names them.
const LANE_BY_LANE: &str = "atomics, copies or operations that go lane by lane";
const SCATTERED: &str = "accesses whose addresses are not side by side in neighbouring items";
const MASKED: &str = "accesses under a condition, for which this processor has no instruction";
const PLAIN: &str = "how little its items have in common";

/// The cost of a call, beside that of its callee.
const CALL_COST: f64 = 5.0;
/// The cost of moving one lane's address to a scalar register.
const EXTRACT_COST: f64 = 1.5;

/// What a vector of items costs.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    scalar: f64,
    wide: f64,
    /// What the wide cost is mostly due to.
    cause: &'static str,
}

impl<'c> Plan<'_, 'c> {
    pub(super) fn is_large(&self) -> bool {
        let callees = reachable(self.source).into_iter().skip(1);
        self.forms.len() + callees.map(size).sum::<u64>() as usize > LARGE_INSTRUCTIONS
    }

    /// The estimated speed of its vectors over scalar code.
    pub(super) fn speedup(&self) -> f64 {
        self.costs().scalar / self.costs().wide
    }

    /// The estimated cost of one vector of items.
    pub(super) fn wide_cost_of_vector(&self) -> f64 {
        self.costs().wide
    }

    pub(super) fn check_profitable(&self) -> Result<(), Declined> {
        let Costs {
            scalar,
            wide,
            cause,
        } = self.costs();
        if self.info.widens.unwrap_or(scalar > MIN_SPEEDUP * wide) {
            Ok(())
        } else {
            Err(Declined::Slow(cause))
        }
    }

    /// Whether this plan, with twice the lanes, beats `single`. Two vectors at a time hide each
    /// other's latency, as long as both fit in the registers.
    pub(super) fn is_faster_than(&self, single: &Self) -> bool {
        let is_plain = |inst: &Inst<'c>| match self.forms[inst] {
            Form::Grouped => self.groups[inst].layout == Layout::Dense,
            form => !matches!(form, Form::Scattered | Form::Replicated),
        };
        let mut inner = self
            .instructions()
            .filter(|&(position, _)| self.order.loops_around(position).next().is_some());
        !self.is_large()
            && inner.all(|(_, inst)| is_plain(&inst))
            && self.costs().wide <= 2.0 * single.costs().wide
            && (self.calls.values()).all(|callee| callee.fits_registers())
            && self.fits_registers()
    }

    fn fits_registers(&self) -> bool {
        self.register_pressure() + SCRATCH_REGISTERS <= self.info.simd.registers
    }

    fn instructions(&self) -> impl Iterator<Item = (usize, Inst<'c>)> {
        let of = |(position, block): (usize, Block<'c>)| {
            block
                .instructions()
                .into_iter()
                .map(move |inst| (position, inst))
        };
        self.order.blocks().flat_map(of)
    }

    /// The most vector registers that any loop keeps live across iterations.
    fn register_pressure(&self) -> u32 {
        let of_loop = |range: &RangeInclusive<usize>| {
            let is_live = |value: &Value<'c>| {
                let position = value
                    .as_inst()
                    .and_then(|inst| self.order.position(inst.block()));
                let is_carried = value.opcode() == Opcode::Phi && position == Some(*range.start());
                self.shapes.stride(*value).is_none()
                    && (is_carried || position.is_some_and(|position| !range.contains(&position)))
            };
            let inside = self.instructions().filter(|(position, inst)| {
                range.contains(position) && inst.opcode() != Opcode::Phi
            });
            let live = HashSet::<Value<'c>>::from_iter(
                inside.flat_map(|(_, inst)| inst.operands()).filter(is_live),
            );
            live.into_iter()
                .map(|value| self.registers(value.ty()) as u32)
                .sum::<u32>()
        };
        self.order.loops.iter().map(of_loop).max().unwrap_or(0)
    }

    /// The number of vector registers that a value of type `ty` takes in all lanes.
    fn registers(&self, ty: Type<'c>) -> f64 {
        let bits = ty.int_bits().unwrap_or(match ty.kind() {
            TypeKind::Float(bits) => bits,
            _ if ty.is_pointer() => 64,
            _ => 0,
        });
        (bits * self.request.lanes)
            .div_ceil(self.info.vector_bits)
            .max(1)
            .into()
    }

    fn costs(&self) -> Costs {
        *self.costs.get_or_init(|| self.sum_costs())
    }

    fn sum_costs(&self) -> Costs {
        let (mut scalar, mut wide) = (
            0.0,
            [LANE_BY_LANE, SCATTERED, MASKED, PLAIN].map(|cause| (cause, 0.0)),
        );
        for (position, inst) in self.instructions() {
            let trip_count = |range| match self.is_marked(range, REMAINDER) {
                true => REMAINDER_TRIP_COUNT,
                false => ASSUMED_TRIP_COUNT,
            };
            let weight: f64 = self.order.loops_around(position).map(trip_count).product();
            // In a divergent region, the scalar code runs for only some of the items.
            let share = if self.waiting.is_whole(position) {
                1.0
            } else {
                0.6
            };
            let own = self.scalar_cost(inst) / self.own_lanes(position, inst);
            scalar += weight * share * own * f64::from(self.request.lanes);
            let (cost, cause) = self.wide_cost(position, inst);
            wide.iter_mut()
                .filter(|(known, _)| *known == cause)
                .for_each(|(_, sum)| *sum += weight * cost);
        }
        let cause = wide
            .iter()
            .max_by(|(_, a), (_, b)| a.total_cmp(b))
            .map_or(PLAIN, |&(cause, _)| cause);
        let wide = wide.iter().map(|&(_, cost)| cost).sum();
        Costs {
            scalar,
            wide,
            cause,
        }
    }

    /// The iterations of an item's own loop for which LLVM would run `inst` at once, if the item were
    /// not widened.
    fn own_lanes(&self, position: usize, inst: Inst<'c>) -> f64 {
        let innermost = self.order.loops_around(position).next();
        if !innermost.is_some_and(|range| self.is_marked(range, SELF_VECTORIZING)) {
            return 1.0;
        }
        let ty = inst.accessed().map_or(inst.ty(), |(_, ty)| ty);
        f64::from(self.request.lanes) / self.registers(ty)
    }

    /// Whether the back edge of a loop has the metadata `name`.
    fn is_marked(&self, range: &RangeInclusive<usize>, name: &str) -> bool {
        let latch = match self.order.nodes[*range.start()] {
            Node::Block(header) => header.predecessors(),
            _ => Vec::new(),
        };
        let is_inside = |&block: &Block<'c>| {
            self.order
                .position(block)
                .is_some_and(|at| range.contains(&at))
        };
        let mut branches = latch
            .into_iter()
            .filter(is_inside)
            .filter_map(Block::terminator);
        branches.any(|branch| branch.has_metadata(name))
    }

    /// Whether `inst` runs only for the few iterations that a tiled loop leaves.
    pub(super) fn is_in_remainder(&self, inst: Inst<'c>) -> bool {
        let position = self.order.position(inst.block());
        let innermost = position.and_then(|position| self.order.loops_around(position).next());
        innermost.is_some_and(|range| self.is_marked(range, REMAINDER))
    }

    fn scalar_cost(&self, inst: Inst<'c>) -> f64 {
        use Opcode::*;
        match inst.opcode() {
            _ if self.forms[&inst] == Form::Dropped => 0.0,
            Call if self.forms[&inst] == Form::Call => {
                CALL_COST + self.calls[&inst].costs().scalar / f64::from(self.request.lanes)
            }
            Phi | Gep | Freeze | Trunc | ZExt | ExtractValue | Alloca | Ret => 0.0,
            Br if inst.condition().is_none() => 0.0,
            _ if self.is_scalarized(inst) => 10.0,
            FDiv => 4.0,
            _ => 1.0,
        }
    }

    /// Whether the target has no vector instruction for `inst`, and its scalar form is slow too.
    fn is_scalarized(&self, inst: Inst<'c>) -> bool {
        use Opcode::*;
        matches!(inst.opcode(), UDiv | SDiv | URem | SRem) && !inst.operand(1).is_constant()
            || !self.info.simd.has_fma && inst.intrinsic() == "fma"
    }

    /// The cost of a member of an access group. The leader bears that of the accesses.
    fn grouped_cost(&self, inst: Inst<'c>, is_masked: bool) -> (f64, &'static str) {
        let (group, lanes) = (&self.groups[&inst], self.request.lanes);
        let (footprint, (leader, _)) = (&group.footprint, group.leader());
        let word = self.module.int(8 * footprint.word as u32);
        let is_word = |(_, ty)| self.module.size_of(ty) == footprint.word;
        let shifts = f64::from(!inst.accessed().is_some_and(is_word)) * self.registers(word);
        if leader.inst != inst {
            return (shifts, PLAIN);
        }
        let moves = shifts + footprint.cost(group.layout, self.info, lanes);
        if group.layout == Layout::Dense && (!is_masked || footprint.can_mask(self.info)) {
            return (moves * if is_masked { 1.5 } else { 1.0 }, PLAIN);
        }
        let (base, _) = self.split_uniform_offsets(leader.pointer, inst.block());
        let address = match footprint.stride {
            Some(_) if !is_masked => 0.0,
            // It is extracted before the loop, and perhaps reloaded.
            _ if self.is_loop_invariant(base, inst.block()) && (leader.is_load() || !is_masked) => {
                0.5
            }
            _ => EXTRACT_COST,
        };
        (moves + address * f64::from(lanes), SCATTERED)
    }

    /// Whether `inst` is an address that only access groups use, which compute their own.
    fn is_folded_address(&self, inst: Inst<'c>) -> bool {
        let is_folded =
            |user: Inst<'c>| self.groups.contains_key(&user) || self.is_folded_address(user);
        inst.opcode() == Opcode::Gep
            && self.split_uniform_offsets(*inst, inst.block()).0 != *inst
            && inst
                .users()
                .into_iter()
                .filter_map(Value::as_inst)
                .all(is_folded)
    }

    fn wide_cost(&self, position: usize, inst: Inst<'c>) -> (f64, &'static str) {
        use Opcode::*;
        let (lanes, own) = (f64::from(self.request.lanes), self.scalar_cost(inst));
        let ty = inst.accessed().map_or(inst.ty(), |(_, ty)| ty);
        let types = || inst.operands().into_iter().map(Value::ty).chain([ty]);
        let registers = types().map(|ty| self.registers(ty)).fold(1.0, f64::max);
        let has_64_bits = types().any(|ty| ty.int_bits().is_some_and(|bits| bits >= 64));
        let is_masked = self.is_masked(position);
        match self.forms[&inst] {
            Form::Dropped => (0.0, PLAIN),
            Form::Scalar
                if self.shapes.is_divergent_branch(position) && inst.condition().is_some() =>
            {
                (5.0, PLAIN)
            }
            Form::Scalar | Form::StoreLastLane | Form::Results => (own, PLAIN),
            Form::Call => {
                let callee = self.calls[&inst].costs();
                (CALL_COST + callee.wide, callee.cause)
            }
            Form::Combined => (own + self.registers(ty), PLAIN),
            Form::Replicated => ((own + 3.0) * lanes, LANE_BY_LANE),
            Form::LeastOfLanes if self.shapes.is_uniform(inst.operand(0)) => (0.0, PLAIN),
            Form::LeastOfLanes => (registers + 2.0 * lanes.log2(), PLAIN),
            Form::Consecutive if is_masked && !self.has_masked_access(ty) => (2.0 * lanes, MASKED),
            Form::Consecutive => (self.registers(ty), PLAIN),
            Form::Grouped => self.grouped_cost(inst, is_masked),
            // The instruction takes about as long as its scalar forms, or longer on some processors.
            Form::Scattered if self.has_gather(ty) && inst.opcode() == Load => {
                (2.0 * lanes, SCATTERED)
            }
            Form::Scattered => (
                lanes * (1.0 + EXTRACT_COST) + f64::from(is_masked) * registers,
                SCATTERED,
            ),
            Form::Vector if self.has_reciprocal(inst) => {
                (registers * if has_64_bits { 20.0 } else { 10.0 }, PLAIN)
            }
            Form::Vector
                if self.is_scalarized(inst) || types().any(|ty| ty.int_bits() > Some(64)) =>
            {
                ((own + 3.0) * lanes, LANE_BY_LANE)
            }
            Form::Vector if has_64_bits && matches!(inst.opcode(), UDiv | SDiv | URem | SRem) => {
                (3.0 * lanes, LANE_BY_LANE)
            }
            Form::Vector if has_64_bits && inst.opcode() == Mul => (3.0 * registers, PLAIN),
            Form::Vector if self.is_folded_address(inst) => (0.0, PLAIN),
            Form::Vector if inst.opcode() == Phi && !self.shapes.is_join(position) => (0.0, PLAIN),
            Form::Vector => (own.max(1.0) * registers, PLAIN),
        }
    }
}

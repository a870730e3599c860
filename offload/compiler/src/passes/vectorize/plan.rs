//! Whether a function can be widened, and all that is decided before it is.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::rc::Rc;

use tercet_triple::TargetInfo;

use super::access_groups::AccessGroup;
use super::callees::Callees;
use super::cost::Costs;
pub(super) use super::form::Form;
use super::form::{describe, fits_lane};
use super::interleave::interleaved_slots;
use crate::analysis::call_graph::defined_callee;
use crate::analysis::schedule::{Order, Waiting};
use crate::analysis::uniformity::{LaneUniformity, Lanes, Shape};
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Function, Inst, Module, Opcode, Type, Value};
use crate::transform::retype::result_fields;

/// The most instructions in a function that is widened. Larger ones would take too long to compile.
const MAX_INSTRUCTIONS: usize = 6000;
/// The most checks after a store. Each gets its own copy of the code that reports a panic.
const MAX_CHECKS_AFTER_STORE: usize = 96;
/// The most stack that all lanes together may take.
const MAX_STACK_BYTES: u64 = 256 << 10;

/// Why a row's items are not widened.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Declined {
    #[error("is short and has no branch, and so is left to LLVM's loop vectoriser")]
    Straight,
    #[error("runs scalar: a row of its groups has one item")]
    OneItem,
    #[error("runs scalar: the target has `-widen`")]
    Off,
    #[error("runs scalar: it prints")]
    Prints,
    #[error("runs scalar: it has a loop with several ways in")]
    Irreducible,
    #[error("runs scalar: it has a loop on an atomic, in which lanes could wait for each other")]
    Spins,
    #[error("runs scalar: it is too large to widen")]
    Large,
    #[error("runs scalar: all lanes' variables would take more than {} KiB of stack", MAX_STACK_BYTES >> 10)]
    Stack,
    #[error("runs scalar: {0} has no vector form")]
    Unsupported(String),
    #[error("runs scalar: vectors would not be faster, because of {0}")]
    Slow(&'static str),
}

/// One wide form of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Request {
    pub(super) lanes: u32,
    /// Whether it may be given fewer items than it has lanes.
    pub(super) is_masked: bool,
}

/// The analyses and decisions from which one wide form of a function is built.
pub(super) struct Plan<'m, 'c> {
    pub(super) unit: &'m Unit<'c>,
    pub(super) module: &'m Module<'c>,
    pub(super) info: &'m TargetInfo,
    /// The prepared copy of the function.
    pub(super) source: Function<'c>,
    /// The original function if it is a callee, or `None` for an item.
    pub(super) callee: Option<Function<'c>>,
    pub(super) request: Request,
    /// The shapes of its first parameters. The others are uniform.
    pub(super) params: Vec<Shape>,
    pub(super) order: Order<'c>,
    pub(super) shapes: LaneUniformity<'c>,
    pub(super) waiting: Waiting,
    pub(super) forms: HashMap<Inst<'c>, Form>,
    /// The group of each [`Form::Grouped`].
    pub(super) groups: HashMap<Inst<'c>, Rc<AccessGroup<'c>>>,
    /// The callee's plan for each [`Form::Call`].
    pub(super) calls: HashMap<Inst<'c>, Rc<Self>>,
    pub(super) costs: OnceCell<Costs>,
    /// A callee's wide form, once it is built.
    pub(super) wide: Cell<Option<Function<'c>>>,
    /// The stack that all lanes take, in this function and its deepest chain of callees.
    stack_bytes: u64,
    /// Whether this function or a callee uses the result of an atomic.
    reads_atomics: bool,
    /// The size of the elements of each stack slot whose lanes are interleaved, by each pointer into it.
    pub(super) interleaved: HashMap<Value<'c>, u64>,
    /// The first position that writes to memory other than the stack.
    first_store: usize,
    /// The first position at which some lanes may panic while others go on.
    first_divergent_panic: usize,
}

impl<'m, 'c> Plan<'m, 'c> {
    /// Plans a function that runs one item. In the first lane, the item's id ends in `zeros` zero bits.
    pub(super) fn of_item(
        unit: &'m Unit<'c>,
        callees: &mut Callees<'m, 'c>,
        source: Function<'c>,
        request: Request,
        zeros: u32,
    ) -> Result<Self, Declined> {
        Self::new(
            unit,
            callees,
            None,
            source,
            request,
            vec![Shape::strided(1, zeros)],
        )
    }

    /// Plans `callee`, whose prepared copy is `source`, for parameters of these shapes.
    pub(super) fn of_callee(
        unit: &'m Unit<'c>,
        callees: &mut Callees<'m, 'c>,
        callee: Function<'c>,
        source: Function<'c>,
        request: Request,
        params: Vec<Shape>,
    ) -> Result<Self, Declined> {
        let pairs = callee.params().into_iter().zip(&params);
        let varying = pairs.filter(|(_, shape)| !shape.is_uniform());
        let mut types =
            (varying.map(|(param, _)| param.ty())).chain(result_fields(callee.return_type()));
        match types.find(|&ty| !fits_lane(ty)) {
            Some(ty) => Err(Declined::Unsupported(format!(
                "a call that passes `{ty:?}`"
            ))),
            None => Self::new(unit, callees, Some(callee), source, request, params),
        }
    }

    fn new(
        unit: &'m Unit<'c>,
        callees: &mut Callees<'m, 'c>,
        callee: Option<Function<'c>>,
        source: Function<'c>,
        request: Request,
        params: Vec<Shape>,
    ) -> Result<Self, Declined> {
        let (module, order) = (
            &unit.module,
            Order::new(source).ok_or(Declined::Irreducible)?,
        );
        let instructions = Vec::from_iter(order.blocks().flat_map(|(position, block)| {
            block
                .instructions()
                .into_iter()
                .map(move |inst| (position, inst))
        }));
        if order.position(source.entry_block()).is_none() {
            return Err(Declined::Slow("a panic that every item comes to"));
        }
        if instructions.len() > MAX_INSTRUCTIONS {
            return Err(Declined::Large);
        }
        let slots = instructions
            .iter()
            .filter(|(_, inst)| inst.opcode() == Opcode::Alloca);
        let own_bytes = slots
            .map(|&(_, slot)| module.size_of_slot(slot))
            .sum::<u64>()
            * u64::from(request.lanes);
        let interleaved = interleaved_slots(module, source);
        let lanes = Lanes {
            count: request.lanes,
            params: &params,
            order: &order,
            interleaved: &interleaved,
        };
        let shapes = LaneUniformity::of_lanes(module, source, lanes);
        let mut plan = Self {
            unit,
            module,
            info: &unit.info,
            source,
            callee,
            request,
            params,
            groups: HashMap::new(),
            calls: HashMap::new(),
            costs: OnceCell::new(),
            wide: Cell::new(None),
            stack_bytes: own_bytes,
            reads_atomics: false,
            waiting: Waiting::new(&order, |position| shapes.is_divergent_branch(position)),
            order,
            shapes,
            forms: HashMap::new(),
            interleaved,
            // A callee's caller may have stored.
            first_store: instructions
                .iter()
                .find(|&&(_, inst)| callee.is_some() || callees.writes(inst))
                .map_or(usize::MAX, |&(position, _)| position),
            first_divergent_panic: usize::MAX,
        };
        let checks_after_store =
            Vec::from_iter(plan.order.blocks().filter(|&(position, block)| {
                plan.is_after_store(position) && !plan.panic_successors(block).is_empty()
            }));
        if checks_after_store.len() > MAX_CHECKS_AFTER_STORE {
            return Err(Declined::Large);
        }
        plan.first_divergent_panic = checks_after_store
            .iter()
            .find(|&&(position, block)| !plan.panics_uniformly(position, block))
            .map_or(usize::MAX, |&(position, _)| position);
        for (position, inst) in instructions {
            let form = plan
                .form(inst)
                .ok_or_else(|| Declined::Unsupported(describe(inst)))?;
            plan.forms.insert(inst, form);
            let mut reads_atomics = inst.ordering().is_some() && inst.is_used();
            if let Some(callee) = defined_callee(inst).filter(|_| form == Form::Call) {
                let inner = plan.plan_call(callees, position, inst, callee)?;
                plan.stack_bytes = plan.stack_bytes.max(own_bytes + inner.stack_bytes);
                reads_atomics = inner.reads_atomics;
                plan.calls.insert(inst, inner);
            }
            if reads_atomics && plan.order.loops_around(position).next().is_some() {
                return Err(Declined::Spins);
            }
            plan.reads_atomics |= reads_atomics;
        }
        if plan.stack_bytes > MAX_STACK_BYTES {
            return Err(Declined::Stack);
        }
        plan.group_accesses();
        Ok(plan)
    }

    fn plan_call(
        &self,
        callees: &mut Callees<'m, 'c>,
        position: usize,
        call: Inst<'c>,
        callee: Function<'c>,
    ) -> Result<Rc<Self>, Declined> {
        let request = Request {
            is_masked: self.is_masked(position),
            ..self.request
        };
        // Known zero bits would give each constant a form of its own.
        let shape = |argument| match self.shapes.stride(argument) {
            Some(stride) => Shape::strided(stride, 0),
            None => Shape::Varying,
        };
        callees.plan(
            callee,
            request,
            call.arguments().into_iter().map(shape).collect(),
        )
    }

    /// The type of the wide form of `value`: that of its first lane if it is uniform or strided,
    /// and otherwise a vector.
    pub(super) fn wide_type(&self, value: Value<'c>) -> Type<'c> {
        match self.shapes.stride(value) {
            Some(_) => value.ty(),
            None => value.ty().vector(self.request.lanes),
        }
    }

    /// Whether something may have been stored by the end of the node at `position`, so that items
    /// cannot restart.
    pub(super) fn is_after_store(&self, position: usize) -> bool {
        self.first_store <= self.order.horizon(position)
    }

    /// Whether some lanes may be inactive at `position`.
    pub(super) fn is_masked(&self, position: usize) -> bool {
        let horizon = self.order.horizon(position);
        self.request.is_masked
            || !self.waiting.is_whole(position)
            || self.first_divergent_panic < horizon
    }

    /// Whether either all lanes or none fail the check that ends `block`, which is at `position`.
    pub(super) fn panics_uniformly(&self, position: usize, block: Block<'c>) -> bool {
        let condition = block.terminator().and_then(Inst::condition);
        self.waiting.is_whole(position)
            && condition.is_none_or(|condition| self.shapes.is_uniform(condition))
    }

    /// The successors of `block` that lead only to a panic, each once.
    pub(super) fn panic_successors(&self, block: Block<'c>) -> Vec<Block<'c>> {
        let mut panics = Vec::new();
        for successor in block.successors() {
            let is_impossible = successor
                .first()
                .is_some_and(|inst| inst.opcode() == Opcode::Unreachable);
            if self.order.position(successor).is_none()
                && !is_impossible
                && !panics.contains(&successor)
            {
                panics.push(successor);
            }
        }
        panics
    }
}

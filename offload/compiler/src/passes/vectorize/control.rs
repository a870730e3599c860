//! Building a wide function's control flow.
//!
//! Each node has a guard block, which skips it if no lane waits there, and a body. Masks, phis and
//! values that cross blocks go through stack variables, which `mem2reg` then promotes.

use std::collections::HashMap;

use super::calls::{Status, declare, result_variables};
use super::plan::{Form, Plan};
use super::sub_groups::is_collective;
use crate::Error;
use crate::analysis::schedule::Node;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Opcode, Value};
use crate::transform::variable::Variable;

/// The state while one wide function is built.
pub(super) struct Widener<'p, 'c> {
    pub(super) plan: &'p Plan<'p, 'c>,
    pub(super) wide: Function<'c>,
    pub(super) builder: Builder<'c>,
    pub(super) lanes: u32,
    /// The mask of the active lanes, or `None` if all are active. At least one is.
    pub(super) mask: Option<Value<'c>>,
    /// The lanes that have an item which has not panicked.
    pub(super) alive: Variable<'c>,
    pub(super) status: Variable<'c>,
    /// A callee's results, in the lanes that have returned.
    pub(super) results: Vec<Variable<'c>>,
    /// The wide form of each parameter, and of each value that the current block has defined so
    /// far.
    pub(super) values: HashMap<Value<'c>, Value<'c>>,
    /// The variable that holds the wide form of each value that a phi or another block uses.
    pub(super) live_out: HashMap<Value<'c>, Variable<'c>>,
    /// The variable that collects each phi's incoming values.
    phis: HashMap<Value<'c>, Variable<'c>>,
    /// The wide form of each node, by position.
    nodes: Vec<WideNode<'c>>,
}

/// The wide form of a [`Node`].
#[derive(Clone, Copy)]
struct WideNode<'c> {
    /// The mask of the lanes that wait at the node.
    waiting: Variable<'c>,
    guard: Block<'c>,
    body: Block<'c>,
}

/// Adds the wide form of the plan's function, and those of its callees. The `calls` module
/// describes their signatures.
pub(super) fn widen<'c>(plan: &Plan<'_, 'c>) -> Result<Function<'c>, Error> {
    let (module, lanes, wide) = (plan.module, plan.request.lanes, declare(plan));
    let (builder, mask) = (
        Builder::at_end(wide.append_block()),
        module.int(1).vector(lanes),
    );
    let node = |_| WideNode {
        waiting: Variable::new(wide, mask),
        guard: wide.append_block(),
        body: wide.append_block(),
    };
    let mut widener = Widener {
        plan,
        wide,
        lanes,
        mask: None,
        alive: Variable::new(wide, mask),
        status: Variable::new(wide, module.int(8)),
        results: result_variables(plan, wide),
        values: plan
            .source
            .params()
            .into_iter()
            .zip(wide.params())
            .collect(),
        live_out: HashMap::new(),
        phis: HashMap::new(),
        nodes: plan.order.nodes.iter().map(node).collect(),
        builder,
    };
    widener.start();
    for position in 0..plan.order.nodes.len() {
        widener.node(position)?;
    }
    widener.poison_earlier_iterations();
    wide.verify()?;
    plan.unit.run_passes_on(wide, "mem2reg")?;
    Ok(wide)
}

impl<'c> Widener<'_, 'c> {
    fn start(&mut self) {
        let (builder, alive) = (&self.builder, self.initial_mask());
        self.alive.set(builder, alive);
        self.status.set(builder, self.code(Status::Done));
        self.nodes
            .iter()
            .for_each(|node| node.waiting.set(builder, alive.ty().zero()));
        for phi in self.plan.order.blocks().flat_map(|(_, block)| block.phis()) {
            let variable = Variable::new(self.wide, self.plan.wide_type(*phi));
            variable.set(builder, variable.ty.poison());
            self.phis.insert(*phi, variable);
        }
        builder.jump(self.nodes[0].body);
    }

    fn node(&mut self, position: usize) -> Result<(), Error> {
        let (plan, WideNode { guard, body, .. }) = (self.plan, self.nodes[position]);
        self.builder.move_to_end(guard);
        match plan.waiting.next(position, &[]) {
            Some(next) => self.builder.branch(
                self.any(self.waiting(position).get(&self.builder)),
                body,
                self.nodes[next].guard,
            ),
            None => self.builder.jump(body),
        };
        self.builder.move_to_end(body);
        match plan.order.nodes[position] {
            Node::BackEdge(header) => _ = self.builder.jump(self.nodes[header].body),
            Node::End => {
                let builder = &self.builder;
                self.ret(builder, self.status.get(builder), self.alive.get(builder));
            }
            Node::Block(block) => self.block(position, block)?,
        }
        Ok(())
    }

    /// The mask of the lanes that wait at `position`. Lanes that take a back edge wait at the
    /// loop's header.
    fn waiting(&self, position: usize) -> Variable<'c> {
        match self.plan.order.nodes[position] {
            Node::BackEdge(header) => self.nodes[header].waiting,
            _ => self.nodes[position].waiting,
        }
    }

    fn block(&mut self, position: usize, block: Block<'c>) -> Result<(), Error> {
        let (plan, waiting) = (self.plan, self.waiting(position));
        let lanes = if plan.waiting.is_whole(position) {
            self.alive
        } else {
            waiting
        };
        self.mask = plan.is_masked(position).then(|| lanes.get(&self.builder));
        waiting.set(&self.builder, waiting.ty.zero());
        self.values.retain(|value, _| value.as_inst().is_none());
        for inst in block.instructions() {
            self.builder.take_location(inst);
            let value = match plan.forms[&inst] {
                _ if inst.next().is_none() => return self.terminator(position, inst),
                _ if inst.opcode() == Opcode::Phi => self.phis[&*inst].get(&self.builder),
                _ if is_collective(inst) => self.collective(inst),
                Form::Dropped => continue,
                Form::Results => {
                    self.store_results(inst);
                    continue;
                }
                form => self.instruction(inst, form)?,
            };
            self.values.insert(*inst, value);
            if inst
                .users()
                .into_iter()
                .filter_map(Value::as_inst)
                .any(|user| user.block() != block || user.opcode() == Opcode::Phi)
            {
                let variable = Variable::new(self.wide, value.ty());
                variable.set(&self.builder, value);
                self.live_out.insert(*inst, variable);
            }
        }
        Ok(())
    }

    /// Builds the wide form of the terminator `branch`, which sends each active lane to its
    /// successor.
    fn terminator(&mut self, position: usize, branch: Inst<'c>) -> Result<(), Error> {
        let (plan, edges) = (self.plan, self.plan.order.edges(position));
        let may_be_empty = self.check(position, branch)?;
        if plan.shapes.is_divergent_branch(position) {
            for &(node, to) in &edges {
                let taken = to
                    .map(|to| self.takes(branch, to))
                    .map(|takes| self.both(self.active(), takes));
                self.send(
                    branch.block(),
                    node,
                    to,
                    taken.unwrap_or_else(|| self.active()),
                );
            }
            let next = plan.waiting.next(
                position,
                &Vec::from_iter(edges.iter().map(|&(node, _)| node)),
            );
            self.builder
                .jump(self.nodes[next.unwrap_or(position)].guard);
            return Ok(());
        }
        let edge_blocks = Vec::from_iter(edges.iter().map(|_| self.wide.append_block()));
        match branch.condition().filter(|_| edges.len() > 1) {
            None => _ = self.builder.jump(edge_blocks[0]),
            Some(condition) => {
                let (condition, copy) = (self.first_lane(condition), self.builder.copy(branch));
                copy.set_operand(0, condition);
                for to in branch.successors() {
                    let edge = edges.iter().position(|&(_, target)| target == Some(to));
                    copy.block().redirect(to, edge_blocks[edge.unwrap_or(0)]);
                }
            }
        }
        for (&(node, to), edge_block) in edges.iter().zip(edge_blocks) {
            self.builder.move_to_end(edge_block);
            self.send(branch.block(), node, to, self.active());
            let next = plan.waiting.next(position, &[node]).unwrap_or(node);
            let WideNode { guard, body, .. } = self.nodes[next];
            self.builder.jump(if next == node && !may_be_empty {
                body
            } else {
                guard
            });
        }
        Ok(())
    }

    /// Makes `lanes` wait at `node`, and records their incoming values for the phis of `to`.
    fn send(&self, from: Block<'c>, node: usize, to: Option<Block<'c>>, lanes: Value<'c>) {
        let (builder, waiting) = (&self.builder, self.waiting(node));
        let is_join = self.plan.shapes.is_join(node);
        waiting.set(
            builder,
            if is_join {
                builder.binary(Opcode::Or, waiting.get(builder), lanes)
            } else {
                lanes
            },
        );
        for phi in to.into_iter().flat_map(Block::phis) {
            let Some((value, _)) = phi.incoming().into_iter().find(|&(_, block)| block == from)
            else {
                continue;
            };
            let variable = self.phis[&*phi];
            variable.set(
                builder,
                match self.plan.shapes.stride(*phi) {
                    Some(_) => self.first_lane(value),
                    None if is_join => {
                        // The other active lanes get their own values when they come here, so the
                        // choice need not wait for the branch's condition.
                        builder.select(self.active(), self.all_lanes(value), variable.get(builder))
                    }
                    None => self.all_lanes(value),
                },
            );
        }
    }

    /// Whether `branch` goes to `to`: one `i1` if its condition is uniform, and else one for each lane.
    pub(super) fn takes(&self, branch: Inst<'c>, to: Block<'c>) -> Value<'c> {
        let (builder, condition) = (&self.builder, branch.operand(0));
        let is_uniform = self.plan.shapes.is_uniform(condition);
        let widen = |value| {
            if is_uniform {
                self.first_lane(value)
            } else {
                self.all_lanes(value)
            }
        };
        let (value, is_first) = (widen(condition), branch.successors()[0] == to);
        if branch.opcode() == Opcode::Br {
            return if is_first { value } else { self.not(value) };
        }
        // The default is taken unless a case goes elsewhere.
        let cases = branch
            .cases()
            .into_iter()
            .filter(|&(_, target)| (target == to) != is_first);
        let matches = cases.map(|(case, _)| builder.compare(IntPredicate::EQ, value, widen(case)));
        let any = matches.fold(widen(builder.int(1).zero()), |a, b| {
            builder.binary(Opcode::Or, a, b)
        });
        if is_first { self.not(any) } else { any }
    }

    /// Resets each loop's other variables to poison at its header, so that only the header's phis
    /// are loop-carried. LLVM could not prove that where a guard may skip a block.
    fn poison_earlier_iterations(&self) {
        let order = &self.plan.order;
        for (position, block) in order.blocks() {
            let Some(&header) = order
                .loops_around(position)
                .next()
                .map(|range| range.start())
            else {
                continue;
            };
            let builder = Builder::at_start(self.nodes[header].body);
            for inst in block.instructions() {
                let phi = self.phis.get(&*inst).filter(|_| position != header);
                phi.into_iter()
                    .chain(self.live_out.get(&*inst))
                    .for_each(|variable| variable.set(&builder, variable.ty.poison()));
            }
        }
    }
}

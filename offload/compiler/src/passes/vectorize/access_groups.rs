//! Finding the loads, or the stores, that an item makes to neighbouring bytes.
//!
//! The members of an *access group* are in one block, at constant distances from each other. A
//! group's loads all run at the first of them, and its stores at the last.

use std::cell::RefCell;
use std::rc::Rc;

use super::address::Access;
use super::layout::{Footprint, Layout};
use super::plan::{Form, Plan};
use crate::analysis::origins::stack_slots;
use crate::llvm::{Block, Inst, Opcode, Value};

/// The most bytes from a group's first to its last.
const MAX_GROUP_BYTES: i64 = 128;
/// The most accesses that a member is moved past. It bounds the time of the search.
const WINDOW: usize = 160;

/// Loads, or stores, that become a few wide ones and shuffles.
pub(super) struct AccessGroup<'c> {
    /// The accesses in program order, each with its distance from the lowest byte of any.
    pub(super) members: Vec<(Access<'c>, u64)>,
    pub(super) footprint: Footprint,
    pub(super) layout: Layout,
    /// The wide form of each load, once the first has been built.
    pub(super) loaded: RefCell<Vec<Value<'c>>>,
}

impl<'c> AccessGroup<'c> {
    /// The member at which the group runs.
    pub(super) fn leader(&self) -> &(Access<'c>, u64) {
        let last = self.members.len() - 1;
        &self.members[if self.footprint.is_load { 0 } else { last }]
    }
}

impl<'c> Plan<'_, 'c> {
    /// Gives [`Form::Grouped`] to each access for which that beats a gather or scatter.
    pub(super) fn group_accesses(&mut self) {
        let blocks = self.order.blocks();
        let runs = blocks.flat_map(|(_, block)| self.movable_runs(block));
        for group in Vec::from_iter(runs.flat_map(|run| self.groups_in(&run))) {
            let group = Rc::new(group);
            for (member, _) in &group.members {
                self.forms.insert(member.inst, Form::Grouped);
                self.groups.insert(member.inst, group.clone());
            }
        }
    }

    /// The accesses of `block`, split at each other instruction that may touch memory.
    fn movable_runs(&self, block: Block<'c>) -> Vec<Vec<Access<'c>>> {
        let (mut runs, mut run) = (Vec::new(), Vec::new());
        for inst in block.instructions() {
            let may_touch = match self.forms[&inst] {
                Form::Dropped | Form::Vector => false,
                _ => inst.is_call() || inst.accessed().is_some() || inst.opcode() == Opcode::Fence,
            };
            let is_arithmetic = || super::arithmetic::has_vector_form(&inst.intrinsic());
            match Access::of(self.module, inst) {
                Some(access) => run.push(access),
                None if may_touch && !is_arithmetic() => runs.push(std::mem::take(&mut run)),
                None => {}
            }
        }
        runs.push(run);
        runs
    }

    fn groups_in(&self, run: &[Access<'c>]) -> Vec<AccessGroup<'c>> {
        let stores = self.partition(run, false, |members, new| {
            let can_sink = |&member: &usize| {
                let passed = &run[member + 1..=new];
                !passed.iter().any(|other| run[member].conflicts_with(other))
            };
            members.iter().all(can_sink)
        });
        let mut runs_at = Vec::from_iter(0..run.len());
        for members in &stores {
            let last = members[members.len() - 1];
            members.iter().for_each(|&member| runs_at[member] = last);
        }
        let loads = self.partition(run, true, |members, new| {
            let earliest = members[0].saturating_sub(WINDOW);
            let mut passed = (earliest..new).filter(|&other| runs_at[other] > members[0]);
            !passed.any(|other| run[new].conflicts_with(&run[other]))
        });
        let all = stores.into_iter().chain(loads);
        all.filter_map(|members| self.group(members.iter().map(|&at| run[at].clone()).collect()))
            .collect()
    }

    /// Puts each load or each store of `run` that needs it in the latest group that it `may_join`.
    fn partition(
        &self,
        run: &[Access<'c>],
        of_loads: bool,
        may_join: impl Fn(&[usize], usize) -> bool,
    ) -> Vec<Vec<usize>> {
        let mut groups = Vec::<Vec<usize>>::new();
        for (new, access) in run.iter().enumerate() {
            if access.is_load() != of_loads || !self.may_group(access) {
                continue;
            }
            // A group whose lanes overlap has no dense layout.
            let stride = self.shapes.stride(access.pointer);
            let limit = stride
                .map_or(i64::MAX, i64::saturating_abs)
                .min(MAX_GROUP_BYTES);
            let is_near = |&member: &usize| {
                let distance = access.address.distance_from(&run[member].address);
                let reach = run[member].size as i64 - limit..=limit - access.size as i64;
                distance.is_some_and(|distance| reach.contains(&distance))
            };
            let recent = groups.iter_mut().rev();
            let found = (recent.take_while(|members| new - members[0] <= WINDOW))
                .find(|members| members.iter().all(is_near) && may_join(members, new));
            match found {
                Some(members) => members.push(new),
                None => groups.push(vec![new]),
            }
        }
        groups
    }

    fn may_group(&self, access: &Access<'c>) -> bool {
        matches!(self.forms[&access.inst], Form::Scattered | Form::Replicated)
            && access.is_number()
            && !self.shapes.is_uniform(access.pointer)
            && !self.interleaved.contains_key(&access.pointer)
    }

    /// The group of these accesses, unless they are better left alone.
    fn group(&self, accesses: Vec<Access<'c>>) -> Option<AccessGroup<'c>> {
        let first = accesses[0].clone();
        let distance = |access: &Access<'c>| access.address.distance_from(&first.address);
        let lowest = accesses.iter().filter_map(distance).min()?;
        let with_offset = |access| distance(&access).map(|at| (access, (at - lowest) as u64));
        let members = Vec::from_iter(accesses.into_iter().filter_map(with_offset));
        let footprint = Footprint::new(
            members.iter().map(|(access, at)| *at..at + access.size),
            self.shapes.stride(first.pointer),
            first.is_load(),
            first.is_read_only,
        );
        // LLVM sees what is stored on the stack, and one poison field would poison a whole word.
        let is_word = |(access, at): &(Access<'c>, u64)| {
            access.size == footprint.word && at.is_multiple_of(footprint.word)
        };
        if !stack_slots(first.pointer).is_empty() && !members.iter().all(is_word) {
            return None;
        }
        let layout = footprint.best_layout(self.info, self.request.lanes);
        let is_gather = layout == Layout::Chunks
            && members.len() == 1
            && self.forms[&first.inst] == Form::Scattered;
        (!is_gather).then(|| AccessGroup {
            members,
            footprint,
            layout,
            loaded: RefCell::default(),
        })
    }

    /// Splits `pointer` into a base, and the `getelementptr`s in `block` that add the same to it in
    /// each lane.
    pub(super) fn split_uniform_offsets(
        &self,
        mut pointer: Value<'c>,
        block: Block<'c>,
    ) -> (Value<'c>, Vec<Inst<'c>>) {
        let is_uniform_offset = |gep: &Inst<'c>| {
            gep.opcode() == Opcode::Gep
                && gep.block() == block
                && (gep.operands()[1..].iter()).all(|&index| self.shapes.is_uniform(index))
        };
        let mut offsets = Vec::new();
        while let Some(gep) = pointer.as_inst().filter(is_uniform_offset) {
            offsets.push(gep);
            pointer = gep.operand(0);
        }
        (pointer, offsets)
    }

    /// Whether `block` is in a loop that does not define `value`.
    pub(super) fn is_loop_invariant(&self, value: Value<'c>, block: Block<'c>) -> bool {
        let position = self.order.position(block);
        let range = position.and_then(|position| self.order.loops_around(position).next());
        let defined = (value.as_inst()).and_then(|inst| self.order.position(inst.block()));
        range.is_some_and(|range| defined.is_none_or(|position| !range.contains(&position)))
    }
}

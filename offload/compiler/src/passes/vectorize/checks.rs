//! Checks: branches with a successor that leads only to a panic. They do not count as divergent.
//!
//! Until something is stored, a wide function bails out when a check fails, and scalar code
//! restarts its items. After that, each lane that panics reports it and is masked off, and the
//! others run to their end: stopping them could leave half of a value in memory. A callee cannot
//! restart, so it always reports.

use std::collections::HashMap;

use super::calls::Status;
use super::control::Widener;
use super::speculate::shortened_to;
use crate::Error;
use crate::analysis::graph::Search;
use crate::kernel::names;
use crate::llvm::{Block, Builder, Comparison, Inst, IntPredicate, Opcode, Value};

impl<'c> Widener<'_, 'c> {
    /// Handles the lanes that `branch`, at `position`, sends to a panic. Returns whether the mask
    /// may be empty afterwards.
    pub(super) fn check(&mut self, position: usize, branch: Inst<'c>) -> Result<bool, Error> {
        let (plan, panics) = (self.plan, self.plan.panic_successors(branch.block()));
        let loses_lanes =
            plan.is_after_store(position) && !plan.panics_uniformly(position, branch.block());
        for &to in &panics {
            let [exact_test, fail, next] = [(); 3].map(|()| self.wide.append_block());
            let (active, builder) = (self.active(), &self.builder);
            let before = builder
                .branch(self.likely(self.none_takes(branch, to)?), next, exact_test)
                .block();
            builder.move_to_end(exact_test);
            let takes = self.takes(branch, to);
            let failing = match takes.ty().is_vector() {
                true => self.both(active, takes),
                false => active,
            };
            // With no mask, the quick test is exact.
            let bails_out = !plan.is_after_store(position) && plan.has_scalar_form();
            let must_fail = self.mask.is_none() && bails_out || !takes.ty().is_vector();
            let mut survivors = vec![(active, before)];
            if must_fail {
                builder.jump(fail);
            } else {
                survivors.push((
                    active,
                    builder.branch(self.any(failing), fail, next).block(),
                ));
            }
            builder.move_to_end(fail);
            if bails_out {
                builder.ret(Some(self.status_of_restart(to)));
            } else if let Some(alive) = self.report(branch.block(), to, failing, loses_lanes)? {
                survivors.push((self.both(active, alive), builder.jump(next).block()));
            }
            builder.move_to_end(next);
            if loses_lanes {
                let mask = builder.phi(active.ty());
                survivors
                    .into_iter()
                    .for_each(|(lanes, from)| mask.add_incoming(lanes, from));
                self.mask = Some(*mask);
            }
        }
        Ok(loses_lanes && !panics.is_empty())
    }

    /// What the function returns if a lane would go to `to` before anything is stored.
    fn status_of_restart(&self, to: Block<'c>) -> Value<'c> {
        let (builder, code) = (&self.builder, self.code(Status::Shortened));
        // A number that is computed on the way to `to` has no wide form.
        let is_known = |items: &Value<'c>| {
            self.plan.shapes.is_uniform(*items)
                && items.as_inst().is_none_or(|inst| inst.block() != to)
        };
        match shortened_to(to).filter(is_known) {
            Some(items) => builder.binary(
                Opcode::Add,
                code,
                builder.resize(self.first_lane(items), code.ty()),
            ),
            None => self.code(Status::BailedOut),
        }
    }

    /// Runs the panic path that starts at `to` for each of the `failing` lanes, and returns from
    /// the function if no lane is alive. If some `may_survive`, continues with those and returns
    /// their mask.
    fn report(
        &self,
        from: Block<'c>,
        to: Block<'c>,
        failing: Value<'c>,
        may_survive: bool,
    ) -> Result<Option<Value<'c>>, Error> {
        let builder = &self.builder;
        self.for_each_lane(failing, failing, |lane, unchanged| {
            self.run_scalar(from, to, lane);
            unchanged
        })?;
        let code = self.code(Status::Panicked);
        if !may_survive {
            self.ret(builder, code, failing.ty().zero());
            return Ok(None);
        }
        let alive = self.both(self.alive.get(builder), self.not(failing));
        let [some, none] = [(); 2].map(|()| self.wide.append_block());
        self.alive.set(builder, alive);
        self.status.set(builder, code);
        builder.branch(self.any(alive), some, none);
        self.ret(&Builder::at_end(none), code, alive);
        builder.move_to_end(some);
        Ok(Some(alive))
    }

    /// Builds a scalar copy, for `lane`, of the panic path that starts with the edge from `from` to
    /// `to`.
    fn run_scalar(&self, from: Block<'c>, to: Block<'c>, lane: Value<'c>) {
        let blocks = Search::new([to], Block::successors).reverse_post_order();
        let entering = to
            .phis()
            .into_iter()
            .filter_map(|phi| phi.incoming().into_iter().find(|&(_, block)| block == from));
        let entering = Vec::from_iter(entering.map(|(value, _)| self.one_lane(value, lane)));
        let used = blocks
            .iter()
            .flat_map(|block| block.instructions())
            .flat_map(|inst| match inst.opcode() {
                Opcode::Phi => inst
                    .incoming()
                    .into_iter()
                    .filter(|(_, block)| blocks.contains(block))
                    .map(|(value, _)| value)
                    .collect(),
                _ => inst.operands(),
            });
        let outside = used.filter(|value| {
            value
                .as_inst()
                .is_none_or(|inst| !blocks.contains(&inst.block()))
        });
        let values = HashMap::from_iter(outside.map(|value| (value, self.one_lane(value, lane))));
        let (copies, after) = (
            self.wide.copy_blocks(&blocks, values).blocks,
            self.wide.append_block(),
        );
        let start = self.builder.jump(copies[&to]).block();
        copies[&to]
            .phis()
            .into_iter()
            .zip(entering)
            .for_each(|(phi, value)| phi.add_incoming(value, start));
        for inst in blocks
            .iter()
            .flat_map(|block| copies[block].instructions())
            .collect::<Vec<_>>()
        {
            if inst.opcode() == Opcode::Unreachable {
                Builder::before(inst).jump(after);
                inst.erase();
            } else if inst
                .callee()
                .is_some_and(|callee| callee.name() == names::LEAVE)
            {
                inst.erase();
            } else {
                inst.leave_frame();
            }
        }
        self.builder.move_to_end(after);
    }

    /// An `i1` that is true only if no active lane takes `branch` to `to`.
    fn none_takes(&self, branch: Inst<'c>, to: Block<'c>) -> Result<Value<'c>, Error> {
        match branch.opcode() {
            Opcode::Br => self.all_are(branch.operand(0), branch.successors()[0] != to),
            _ => Ok(self.none(self.takes(branch, to))),
        }
    }

    /// An `i1` that is true if `bits` is false in every active lane.
    fn none(&self, bits: Value<'c>) -> Value<'c> {
        self.not(if bits.ty().is_vector() {
            self.any(self.both(self.active(), bits))
        } else {
            bits
        })
    }

    /// An `i1` that is true only if `condition` is `wanted` in all active lanes. Most checks
    /// compare a strided value with a uniform bound, which takes one scalar comparison that LLVM
    /// can hoist out of a loop.
    fn all_are(&self, condition: Value<'c>, wanted: bool) -> Result<Value<'c>, Error> {
        let is_uniform = self.plan.shapes.is_uniform(condition);
        let inst = condition.as_inst().filter(|_| !is_uniform);
        let is = |value: Value<'c>, bit: bool| value.as_u64() == Some(bit.into());
        let parts = match (
            condition.opcode(),
            &inst.map(|inst| inst.operands()).unwrap_or_default()[..],
            wanted,
        ) {
            (Opcode::And, &[a, b], true) | (Opcode::Or, &[a, b], false) => Some((a, b)),
            (Opcode::Select, &[a, b, no], true) if is(no, false) => Some((a, b)),
            (Opcode::Select, &[a, yes, b], false) if is(yes, true) => Some((a, b)),
            _ => None,
        };
        // The operands of a condition from an earlier block may not be available here.
        if let Some((a, b)) = parts.filter(|_| self.values.contains_key(&condition)) {
            return Ok(self.both(self.all_are(a, wanted)?, self.all_are(b, wanted)?));
        }
        if let Some(all) = inst
            .filter(|inst| inst.opcode() == Opcode::ICmp && self.values.contains_key(inst))
            .and_then(|inst| self.compare_range(inst, wanted).transpose())
        {
            return all;
        }
        let bits = if is_uniform {
            self.first_lane(condition)
        } else {
            self.all_lanes(condition)
        };
        Ok(self.none(if wanted { self.not(bits) } else { bits }))
    }

    /// An `i1` that is true only if `compare` is `wanted` in every lane, or `None` unless it
    /// compares a strided value with a uniform bound.
    fn compare_range(&self, compare: Inst<'c>, wanted: bool) -> Result<Option<Value<'c>>, Error> {
        use IntPredicate::*;
        let (builder, shapes, ty) = (&self.builder, &self.plan.shapes, compare.operand(0).ty());
        let swaps = shapes.is_uniform(compare.operand(0));
        let [x, bound] = [swaps, !swaps].map(|is_second| compare.operand(is_second.into()));
        let test = compare.int_predicate();
        let test = if wanted { test } else { test.negated() };
        let test = if swaps { test.swapped() } else { test };
        let stride = shapes
            .stride(x)
            .filter(|stride| (1..1 << 20).contains(&stride.unsigned_abs()));
        let (Some(stride), true) = (
            stride,
            shapes.is_uniform(bound) && ty.int_bits() >= Some(32),
        ) else {
            return Ok(None);
        };
        // The item's last parameter is its number of items.
        let is_ragged = self.plan.request.is_masked && self.plan.callee.is_none();
        let items = self.wide.params().pop().filter(|_| is_ragged);
        let items = items.map_or(ty.const_int(self.lanes.into()), |items| {
            builder.resize(items, ty)
        });
        let last = builder.binary(Opcode::Sub, items, ty.const_int(1));
        let span = builder.binary(Opcode::Mul, last, ty.const_int(stride.unsigned_abs()));
        let [mut lowest, mut bound] = [x, bound].map(|value| self.first_lane(value));
        if stride < 0 {
            lowest = builder.binary(Opcode::Sub, lowest, span);
        }
        if test.is_signed() {
            let sign = ty.const_wide_int(1 << (ty.int_bits().unwrap_or(1) - 1));
            [lowest, bound] = [lowest, bound].map(|value| builder.binary(Opcode::Xor, value, sign));
        }
        Ok(match test.unsigned() {
            test @ (ULT | ULE) => {
                // For `<=` and a single item this wraps, which leaves it to the exact test.
                let room = builder.binary(Opcode::Sub, span, ty.const_int((test == ULE).into()));
                let limit = builder.call(
                    self.plan.module.intrinsic("usub.sat", &[ty])?,
                    &[bound, room],
                );
                Some(builder.compare(ULT, lowest, *limit))
            }
            test @ (UGT | UGE) => {
                let highest_start = builder.binary(Opcode::Xor, span, ty.const_int(u64::MAX));
                let does_not_wrap = builder.compare(ULE, lowest, highest_start);
                Some(builder.binary(
                    Opcode::And,
                    builder.compare(test, lowest, bound),
                    does_not_wrap,
                ))
            }
            NE => Some(builder.compare(UGT, builder.binary(Opcode::Sub, bound, lowest), span))
                .filter(|_| stride.abs() == 1),
            _ => None,
        })
    }
}

//! Unrolls the loops in which each item walks along an array of its own, so that its accesses form
//! groups.
//!
//! The unrolled loop has no exit and no bounds check. It runs for as many whole tiles as all active
//! lanes are sure to, and the original loop does the rest.

use std::collections::HashMap;

use super::address::Access;
use super::induction::{Forecast, Guard, SimpleLoop};
use super::layout::CHUNK_BYTES;
use crate::Error;
use crate::analysis::call_graph::defined_callee;
use crate::analysis::cfg::Cfg;
use crate::analysis::origins::stack_slots;
use crate::analysis::schedule::Order;
use crate::analysis::uniformity::{LaneUniformity, Lanes, Shape};
use crate::kernel::names;
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Builder, FastMath, Function, Inst, IntPredicate, Opcode, Value};

/// The metadata of the back edge of a loop that finishes what a tiled loop has left.
pub(super) const REMAINDER: &str = "tercet.remainder";
/// The metadata of the back edge of a tiled loop whose original LLVM could vectorise.
pub(super) const SELF_VECTORIZING: &str = "tercet.self_vectorizing";

/// The most instructions in a tiled loop.
const MAX_TILE_INSTRUCTIONS: u64 = 480;
/// The most instructions in a tiled loop that takes two chunks of each array.
const MAX_DOUBLE_TILE_INSTRUCTIONS: u64 = 128;
/// The most instructions that tiling adds to a function.
const MAX_GROWTH: u64 = 900;

/// A loop that will be tiled.
struct Tiling<'m, 'c> {
    lp: SimpleLoop<'m, 'c>,
    /// The iterations in a tile, which are a power of two.
    factor: u64,
    /// The accesses that walk, each with its step, and whether it may run at the start of a tile.
    walks: Vec<(Access<'c>, i64, bool)>,
    /// The guards of each exit, by the block that it leaves.
    exits: Vec<(Block<'c>, Vec<Guard<'c>>)>,
    /// Whether the latch has an exit that is no panic.
    ends_at_latch: bool,
}

/// Tiles the innermost loops of `item`, which are in simplified and LCSSA form, and leaves them so.
pub(super) fn tile_loops<'c>(unit: &Unit<'c>, item: Function<'c>) -> Result<(), Error> {
    let (module, cfg) = (&unit.module, Cfg::of(item));
    let loops = cfg.loops();
    let Some(order) = (!loops.is_empty()).then(|| Order::new(item)).flatten() else {
        return Ok(());
    };
    let lanes = Lanes {
        count: unit.info.vector_bits / 32,
        params: &[Shape::strided(1, 0)],
        order: &order,
        interleaved: &HashMap::new(),
    };
    let shapes = LaneUniformity::of_lanes(module, item, lanes);
    let (mut tilings, mut growth) = (Vec::new(), 0);
    for &(latch, header) in cfg.back_edges() {
        let lp = loops.loop_with_header(header);
        let lp = lp.filter(|&lp| loops.is_innermost(lp) && order.position(header).is_some());
        let tiling = lp.and_then(|lp| {
            let blocks = loops.blocks(lp).to_vec();
            Tiling::plan(
                SimpleLoop {
                    module,
                    blocks,
                    latch,
                },
                &cfg,
                &order,
                &shapes,
            )
        });
        let added = |tiling: &Tiling<'_, 'c>| tiling.factor * tiling.instructions().len() as u64;
        if let Some(tiling) = tiling.filter(|tiling| growth + added(tiling) <= MAX_GROWTH) {
            growth += added(&tiling);
            tilings.push(tiling);
        }
    }
    if tilings.is_empty() {
        return Ok(());
    }
    tilings.iter().try_for_each(Tiling::apply)?;
    unit.run_passes_on(
        item,
        "instsimplify,simplifycfg,early-cse,adce,loop-simplify,lcssa",
    )
}

impl<'m, 'c> Tiling<'m, 'c> {
    fn plan(
        lp: SimpleLoop<'m, 'c>,
        cfg: &Cfg<Block<'c>>,
        order: &Order<'c>,
        shapes: &LaneUniformity<'c>,
    ) -> Option<Self> {
        let (mut walks, mut exits, mut size) = (Vec::new(), Vec::new(), 0);
        for &block in &lp.blocks {
            for inst in block.instructions() {
                size += 1;
                if defined_callee(inst).is_some() || inst.ordering().is_some() {
                    return None;
                }
                let access = Access::of(lp.module, inst).filter(|access| {
                    let stride = shapes.stride(access.pointer);
                    stride.is_none_or(|stride| stride.unsigned_abs() >= CHUNK_BYTES)
                        && stack_slots(access.pointer).is_empty()
                });
                let step = access.as_ref().and_then(|access| lp.step(access.pointer));
                let step = step.filter(|step| (1..CHUNK_BYTES).contains(&step.unsigned_abs()));
                if let Some((access, step)) = access.zip(step) {
                    let is_early = access.is_read_only && cfg.domtree().dominates(block, lp.latch);
                    walks.push((access, step, is_early));
                }
            }
            let (branch, successors) = (block.terminator()?, block.successors());
            if !successors.iter().all(|next| lp.blocks.contains(next)) {
                let condition = branch
                    .condition()
                    .filter(|_| branch.opcode() == Opcode::Br)?;
                exits.push((
                    block,
                    lp.guards(condition, lp.blocks.contains(&successors[0]))?,
                ));
            } else if block == lp.latch && successors.len() > 1 {
                return None;
            }
        }
        let step = walks.iter().map(|(_, step, _)| step.unsigned_abs()).min()?;
        let single = CHUNK_BYTES.div_ceil(step).next_power_of_two();
        let doubles = 2 * single * size <= MAX_DOUBLE_TILE_INSTRUCTIONS && single < CHUNK_BYTES;
        let is_end = |next| !lp.blocks.contains(&next) && order.position(next).is_some();
        (single * size <= MAX_TILE_INSTRUCTIONS).then_some(())?;
        Some(Self {
            factor: single << u32::from(doubles),
            ends_at_latch: lp.latch.successors().into_iter().any(is_end),
            lp,
            walks,
            exits,
        })
    }

    fn instructions(&self) -> Vec<Inst<'c>> {
        let blocks = self.lp.blocks.iter();
        blocks.flat_map(|block| block.instructions()).collect()
    }

    /// Whether LLVM could vectorise the loop of one item: it has no gather, and carries only
    /// inductions and reductions whose order is free.
    fn is_self_vectorizing(&self) -> bool {
        let lp = &self.lp;
        self.instructions()
            .into_iter()
            .all(|inst| match inst.accessed() {
                Some((pointer, _)) => lp.step(pointer).is_some(),
                None if inst.opcode() != Opcode::Phi || inst.block() != lp.blocks[0] => true,
                None => inst
                    .operand(lp.back_operand(inst))
                    .as_inst()
                    .is_some_and(|next| {
                        let is_free =
                            matches!(
                                next.opcode(),
                                Opcode::Add | Opcode::And | Opcode::Or | Opcode::Xor
                            ) || matches!(&*next.intrinsic(), "smax" | "smin" | "umax" | "umin")
                                || (next.fast_math())
                                    .is_some_and(|flags| flags.contains(FastMath::REASSOCIATE));
                        lp.step(*inst).is_some() || is_free && inst.users() == [*next]
                    }),
            })
    }

    /// Builds the first address of each walk, and the number of iterations that run in tiles.
    fn forecast(&self, builder: &Builder<'c>) -> Result<(Vec<Value<'c>>, Value<'c>), Error> {
        let (module, word) = (self.lp.module, builder.int(64));
        let mut forecast = Forecast {
            of: &self.lp,
            builder,
            limits: Vec::new(),
        };
        let starts = (self.walks.iter()).map(|(access, ..)| forecast.start(access.pointer));
        let starts = starts.collect::<Result<_, _>>()?;
        for (block, guards) in &self.exits {
            // The iteration in which the latch exits runs to its end.
            let last = word.const_int((self.ends_at_latch && *block == self.lp.latch).into());
            for &guard in guards {
                let count = [forecast.iterations(guard)?, last];
                let count = builder.call(module.intrinsic("uadd.sat", &[word])?, &count);
                forecast.limits.push(*count);
            }
        }
        let least = module.intrinsic("umin", &[word])?;
        let own = (forecast.limits.into_iter()).fold(word.const_int(u64::MAX), |a, b| {
            *builder.call(least, &[a, b])
        });
        let common = module.declare(names::LEAST_OF_LANES, word.function(&[word]));
        let whole = word.const_int(!(self.factor - 1));
        Ok((
            starts,
            builder.binary(Opcode::And, *builder.call(common, &[own]), whole),
        ))
    }

    fn apply(&self) -> Result<(), Error> {
        let (lp, header, word) = (&self.lp, self.lp.blocks[0], self.lp.module.int(64));
        let missing = || Error::internal("a loop is not in simplified form");
        let resume = (header.predecessors().into_iter()).find(|&from| from != lp.latch);
        let resume = resume.ok_or_else(missing)?;
        let back_edge = lp.latch.terminator().ok_or_else(missing)?;
        let before = Block::split_before(resume.terminator().ok_or_else(missing)?);
        let builder = Builder::at_end(before);
        let (starts, total) = self.forecast(&builder)?;
        let [tile, after] = [(); 2].map(|()| header.function().append_block());
        builder.branch(
            builder.compare(IntPredicate::EQ, total, word.zero()),
            resume,
            tile,
        );

        builder.move_to_end(tile);
        let entering = |phi: Inst<'c>| phi.operand(1 - lp.back_operand(phi));
        let new_phi = |first: Value<'c>| {
            let phi = builder.phi(first.ty());
            phi.add_incoming(first, before);
            phi
        };
        let (done, mut carried, mut inductions) = (new_phi(word.zero()), Vec::new(), Vec::new());
        for phi in header.phis() {
            match lp.step(*phi) {
                Some(step) => inductions.push((phi, step)),
                None => carried.push((phi, new_phi(entering(phi)))),
            }
        }
        let at = |start, step, iteration| {
            let first = advance(&builder, start, step, *done);
            advance(&builder, first, step, word.const_int(iteration))
        };
        // What stands in each iteration for a walk: its value if it runs early, or else its address.
        let walks = Vec::from_iter((0..self.factor).map(|iteration| {
            let walks = self.walks.iter().zip(&starts);
            Vec::from_iter(walks.map(|((access, step, is_early), &start)| {
                builder.take_location(access.inst);
                let pointer = at(start, *step, iteration);
                match is_early {
                    true => builder.load(access.ty, pointer, access.inst.alignment()),
                    false => pointer,
                }
            }))
        }));
        let mut values = HashMap::from_iter(carried.iter().map(|(old, new)| (**old, **new)));
        let mut last = HashMap::new();
        let next_of =
            |last: &HashMap<_, _>, phi: Inst<'c>| mapped(last, phi.operand(lp.back_operand(phi)));
        for (iteration, walks) in (0..).zip(&walks) {
            for &(phi, step) in &inductions {
                values.insert(*phi, at(entering(phi), step, iteration));
            }
            last = self.copy_iteration(&builder, values, walks);
            values =
                HashMap::from_iter(carried.iter().map(|&(phi, _)| (*phi, next_of(&last, phi))));
        }
        let next = builder.add_no_wrap(*done, word.const_int(self.factor));
        let again = builder.branch(builder.compare(IntPredicate::ULT, next, total), tile, after);
        done.add_incoming(next, again.block());
        back_edge.mark(REMAINDER);
        if self.is_self_vectorizing() {
            again.mark(SELF_VECTORIZING);
        }

        builder.move_to_end(after);
        let exit =
            (back_edge.successors().into_iter()).find(|&to| to != header && self.ends_at_latch);
        if let Some(exit) = exit {
            builder
                .copy(back_edge)
                .set_operand(0, mapped(&last, back_edge.operand(0)));
            after.redirect(header, resume);
            for phi in exit.phis() {
                let incoming = phi
                    .incoming()
                    .into_iter()
                    .find(|&(_, from)| from == lp.latch);
                phi.add_incoming(mapped(&last, incoming.ok_or_else(missing)?.0), after);
            }
        } else {
            builder.jump(resume);
        }
        let builder = Builder::at_start(resume);
        for (old, new) in carried {
            new.add_incoming(values[&*old], again.block());
            let resumed = builder.phi(old.ty());
            resumed.add_incoming(entering(old), before);
            resumed.add_incoming(values[&*old], after);
            old.set_operand(1 - lp.back_operand(old), *resumed);
        }
        for (phi, step) in inductions {
            let resumed = advance(&builder, entering(phi), step, total);
            phi.set_operand(1 - lp.back_operand(phi), resumed);
        }
        Ok(())
    }

    /// Continues with a copy of the loop's body that has no exits, in which the header's phis have
    /// these `values`. Returns what stands for each of the loop's values there.
    fn copy_iteration(
        &self,
        builder: &Builder<'c>,
        mut values: HashMap<Value<'c>, Value<'c>>,
        walks: &[Value<'c>],
    ) -> HashMap<Value<'c>, Value<'c>> {
        let (lp, function) = (&self.lp, builder.block().function());
        let copies = function.copy_blocks(&lp.blocks, HashMap::new()).blocks;
        let after = function.append_block();
        builder.jump(copies[&lp.blocks[0]]);
        builder.move_to_end(after);
        let copied = lp
            .blocks
            .iter()
            .flat_map(|block| copies[block].instructions());
        for (inst, copy) in Vec::from_iter(self.instructions().into_iter().zip(copied)) {
            let walk = (self.walks.iter().zip(walks)).find(|((access, ..), _)| access.inst == inst);
            match walk {
                Some(((_, _, true), &loaded)) => _ = values.insert(*inst, loaded),
                Some(((access, ..), &pointer)) => {
                    copy.set_operand((!access.is_load()).into(), pointer)
                }
                None => {}
            }
            let mut inside = inst.successors();
            inside.retain(|next| lp.blocks.contains(next));
            if let Some(&value) = values.get(&*inst) {
                copy.replace_with(value);
            } else if inst.block() == lp.latch && !inside.is_empty() {
                Builder::before(copy).jump(after);
                copy.erase();
            } else if inside.len() < inst.successors().len() {
                Builder::before(copy).jump(copies[&inside[0]]);
                copy.erase();
            } else {
                values.insert(*inst, *copy);
                copy.leave_frame();
            }
        }
        values
    }
}

fn mapped<'c>(values: &HashMap<Value<'c>, Value<'c>>, value: Value<'c>) -> Value<'c> {
    values.get(&value).copied().unwrap_or(value)
}

/// The integer or pointer `start`, after `count` of its steps.
fn advance<'c>(builder: &Builder<'c>, start: Value<'c>, step: i64, count: Value<'c>) -> Value<'c> {
    let distance = builder.binary(Opcode::Mul, count, count.ty().const_int(step as u64));
    match start.ty().is_pointer() {
        true => builder.index(builder.int(8), start, distance),
        false => builder.binary(Opcode::Add, start, builder.resize(distance, start.ty())),
    }
}

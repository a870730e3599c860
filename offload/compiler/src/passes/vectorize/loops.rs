//! The loops that run a row in vectors, before its scalar loop.

use std::rc::Rc;

use super::calls::Status;
use super::control::widen;
use super::plan::Plan;
use crate::Error;
use crate::analysis::origins::{origins, writes_outside};
use crate::kernel::unit::{Unit, make_inline};
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Opcode, Position, Value};
use crate::transform::row::configure;
use crate::transform::variable::Variable;

/// The fewest items for which a masked vector is profitable.
pub(super) const MIN_MASKED_ITEMS: u64 = 3;

/// Adds the copy of the row `scalar` that runs what the wide functions leave over.
pub(super) fn add_remainder<'c>(unit: &Unit<'c>, scalar: Function<'c>) -> Function<'c> {
    let remainder = scalar.duplicate(&unit.module);
    make_inline(remainder);
    if unit.group.is_none() {
        // It runs a few items at most, so LLVM need not unroll or vectorise it.
        remainder.remove_attribute("alwaysinline");
        ["noinline", "optsize"]
            .iter()
            .for_each(|name| remainder.add_attribute(Position::Function, name));
        configure(unit, remainder);
        remainder.set_name(&format!("{}.scalar", unit.entry));
    }
    remainder
}

/// Adds a row that runs the wide form of each plan in a loop, and then calls the row `scalar` for
/// the remainder. If a wide form bails out, `scalar` runs all items from there on. The plans may rely
/// on the first id's ending in `zeros` zero bits.
pub(super) fn add_loops<'c>(
    unit: &Unit<'c>,
    scalar: Function<'c>,
    plans: &[Rc<Plan<'_, 'c>>],
    zeros: u32,
) -> Result<Function<'c>, Error> {
    let (module, row) = (&unit.module, scalar.declare_copy(&unit.module));
    let (word, bit, params) = (module.int(64), module.int(1), row.params());
    make_inline(row);
    let [start, remainder, run_scalar, done, panicked] = [(); 5].map(|()| row.append_block());
    let builder = Builder::at_end(start);
    let [id, stop] = [(); 2].map(|()| Variable::new(row, word));
    id.set(&builder, params[0]);
    stop.set(&builder, params[1]);
    let cursor = Cursor {
        builder: &builder,
        first: params[0],
        id,
        stop,
        arguments: params[2..].to_vec(),
        is_linear: false,
        may_overlap: zeros == 0 && unit.group.is_none(),
        bailed_out: remainder,
        panicked,
    };
    cursor.run(plans)?;
    builder.jump(remainder);

    builder.move_to_end(remainder);
    let first = id.get(&builder);
    builder.branch(
        builder.compare(IntPredicate::EQ, first, params[1]),
        done,
        run_scalar,
    );
    builder.move_to_end(run_scalar);
    builder.ret(Some(
        *builder.call(scalar, &[&[first], &params[1..]].concat()),
    ));
    Builder::at_end(done).ret(Some(bit.zero()));
    Builder::at_end(panicked).ret(Some(bit.const_int(1)));
    unit.run_passes_on(row, "mem2reg")?;
    Ok(row)
}

/// The place in a row from which loops run items in vectors.
pub(super) struct Cursor<'a, 'c> {
    pub(super) builder: &'a Builder<'c>,
    /// The id at which the loops start.
    pub(super) first: Value<'c>,
    /// The next item to run.
    pub(super) id: Variable<'c>,
    /// The end of the items to run. A linear copy may lower it.
    pub(super) stop: Variable<'c>,
    /// The item's arguments after its id, and a span's constants.
    pub(super) arguments: Vec<Value<'c>>,
    /// Whether the plans are those of a linear copy.
    pub(super) is_linear: bool,
    /// Whether a vector may start at any id.
    pub(super) may_overlap: bool,
    pub(super) bailed_out: Block<'c>,
    pub(super) panicked: Block<'c>,
}

impl<'c> Cursor<'_, 'c> {
    /// Builds a loop for each plan, which runs what those before it leave over.
    pub(super) fn run(&self, plans: &[Rc<Plan<'_, 'c>>]) -> Result<(), Error> {
        for (index, plan) in plans.iter().enumerate() {
            let header = self.add_loop(plan)?;
            if index == 0
                && self.may_overlap
                && !plan.request.is_masked
                && plan.is_cheap_to_repeat()
            {
                self.overlap(header, plan.request.lanes);
            }
        }
        Ok(())
    }

    /// Builds the loop of `plan`, and returns its header.
    fn add_loop(&self, plan: &Plan<'_, 'c>) -> Result<Block<'c>, Error> {
        let (builder, word, is_masked) = (self.builder, self.id.ty, plan.request.is_masked);
        let wide = plan.wide.get().map_or_else(|| widen(plan), Ok)?;
        plan.wide.set(Some(wide));
        let (row, lanes) = (
            builder.block().function(),
            word.const_int(plan.request.lanes.into()),
        );
        let [header, call, latch, after] = [(); 4].map(|()| row.append_block());
        builder.jump(header);
        builder.move_to_end(header);
        let id = self.id.get(builder);
        let remaining = builder.binary(Opcode::Sub, self.stop.get(builder), id);
        let minimum = if is_masked {
            word.const_int(MIN_MASKED_ITEMS)
        } else {
            lanes
        };
        builder.branch(
            builder.compare(IntPredicate::UGE, remaining, minimum),
            call,
            after,
        );

        builder.move_to_end(call);
        let count = match is_masked {
            true => *builder.call(plan.module.intrinsic("umin", &[word])?, &[remaining, lanes]),
            false => lanes,
        };
        let vector = if self.is_linear {
            &[id, count][..]
        } else {
            &[]
        };
        let status = *builder.call(
            wide,
            &[&[id], &self.arguments[..], vector, &[count]].concat(),
        );
        let code = |status: Status| builder.int(8).const_int(status as u64);
        let mut cases = vec![
            (code(Status::BailedOut), self.bailed_out),
            (code(Status::Panicked), self.panicked),
        ];
        if self.is_linear {
            let shortened = row.append_block();
            cases.push((code(Status::Done), latch));
            builder.switch(status, shortened, &cases);
            builder.move_to_end(shortened);
            let items = builder.binary(Opcode::Sub, status, code(Status::Shortened));
            self.stop.set(
                builder,
                builder.add_no_wrap(id, builder.resize(items, word)),
            );
            builder.jump(header);
        } else {
            builder.switch(status, latch, &cases);
        }
        builder.move_to_end(latch);
        self.id.set(builder, builder.add_no_wrap(id, count));
        builder.jump(header);
        builder.move_to_end(after);
        Ok(header)
    }

    /// Goes back to the loop at `header` for one more vector, which ends with the last item and
    /// repeats some before it.
    fn overlap(&self, header: Block<'c>, lanes: u32) {
        let (builder, lanes) = (self.builder, self.id.ty.const_int(lanes.into()));
        let [again, after] = [(); 2].map(|()| header.function().append_block());
        let stop = self.stop.get(builder);
        let has_more = builder.compare(IntPredicate::NE, self.id.get(builder), stop);
        let fits = builder.compare(
            IntPredicate::UGE,
            builder.binary(Opcode::Sub, stop, self.first),
            lanes,
        );
        builder.branch(builder.binary(Opcode::And, has_more, fits), again, after);
        builder.move_to_end(again);
        self.id
            .set(builder, builder.binary(Opcode::Sub, stop, lanes));
        builder.jump(header);
        builder.move_to_end(after);
    }
}

impl<'c> Plan<'_, 'c> {
    /// Whether the item has no loop or call, and running it twice is the same as running it once: it
    /// writes only to buffers that it does not read.
    fn is_cheap_to_repeat(&self) -> bool {
        let is_exclusive = |origin: &Value<'c>| {
            let param = origin.as_param();
            param.is_some_and(|(function, index)| {
                function.has_attribute(Position::Param(index), "noalias")
            })
        };
        let of_opcode = |opcode| {
            self.forms
                .keys()
                .filter(move |inst| inst.opcode() == opcode)
        };
        let stores = of_opcode(Opcode::Store).filter(|&&store| writes_outside(store));
        let written = Vec::from_iter(stores.flat_map(|store| origins(store.operand(1))));
        let is_unwritten = |origin: Value<'c>| {
            let is_object = origin.as_param().is_some()
                || origin.is_constant()
                || origin.opcode() == Opcode::Alloca;
            is_object && !written.contains(&origin)
        };
        let is_opaque = |inst: &Inst<'c>| {
            let name = inst.intrinsic();
            inst.ordering().is_some()
                || inst.is_call() && (name.is_empty() || name.starts_with("mem"))
        };
        self.order.loops.is_empty()
            && !self.forms.keys().any(is_opaque)
            && written.iter().all(is_exclusive)
            && of_opcode(Opcode::Load)
                .all(|load| origins(load.operand(0)).into_iter().all(is_unwritten))
    }
}

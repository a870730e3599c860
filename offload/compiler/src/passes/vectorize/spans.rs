//! Runs a row as spans, in the item's [linear copy](super::speculate), and the edges between them.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::callees::Callees;
use super::choice::{RowForm, choose_forms};
use super::loops::{Cursor, MIN_MASKED_ITEMS, add_loops};
use super::plan::{Form, Plan, Request};
use super::speculate::Speculation;
use crate::Error;
use crate::kernel::row::Row;
use crate::kernel::unit::{Unit, make_inline};
use crate::llvm::{Builder, Function, IntPredicate, Opcode};
use crate::transform::retype::result_fields;
use crate::transform::variable::Variable;

/// The least estimated gain for which a row is compiled a second time.
const MIN_GAIN: f64 = 1.25;
/// The gain from which an edge is cheaper in scalar code than in a vector of the general form.
const MIN_GAIN_FOR_SCALAR_EDGES: f64 = 3.0;
/// Where edges run in vectors, a row of fewer vectors has too little between its edges.
const MIN_VECTORS: u64 = 6;
/// The most items that run in the general form before the next probe.
const MAX_BACKOFF: u64 = 1 << 12;

/// The plans of a row that runs in spans.
pub(super) struct Spans<'m, 'c> {
    probe: Function<'c>,
    /// The forms of the linear copy.
    pub(super) forms: Vec<RowForm<'m, 'c>>,
    /// The profitable plans of the original.
    general: Vec<Rc<Plan<'m, 'c>>>,
    /// Whether an edge is a few scalar items. Otherwise it is a whole vector, and ids stay aligned.
    has_scalar_edges: bool,
    lanes: u32,
    zeros: u32,
}

impl<'m, 'c> Spans<'m, 'c> {
    /// Plans the row of the prepared item `source`, if `speculation` is likely to pay.
    pub(super) fn choose(
        unit: &'m Unit<'c>,
        callees: &mut Callees<'m, 'c>,
        row: &Row,
        source: Function<'c>,
        speculation: Speculation<'c>,
        notes: &mut BTreeSet<String>,
    ) -> Option<Self> {
        let mut own_notes = BTreeSet::new();
        let forms = choose_forms(unit, callees, row, speculation.linear, &mut own_notes).ok()?;
        let mains = || forms.iter().filter_map(|form| form.0.first());
        if mains().any(|main| main.request.is_masked) {
            return None;
        }
        let lanes = mains()
            .map(|main| main.request.lanes)
            .min()?
            .min(unit.info.vector_bits / 32);
        let mut plan = |function, is_masked| {
            let (request, zeros) = (Request { lanes, is_masked }, row.zeros.min(lanes.ilog2()));
            Plan::of_item(unit, callees, function, request, zeros)
                .ok()
                .map(Rc::new)
        };
        let whole = plan(source, false)?;
        let linear = plan(speculation.linear, false)?;
        let gain = whole.wide_cost_of_vector() / linear.wide_cost_of_vector();
        // The estimate charges in full for the tests in place, most of which LLVM simplifies.
        let scattered = |plan: &Plan<'_, '_>| {
            plan.forms
                .values()
                .filter(|&&form| form == Form::Scattered)
                .count()
        };
        let saves_gathers = scattered(&linear) < scattered(&whole) && !whole.order.loops.is_empty();
        if gain < MIN_GAIN && !saves_gathers {
            return None;
        }
        let general = [whole].into_iter().chain(plan(source, true));
        let general = Vec::from_iter(general.take_while(|plan| plan.check_profitable().is_ok()));
        let has_slow_vectors =
            gain >= MIN_GAIN_FOR_SCALAR_EDGES || saves_gathers || general.len() < 2;
        let has_slow_masks = !unit.info.simd.has_mask_registers;
        notes.extend(own_notes);
        Some(Self {
            probe: speculation.probe,
            has_scalar_edges: row.zeros == 0 && (has_slow_vectors || has_slow_masks),
            forms,
            general,
            lanes,
            zeros: row.zeros,
        })
    }

    /// Adds a row that runs spans with `plans`, which are one of the forms. The row `scalar` runs
    /// what no vector does, and `item` a single item.
    ///
    /// While spans are shorter than a vector, the general form takes twice as many items each time.
    /// So a wrong guess costs a few probes in a row.
    pub(super) fn add_row(
        &self,
        unit: &Unit<'c>,
        [scalar, item]: [Function<'c>; 2],
        plans: &[Rc<Plan<'m, 'c>>],
    ) -> Result<Function<'c>, Error> {
        use IntPredicate::*;
        use Opcode::{Add, And, Shl, Sub};
        let general = add_loops(unit, scalar, &self.general, self.zeros)?;
        let (module, row) = (&unit.module, scalar.declare_copy(&unit.module));
        let (word, bit, params) = (module.int(64), module.int(1), row.params());
        let (end, rest) = (params[1], &params[2..]);
        let main_lanes = u64::from(plans[0].request.lanes);
        // Each step of the general form is a multiple of `granule`, until the row ends.
        let (plans, granule, min_items) = match self.has_scalar_edges {
            true => (plans, 1, MIN_MASKED_ITEMS),
            false => {
                let granule = main_lanes
                    .min(1 << self.zeros.min(63))
                    .max(self.lanes.into());
                (&plans[..1], granule, MIN_VECTORS * granule)
            }
        };
        make_inline(row);
        let [start, header, probe, advance, edge, done, panicked] =
            [(); 7].map(|()| row.append_block());
        let builder = Builder::at_end(start);
        let [id, stop, backoff] = [(); 3].map(|()| Variable::new(row, word));
        let [umin, umax] = [
            module.intrinsic("umin", &[word])?,
            module.intrinsic("umax", &[word])?,
        ];
        let min = |a, b| *builder.call(umin, &[a, b]);
        id.set(&builder, params[0]);
        backoff.set(&builder, word.const_int(granule));
        builder.jump(header);

        builder.move_to_end(header);
        let first = id.get(&builder);
        let remaining = builder.binary(Sub, end, first);
        stop.set(&builder, end);
        builder.branch(
            builder.compare(UGE, remaining, word.const_int(min_items)),
            probe,
            edge,
        );

        builder.move_to_end(probe);
        let span = *builder.call(self.probe, &[&[first], rest].concat());
        let fields = 0..result_fields(span.ty()).len() as u32;
        let fields = Vec::from_iter(fields.map(|index| builder.extract_field(span, index)));
        stop.set(
            &builder,
            builder.add_no_wrap(first, min(fields[0], remaining)),
        );
        let cursor = Cursor {
            builder: &builder,
            first,
            id,
            stop,
            arguments: [rest, &fields[1..]].concat(),
            is_linear: true,
            may_overlap: self.has_scalar_edges,
            bailed_out: edge,
            panicked,
        };
        cursor.run(plans)?;
        let progress = builder.binary(Sub, id.get(&builder), first);
        builder.branch(
            builder.compare(UGE, progress, word.const_int(self.lanes.into())),
            advance,
            edge,
        );

        // The next span may start where this one ends.
        builder.move_to_end(advance);
        backoff.set(&builder, word.const_int(granule));
        builder.branch(
            builder.compare(EQ, id.get(&builder), stop.get(&builder)),
            header,
            edge,
        );

        builder.move_to_end(edge);
        let [one, several, next] = [(); 3].map(|()| row.append_block());
        let (from, least) = (id.get(&builder), backoff.get(&builder));
        let left_over = builder.binary(Sub, stop.get(&builder), from);
        let left_over = builder.binary(
            Add,
            min(left_over, word.const_int(MAX_BACKOFF)),
            word.const_int(granule - 1),
        );
        let left_over = builder.binary(And, left_over, word.const_int(!(granule - 1)));
        let count = min(
            *builder.call(umax, &[left_over, least]),
            builder.binary(Sub, end, from),
        );
        let to = builder.add_no_wrap(from, count);
        id.set(&builder, to);
        backoff.set(
            &builder,
            min(
                builder.binary(Shl, least, word.const_int(1)),
                word.const_int(MAX_BACKOFF),
            ),
        );
        let cases = [(word.zero(), done), (word.const_int(1), one)];
        builder.switch(
            count,
            several,
            &cases[..1 + usize::from(self.has_scalar_edges)],
        );
        for (block, callee, range) in [(one, item, &[from][..]), (several, general, &[from, to])] {
            builder.move_to_end(block);
            builder.branch(
                *builder.call(callee, &[range, rest].concat()),
                panicked,
                next,
            );
        }
        builder.move_to_end(next);
        builder.branch(builder.compare(EQ, to, end), done, header);
        Builder::at_end(done).ret(Some(bit.zero()));
        Builder::at_end(panicked).ret(Some(bit.const_int(1)));
        unit.run_passes_on(row, "simplifycfg,mem2reg")?;
        Ok(row)
    }
}

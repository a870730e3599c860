//! Chooses the forms in which a row is compiled.
//!
//! The cost model does not know trip counts, how often lanes diverge, or what a gather costs on the
//! user's processor. Where those decide, the image gets several forms, which the runtime times.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use super::callees::Callees;
use super::layout::Layout;
use super::plan::{Declined, Form, Plan, Request};
use super::remarks::scattered_accesses;
use crate::analysis::call_graph::callees;
use crate::kernel::names;
use crate::kernel::row::Row;
use crate::kernel::unit::Unit;
use crate::llvm::{Function, Opcode};

/// The number of instructions from which even straight-line code is bound by latency rather than by
/// memory.
const LONG_INSTRUCTIONS: usize = 100;
/// The most instructions in a function that is run four vectors at a time.
const MAX_QUADRUPLED_INSTRUCTIONS: usize = 200;
/// A mask must fit an integer register.
const MAX_LANES: u32 = 64;
/// The estimated speed-ups between which the estimate is not trusted.
const UNSURE_SPEEDUPS: std::ops::Range<f64> = 0.5..3.0;
/// The gain from which twice the lanes are used even where there is no latency to hide. It comes from
/// narrow elements, and from scalar work that is done once for each vector.
const MIN_GAIN_OF_DOUBLING: f64 = 1.25;

/// One way to run a row: wide functions, each for the items that the previous one left over. With
/// none the row is not widened, and LLVM may vectorise its loop or the item's own.
#[derive(Default)]
pub(super) struct RowForm<'m, 'c>(pub(super) Vec<Rc<Plan<'m, 'c>>>);

impl fmt::Display for RowForm<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.first() {
            Some(plan) => write!(f, "{} items at a time", plan.request.lanes),
            None => f.write_str("one item at a time"),
        }
    }
}

/// Returns the row's forms, with the one that is expected to be fastest first, or why it has no wide
/// form. Adds to `notes` what makes vectors slow.
pub(super) fn choose_forms<'m, 'c>(
    unit: &'m Unit<'c>,
    known: &mut Callees<'m, 'c>,
    row: &Row,
    source: Function<'c>,
    notes: &mut BTreeSet<String>,
) -> Result<Vec<RowForm<'m, 'c>>, Declined> {
    let (max_items, is_exact) = row.most.unwrap_or((u64::MAX, false));
    let max_lanes = u64::from(MAX_LANES).min(1 << max_items.ilog2()) as u32;
    let lanes = max_lanes.min(unit.info.vector_bits / 32);
    if lanes < 2 {
        return Err(Declined::OneItem);
    }
    let mut plan = |lanes: u32, is_masked| {
        let zeros = row.zeros.min(lanes.ilog2());
        Plan::of_item(unit, known, source, Request { lanes, is_masked }, zeros).map(Rc::new)
    };
    let single = plan(lanes, false)?;
    scattered_accesses(&single, notes);
    let is_forced = unit.info.widens.is_some();
    let is_long = source.instructions().len() >= LONG_INSTRUCTIONS || !callees(source).is_empty();
    let is_straight = unit.group.is_none() && source.blocks().len() == 1 && !is_long;
    let is_straight = is_straight && !source.has_option(names::LINEAR_COPY);
    if is_straight && !is_forced && single.suits_llvm() {
        return Err(Declined::Straight);
    }

    // A second form would copy all the regions of a kernel with groups.
    let may_have_several = unit.group.is_none() && !single.is_large();
    let is_unsure = may_have_several && !is_forced && (is_straight || single.is_unsure());
    let verdict = single.check_profitable();
    if !is_unsure {
        verdict.clone()?;
    }

    let mut mains = vec![single.clone()];
    let has_loops = !single.order.loops.is_empty();
    while !single.is_large() && 2 * mains[0].request.lanes <= max_lanes {
        let best = &mains[0];
        let is_first = best.request.lanes == lanes;
        let is_small = best.forms.len() <= MAX_QUADRUPLED_INSTRUCTIONS;
        if !is_first && (!is_small || best.request.lanes == 4 * lanes) {
            break;
        }
        let Ok(doubled) = plan(2 * best.request.lanes, false) else {
            break;
        };
        let hides_latency = is_first && (has_loops || is_long);
        let is_cheaper = doubled.speedup() >= MIN_GAIN_OF_DOUBLING * best.speedup();
        let fits = doubled.is_faster_than(best);
        if fits && (hides_latency || is_cheaper) && (is_first || !has_loops) {
            mains[0] = doubled;
            continue;
        }
        // A chain of dependent operations may gain more than a few spills lose.
        if may_have_several && has_loops && (fits || is_first && single.is_regular()) {
            mains.push(doubled);
        }
        break;
    }

    let is_ragged =
        |main: &Plan<'_, '_>| !(is_exact && max_items.is_multiple_of(main.request.lanes.into()));
    let masked = (mains.iter().any(|main| is_ragged(main)))
        .then(|| plan(lanes, true).ok())
        .flatten()
        .filter(|masked| masked.check_profitable().is_ok());
    let with_remainder = |main: Rc<Plan<'m, 'c>>| match masked.clone() {
        // Large functions are compiled once.
        Some(masked) if single.is_large() => vec![masked],
        Some(masked) => vec![main, masked],
        None if is_ragged(&main) && main.request.lanes > lanes => vec![main, single.clone()],
        None => vec![main],
    };
    let mut forms = Vec::from_iter(mains.into_iter().map(with_remainder).map(RowForm));
    if is_unsure {
        let place = if verdict.is_ok() { forms.len() } else { 0 };
        forms.insert(place, RowForm::default());
    }
    Ok(forms)
}

impl Plan<'_, '_> {
    /// Whether LLVM's loop vectoriser does as well with this code, which has no branch.
    fn suits_llvm(&self) -> bool {
        use Opcode::*;
        self.forms.iter().all(|(inst, form)| match form {
            Form::Dropped | Form::Scalar | Form::Consecutive => true,
            Form::Vector => {
                !matches!(inst.opcode(), UDiv | SDiv | URem | SRem)
                    && !inst.intrinsic().starts_with("fpto")
            }
            _ => false,
        })
    }

    /// Whether it and its callees have no operation that goes lane by lane.
    fn is_regular(&self) -> bool {
        let is_by_lane = |form: &Form| matches!(form, Form::Scattered | Form::Replicated);
        !self.forms.values().any(is_by_lane)
            && self
                .groups
                .values()
                .all(|group| group.layout == Layout::Dense)
            && self.calls.values().all(|call| call.is_regular())
    }

    /// Whether the data or the processor decides if it beats the row that is not widened.
    fn is_unsure(&self) -> bool {
        let mut in_loops = self.order.loops.iter().flat_map(Clone::clone);
        let has_loops = !self.order.loops.is_empty();
        match self.speedup() {
            speedup if speedup < UNSURE_SPEEDUPS.start => false,
            speedup if speedup < UNSURE_SPEEDUPS.end => {
                has_loops || !self.is_regular() || self.check_profitable().is_err()
            }
            _ => {
                has_loops && !self.is_regular()
                    || in_loops.any(|position| self.shapes.is_divergent_branch(position))
            }
        }
    }
}

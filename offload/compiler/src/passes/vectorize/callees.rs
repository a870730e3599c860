//! Planning the wide forms of the functions that an item calls.
//!
//! A callee gets one wide form for each combination of its arguments' shapes, with a mask if lanes
//! may be inactive at the call. So uniform values stay scalar across calls too.

use std::collections::HashMap;
use std::rc::Rc;

use super::plan::{Declined, Plan, Request};
use super::prepare::prepare_callee;
use super::sparse::is_rerun;
use crate::Error;
use crate::analysis::call_graph::{defined_callee, reachable};
use crate::analysis::cfg::returning;
use crate::analysis::origins::writes_outside;
use crate::analysis::uniformity::Shape;
use crate::kernel::unit::Unit;
use crate::llvm::{Function, Inst};

/// The most specialised wide forms of one function. Further calls share one form, which is masked
/// and takes only vectors.
const MAX_FORMS: usize = 6;

/// A callee, prepared for widening.
struct Source<'m, 'c> {
    function: Function<'c>,
    /// Whether it writes to memory other than its stack, on a path that does not panic.
    writes: bool,
    plans: Vec<Rc<Plan<'m, 'c>>>,
}

/// The callees of a unit's items.
pub(super) struct Callees<'m, 'c> {
    unit: &'m Unit<'c>,
    sources: HashMap<Function<'c>, Source<'m, 'c>>,
}

impl<'m, 'c> Callees<'m, 'c> {
    pub(super) fn new(unit: &'m Unit<'c>) -> Self {
        let sources = HashMap::new();
        Self { unit, sources }
    }

    /// Prepares the functions that `item` reaches.
    pub(super) fn prepare_all(&mut self, item: Function<'c>) -> Result<(), Error> {
        for &callee in reachable(item)[1..].iter().rev() {
            if !self.sources.contains_key(&callee) {
                let function = prepare_callee(self.unit, callee)?;
                let blocks = returning(function).into_iter();
                let writes =
                    (blocks.flat_map(|block| block.instructions())).any(|inst| self.writes(inst));
                let plans = Vec::new();
                self.sources.insert(
                    callee,
                    Source {
                        function,
                        writes,
                        plans,
                    },
                );
            }
        }
        Ok(())
    }

    /// Whether `inst` writes to memory that outlives the item, by itself or in a callee.
    pub(super) fn writes(&self, inst: Inst<'c>) -> bool {
        match defined_callee(inst) {
            Some(callee) => self.sources[&callee].writes,
            None => writes_outside(inst) || is_rerun(inst),
        }
    }

    /// The plan for a call of `callee` with arguments of these shapes.
    pub(super) fn plan(
        &mut self,
        callee: Function<'c>,
        mut request: Request,
        mut params: Vec<Shape>,
    ) -> Result<Rc<Plan<'m, 'c>>, Declined> {
        let source = &self.sources[&callee];
        let forms = Vec::from_iter(
            (source.plans.iter()).filter(|plan| plan.request.lanes == request.lanes),
        );
        let find = |request: Request, params: &[Shape]| {
            (forms.iter()).find(|plan| plan.request == request && plan.params == params)
        };
        if forms.len() >= MAX_FORMS && find(request, &params).is_none() {
            request.is_masked = true;
            params.fill(Shape::Varying);
        }
        if let Some(&known) = find(request, &params) {
            return Ok(known.clone());
        }
        let (unit, function) = (self.unit, source.function);
        let plan = Rc::new(Plan::of_callee(
            unit, self, callee, function, request, params,
        )?);
        (self.sources.entry(callee)).and_modify(|source| source.plans.push(plan.clone()));
        Ok(plan)
    }

    /// Removes the prepared copies from the module.
    pub(super) fn erase(self) {
        (self.sources.into_values()).for_each(|source| source.function.erase());
    }
}

//! The wide form of an atomic update that all lanes make to one address.

use super::control::Widener;
use super::plan::Plan;
use crate::Error;
use crate::kernel::names;
use crate::llvm::{Builder, Inst, Linkage, Ordering, Value};
use crate::transform::row::configure;
use crate::transform::updates::Commuting;

impl<'c> Plan<'_, 'c> {
    /// Whether one update with the lanes' combined values can stand for `inst`.
    pub(super) fn can_combine(&self, inst: Inst<'c>) -> bool {
        Commuting::of(inst).is_some()
            && !inst.is_used()
            && inst.ordering() == Some(Ordering::Relaxed)
            && self.shapes.is_uniform(inst.operand(0))
    }
}

impl<'c> Widener<'_, 'c> {
    /// Builds that update. The lanes are combined in a function with [`names::FOLDS_LANES`].
    pub(super) fn combine(&self, inst: Inst<'c>) -> Result<Value<'c>, Error> {
        let (builder, module) = (&self.builder, self.plan.module);
        let update =
            Commuting::of(inst).ok_or_else(|| Error::internal("an update does not commute"))?;
        let mut values = self.all_lanes(inst.operand(1));
        if let Some(mask) = self.mask {
            values = builder.select(mask, values, update.identity(builder, values.ty()));
        }

        let fold = module.add_function("tercet.fold", inst.ty().function(&[values.ty()]));
        fold.set_linkage(Linkage::Internal);
        fold.set_option(names::FOLDS_LANES, "");
        fold.make_pure();
        configure(self.plan.unit, fold);
        let inner = Builder::at_end(fold.append_block());
        inner.ret(Some(update.fold(&inner, fold.params()[0])));

        let (pointer, value) = (
            self.first_lane(inst.operand(0)),
            builder.call(fold, &[values]),
        );
        let combined = builder.copy(inst);
        combined.set_operand(0, pointer);
        combined.set_operand(1, *value);
        Ok(*combined)
    }
}

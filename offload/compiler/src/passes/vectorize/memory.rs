//! The wide forms of stack slots, loads and stores.

use super::control::Widener;
use super::plan::Form;
use crate::Error;
use crate::analysis::constant_data::Offset;
use crate::analysis::uniformity::slot_stride;
use crate::llvm::{Builder, Inst, Opcode, Type, Value};

impl<'c> Widener<'_, 'c> {
    /// Allocates a copy of the stack slot `slot` for each lane.
    pub(super) fn slot(&self, slot: Inst<'c>) -> Value<'c> {
        let bytes = slot_stride(self.plan.module, slot) * u64::from(self.lanes);
        Builder::at_entry(self.wide)
            .alloca(self.builder.int(8).array(bytes), slot.alignment().max(64))
    }

    /// Builds the wide form of a `getelementptr` into a slot whose lanes are interleaved.
    pub(super) fn interleaved_address(&self, gep: Inst<'c>) -> Result<Value<'c>, Error> {
        let (builder, lanes) = (&self.builder, u64::from(self.lanes));
        let offset = Offset::of(self.plan.module, *gep)
            .ok_or_else(|| Error::internal("an offset has no size"))?;
        let is_strided = self.plan.shapes.stride(*gep).is_some();
        let operand = |value| {
            if is_strided {
                self.first_lane(value)
            } else {
                self.all_lanes(value)
            }
        };
        let step = |pointer, (index, stride): (_, u64)| {
            builder.index(
                builder.int(8).array(stride * lanes),
                pointer,
                operand(index),
            )
        };
        let scaled = offset
            .scaled
            .into_iter()
            .fold(operand(gep.operand(0)), step);
        Ok(builder.offset(scaled, (offset.bytes as u64).wrapping_mul(lanes)))
    }

    /// Builds the wide form of a load or store.
    pub(super) fn access(&self, inst: Inst<'c>, form: Form) -> Result<Value<'c>, Error> {
        let (builder, is_load) = (&self.builder, inst.opcode() == Opcode::Load);
        let (pointer, ty) = inst
            .accessed()
            .ok_or_else(|| Error::internal("an access has no address"))?;
        match (form, self.mask) {
            (Form::StoreLastLane, _) => {
                let distance = self.count_zeros("ctlz", self.bits(self.active()))?;
                let last = builder.binary(
                    Opcode::Sub,
                    distance.ty().const_int((self.lanes - 1).into()),
                    distance,
                );
                Ok(*builder.store_as(
                    self.one_lane(inst.operand(0), last),
                    self.first_lane(pointer),
                    inst.alignment(),
                    false,
                ))
            }
            (Form::Consecutive, Some(mask)) if !self.plan.has_masked_access(ty) => {
                let result = |value| Vec::from_iter((is_load && inst.is_used()).then_some(value));
                let loaded = self.if_all_active(
                    mask,
                    || self.transfer(inst, pointer, ty, form, None).map(result),
                    || self.replicate(inst).map(result),
                )?;
                Ok(loaded.first().copied().unwrap_or(*inst))
            }
            _ => self.transfer(inst, pointer, ty, form, self.mask),
        }
    }

    /// Runs `all` if `mask` has every lane, and otherwise `some`. Returns the results of the one that
    /// ran.
    pub(super) fn if_all_active(
        &self,
        mask: Value<'c>,
        all: impl FnOnce() -> Result<Vec<Value<'c>>, Error>,
        some: impl FnOnce() -> Result<Vec<Value<'c>>, Error>,
    ) -> Result<Vec<Value<'c>>, Error> {
        let builder = &self.builder;
        let [all_active, some_active, after] = [(); 3].map(|()| self.wide.append_block());
        builder.branch(self.any(self.not(mask)), some_active, all_active);
        builder.move_to_end(all_active);
        let (of_all, all_end) = (all()?, builder.jump(after).block());
        builder.move_to_end(some_active);
        let (of_some, some_end) = (some()?, builder.jump(after).block());
        builder.move_to_end(after);
        let merge = |(of_all, of_some): (Value<'c>, _)| {
            let phi = builder.phi(of_all.ty());
            phi.add_incoming(of_all, all_end);
            phi.add_incoming(of_some, some_end);
            *phi
        };
        Ok(of_all.into_iter().zip(of_some).map(merge).collect())
    }

    /// Points the lanes that are not in `mask` at `bytes` of scratch memory, so that all lanes can
    /// access `addresses` without a branch for each.
    pub(super) fn divert_inactive(
        &self,
        addresses: Value<'c>,
        mask: Value<'c>,
        bytes: u64,
    ) -> Value<'c> {
        let builder = &self.builder;
        let scratch = Builder::at_entry(self.wide).alloca(builder.int(8).array(bytes), 8);
        builder.select(mask, addresses, builder.splat(scratch, self.lanes))
    }

    /// The least of the `i64` `value` in the active lanes.
    pub(super) fn least_of_lanes(&self, value: Value<'c>) -> Result<Value<'c>, Error> {
        if self.plan.shapes.is_uniform(value) {
            return Ok(self.first_lane(value));
        }
        let most = self.all_lanes(value.ty().const_int(u64::MAX));
        let values = self
            .builder
            .select(self.active(), self.all_lanes(value), most);
        let least = self
            .plan
            .module
            .intrinsic("vector.reduce.umin", &[values.ty()])?;
        Ok(*self.builder.call(least, &[values]))
    }

    /// Loads or stores the lanes of `mask`, or all lanes if there is none.
    fn transfer(
        &self,
        inst: Inst<'c>,
        pointer: Value<'c>,
        ty: Type<'c>,
        form: Form,
        mask: Option<Value<'c>>,
    ) -> Result<Value<'c>, Error> {
        let (builder, module, lanes) = (&self.builder, self.plan.module, self.lanes);
        // A vector of `i1` would be packed in memory.
        let is_bit = ty == builder.int(1);
        let in_memory = if is_bit { builder.int(8) } else { ty }.vector(lanes);
        let size = module.size_of(ty);
        let alignment = inst.alignment().min(size as u32);
        let all = builder.splat(builder.int(1).const_int(1), lanes);
        let (address, mask) = match (form, mask) {
            (Form::Consecutive, _) => (self.first_lane(pointer), mask),
            (_, Some(mask)) if !self.plan.has_gather(ty) => (
                self.divert_inactive(self.all_lanes(pointer), mask, size),
                Some(all),
            ),
            _ => (self.all_lanes(pointer), mask.or(Some(all))),
        };

        if inst.opcode() == Opcode::Store {
            let value = self.all_lanes(inst.operand(0));
            let value = if is_bit {
                builder.resize(value, in_memory)
            } else {
                value
            };
            match mask {
                Some(mask) => builder.masked_store(module, value, address, alignment, mask)?,
                None => builder.store(value, address, alignment),
            }
            return Ok(*inst);
        }
        let value = match mask {
            Some(mask) => builder.masked_load(module, in_memory, address, alignment, mask)?,
            None => builder.load(in_memory, address, alignment),
        };
        Ok(if is_bit {
            builder.resize(value, ty.vector(lanes))
        } else {
            value
        })
    }
}

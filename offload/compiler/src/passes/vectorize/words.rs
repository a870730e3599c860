//! The wide form of an access group: its members' values, to and from words.

use std::ops::Range;

use super::access_groups::AccessGroup;
use super::control::Widener;
use super::layout::Layout;
use crate::Error;
use crate::llvm::{Inst, Opcode, Value};

/// A vector of integers, each of which holds the same bytes of its lane's footprint.
#[derive(Clone)]
pub(super) struct Word<'c> {
    pub(super) bytes: Range<u64>,
    pub(super) value: Value<'c>,
}

impl<'c> Widener<'_, 'c> {
    /// Builds the wide form of `inst`, which is a member of an access group.
    pub(super) fn grouped_access(&self, inst: Inst<'c>) -> Result<Value<'c>, Error> {
        let group = &*self.plan.groups[&inst];
        if group.leader().0.inst == inst {
            let (footprint, info) = (&group.footprint, self.plan.info);
            let loaded = match (group.layout, self.mask) {
                (Layout::Dense, Some(mask)) if !footprint.can_mask(info) => self.if_all_active(
                    mask,
                    || self.transfer_group(group, Layout::Dense, None),
                    || self.transfer_group(group, Layout::Chunks, Some(mask)),
                )?,
                (layout, mask) => self.transfer_group(group, layout, mask)?,
            };
            group.loaded.replace(loaded);
        }
        let loaded = group.loaded.borrow();
        let mut pairs = group.members.iter().zip(loaded.iter());
        let own = pairs.find(|((member, _), _)| member.inst == inst);
        Ok(own.map_or(*inst, |(_, &value)| value))
    }

    /// Runs the group for the lanes of `mask`, or for all, and returns the value of each load.
    fn transfer_group(
        &self,
        group: &AccessGroup<'c>,
        layout: Layout,
        mask: Option<Value<'c>>,
    ) -> Result<Vec<Value<'c>>, Error> {
        let (builder, members) = (&self.builder, group.members.iter());
        if group.footprint.is_load {
            let words = match layout {
                Layout::Dense => self.load_dense(group, mask)?,
                Layout::Chunks => self.load_chunks(group, mask)?,
            };
            let values = members.map(|(load, at)| {
                let (bits, ty) = (self.join(&words, *at..at + load.size), load.ty);
                match ty.int_bits() {
                    Some(_) => builder.resize(bits, ty.vector(self.lanes)),
                    None => builder.cast(Opcode::BitCast, bits, ty.vector(self.lanes)),
                }
            });
            return Ok(values.collect());
        }
        let fields = Vec::from_iter(members.map(|(store, at)| {
            // Padding may be poison, which must not spread to the fields in the same word.
            let value = builder.freeze(self.all_lanes(store.inst.operand(0)));
            let ty = builder.int(8 * store.size as u32).vector(self.lanes);
            Word {
                bytes: *at..at + store.size,
                value: match store.ty.int_bits() {
                    Some(_) => builder.resize(value, ty),
                    None => builder.cast(Opcode::BitCast, value, ty),
                },
            }
        }));
        match layout {
            Layout::Dense => self.store_dense(group, &fields, mask)?,
            Layout::Chunks => self.store_chunks(group, &fields, mask)?,
        }
        Ok(Vec::new())
    }

    /// The word that holds `bytes`, put together from `parts`. It is zero where they have no byte.
    pub(super) fn join(&self, parts: &[Word<'c>], bytes: Range<u64>) -> Value<'c> {
        let builder = &self.builder;
        let ty = builder.int(8 * (bytes.end - bytes.start) as u32);
        let shift = |opcode, value: Value<'c>, bytes: u64| match bytes {
            0 => value,
            _ => {
                let bits = value.ty().scalar().const_int(8 * bytes);
                builder.binary(opcode, value, builder.splat(bits, self.lanes))
            }
        };
        let (mut pieces, mut next) = (Vec::new(), bytes.start);
        while next < bytes.end {
            let holders = parts.iter().filter(|part| part.bytes.contains(&next));
            let Some(part) = holders.max_by_key(|part| part.bytes.end) else {
                next += 1;
                continue;
            };
            let low = shift(Opcode::LShr, part.value, next - part.bytes.start);
            let low = builder.resize(low, ty.vector(self.lanes));
            pieces.push(shift(Opcode::Shl, low, next - bytes.start));
            next = part.bytes.end;
        }
        let joined = (pieces.into_iter()).reduce(|a, b| builder.binary(Opcode::Or, a, b));
        joined.unwrap_or_else(|| ty.vector(self.lanes).zero())
    }
}

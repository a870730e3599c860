//! Moving the words of an access group between memory and registers, in each [`Layout`].
//!
//! [`Layout`]: super::layout::Layout

use super::access_groups::AccessGroup;
use super::control::Widener;
use super::layout::{CHUNK_BYTES, Footprint};
use super::words::Word;
use crate::Error;
use crate::llvm::{Opcode, Type, Value};

impl<'c> Widener<'_, 'c> {
    pub(super) fn load_dense(
        &self,
        group: &AccessGroup<'c>,
        mask: Option<Value<'c>>,
    ) -> Result<Vec<Word<'c>>, Error> {
        let (builder, footprint, lanes) = (&self.builder, &group.footprint, u64::from(self.lanes));
        let (start, unit, spacing) = (
            self.dense_start(group),
            footprint.unit(),
            footprint.spacing(),
        );
        let (element, bytes) = (self.int_of(unit), lanes * spacing);
        let units_of = |bytes| element.vector((bytes / unit) as u32);
        let mask = self.dense_mask(footprint, mask);
        let (size, offsets) = match mask {
            Some(_) => (bytes, vec![0]),
            None => footprint.windows(self.lanes),
        };
        let load = |&offset| builder.load(units_of(size), builder.offset(start, offset), 1);
        let loaded = match mask {
            Some(mask) => builder.masked_load(self.plan.module, units_of(size), start, 1, mask)?,
            None => self.concatenate(offsets.iter().map(load).collect()),
        };
        let windows = offsets.len() as u64;
        let word_at = |offset: u64| {
            let index = |lane: u64, byte: u64| {
                let slot = self.slot_of(footprint, lane);
                let window = slot * windows / lanes;
                match footprint.contains(byte) {
                    true => window * size + slot * spacing + byte - offsets[window as usize],
                    false => windows * size,
                }
            };
            let own = (offset..offset + footprint.word).step_by(unit as usize);
            let indices = (0..lanes).flat_map(|lane| own.clone().map(move |byte| (lane, byte)));
            let indices = indices.map(|(lane, byte)| (index(lane, byte) / unit) as u32);
            let units = builder.shuffle(loaded, loaded.ty().zero(), indices);
            let ty = self.int_of(footprint.word).vector(self.lanes);
            Word {
                bytes: offset..offset + footprint.word,
                value: builder.cast(Opcode::BitCast, units, ty),
            }
        };
        Ok(footprint.dense_words().map(word_at).collect())
    }

    pub(super) fn store_dense(
        &self,
        group: &AccessGroup<'c>,
        fields: &[Word<'c>],
        mask: Option<Value<'c>>,
    ) -> Result<(), Error> {
        let (builder, footprint, lanes) = (&self.builder, &group.footprint, u64::from(self.lanes));
        let (unit, word, spacing) = (footprint.unit(), footprint.word, footprint.spacing());
        let units = self.int_of(unit).vector((lanes * word / unit) as u32);
        let words = (0..spacing.div_ceil(word).next_power_of_two()).map(|index| {
            let bytes = index * word..(index + 1) * word;
            builder.cast(Opcode::BitCast, self.join(fields, bytes), units)
        });
        let all = self.concatenate(words.collect());
        let indices = (0..lanes * spacing).step_by(unit as usize).map(|at| {
            let (lane, byte) = (self.slot_of(footprint, at / spacing), at % spacing);
            (((byte / word * lanes + lane) * word + byte % word) / unit) as u32
        });
        let value = builder.shuffle(all, all.ty().poison(), indices);
        let start = self.dense_start(group);
        match self.dense_mask(footprint, mask) {
            Some(mask) => builder.masked_store(self.plan.module, value, start, 1, mask)?,
            None => builder.store(value, start, 1),
        }
        Ok(())
    }

    /// Where `lane` comes in memory, or the lane that comes there.
    fn slot_of(&self, footprint: &Footprint, lane: u64) -> u64 {
        match footprint.stride {
            Some(..0) => u64::from(self.lanes) - 1 - lane,
            _ => lane,
        }
    }

    /// The address of the lowest byte of any lane.
    fn dense_start(&self, group: &AccessGroup<'c>) -> Value<'c> {
        let ((leader, offset), footprint) = (group.leader(), &group.footprint);
        let before = offset + self.slot_of(footprint, 0) * footprint.spacing();
        (self.builder).offset(self.first_lane(leader.pointer), before.wrapping_neg())
    }

    /// The mask of the units of a dense access, if it needs one.
    fn dense_mask(&self, footprint: &Footprint, mask: Option<Value<'c>>) -> Option<Value<'c>> {
        let (builder, spacing) = (&self.builder, footprint.spacing());
        let all = || builder.splat(builder.int(1).const_int(1), self.lanes);
        let mask = mask.or_else(|| footprint.must_mask_gaps().then(all))?;
        let units = (0..u64::from(self.lanes) * spacing).step_by(footprint.unit() as usize);
        let lanes = units.map(|at| match footprint.contains(at % spacing) {
            true => self.slot_of(footprint, at / spacing) as u32,
            false => self.lanes,
        });
        Some(builder.shuffle(mask, mask.ty().zero(), lanes))
    }

    pub(super) fn load_chunks(
        &self,
        group: &AccessGroup<'c>,
        mask: Option<Value<'c>>,
    ) -> Result<Vec<Word<'c>>, Error> {
        let (builder, word) = (&self.builder, group.footprint.word);
        let (starts, mut words) = (self.lane_starts(group, mask)?, Vec::new());
        for bytes in group.footprint.chunks(self.lanes) {
            let load = |ty, start| builder.load(ty, builder.offset(start, bytes.start), 1);
            let size = bytes.end - bytes.start;
            if size < CHUNK_BYTES {
                let ty = self.int_of(size);
                let insert = |all, (&start, lane)| builder.insert_lane(all, load(ty, start), lane);
                let value = (starts.iter().zip(0..)).fold(ty.vector(self.lanes).poison(), insert);
                words.push(Word { bytes, value });
                continue;
            }
            let side = (CHUNK_BYTES / word) as usize;
            let ty = self.int_of(word).vector(side as u32);
            let rows = (0..side).map(|row| {
                let own = starts[row..].iter().step_by(side);
                self.concatenate(own.map(|&start| load(ty, start)).collect())
            });
            let columns = self.transpose(rows.collect()).into_iter();
            let offsets = bytes.step_by(word as usize);
            words.extend(columns.zip(offsets).map(|(value, at)| Word {
                bytes: at..at + word,
                value,
            }));
        }
        Ok(words)
    }

    pub(super) fn store_chunks(
        &self,
        group: &AccessGroup<'c>,
        fields: &[Word<'c>],
        mask: Option<Value<'c>>,
    ) -> Result<(), Error> {
        let (builder, word) = (&self.builder, group.footprint.word);
        let chunks = group.footprint.chunks(self.lanes);
        let rows = Vec::from_iter(chunks.iter().map(|bytes| match bytes.end - bytes.start {
            CHUNK_BYTES => {
                let offsets = bytes.clone().step_by(word as usize);
                self.transpose(offsets.map(|at| self.join(fields, at..at + word)).collect())
            }
            _ => vec![self.join(fields, bytes.clone())],
        }));
        for (start, lane) in self.lane_starts(group, mask)?.into_iter().zip(0..) {
            for (bytes, rows) in chunks.iter().zip(&rows) {
                let side = rows.len() as u32;
                let (row, first) = (rows[(lane % side) as usize], lane - lane % side);
                let value = match side {
                    1 => builder.extract_lane(row, lane),
                    _ => builder.shuffle(row, row.ty().poison(), first..first + side),
                };
                builder.store(value, builder.offset(start, bytes.start), 1);
            }
        }
        Ok(())
    }

    /// The address of each lane's lowest byte. That of a lane which is not in `mask` is harmless.
    fn lane_starts(
        &self,
        group: &AccessGroup<'c>,
        mask: Option<Value<'c>>,
    ) -> Result<Vec<Value<'c>>, Error> {
        let (builder, plan, (leader, offset)) = (&self.builder, self.plan, group.leader());
        let (lanes, back, block) = (0..self.lanes, offset.wrapping_neg(), leader.inst.block());
        if mask.is_none() && group.footprint.stride.is_some() {
            let lane_at = |lane: u32| builder.int(64).const_int(lane.into());
            let pointers = lanes.map(|lane| self.one_lane(leader.pointer, lane_at(lane)));
            return Ok(pointers.map(|own| builder.offset(own, back)).collect());
        }
        let (base, offsets) = plan.split_uniform_offsets(leader.pointer, block);
        let bases = match mask {
            None => self.all_lanes(base),
            // The other lanes repeat the first active one's loads. LLVM hoists this from the loop.
            Some(mask) if leader.is_load() && plan.is_loop_invariant(base, block) => {
                let first = self.one_lane(base, self.count_zeros("cttz", self.bits(mask))?);
                builder.select(mask, self.all_lanes(base), builder.splat(first, self.lanes))
            }
            Some(mask) => {
                let starts = builder.offset(self.all_lanes(leader.pointer), back);
                let starts = self.divert_inactive(starts, mask, group.footprint.len());
                return Ok(lanes
                    .map(|lane| builder.extract_lane(starts, lane))
                    .collect());
            }
        };
        let start = |lane| {
            let mut pointer = builder.extract_lane(bases, lane);
            for gep in offsets.iter().rev() {
                let indices = gep.operands().into_iter().skip(1);
                let indices = Vec::from_iter(indices.map(|index| self.first_lane(index)));
                pointer = builder.gep(gep.gep_source_type()?, pointer, &indices);
            }
            Some(builder.offset(pointer, back))
        };
        let starts = lanes.map(start).collect::<Option<_>>();
        starts.ok_or_else(|| Error::internal("an offset has no type"))
    }

    /// Transposes each square of `rows`, whose side is their number.
    fn transpose(&self, mut rows: Vec<Value<'c>>) -> Vec<Value<'c>> {
        let (side, lanes) = (rows.len() as u32, self.lanes);
        for _ in 0..side.ilog2() {
            let (upper, lower) = rows.split_at(rows.len() / 2);
            let unpack = |(&a, &b)| {
                [0, side / 2].map(|half| {
                    let source = |at| at - at % side + half + at % side / 2 + at % 2 * lanes;
                    self.builder.shuffle(a, b, (0..lanes).map(source))
                })
            };
            rows = upper.iter().zip(lower).flat_map(unpack).collect();
        }
        rows
    }

    /// Joins vectors of one type, whose number is a power of two.
    fn concatenate(&self, mut vectors: Vec<Value<'c>>) -> Value<'c> {
        while vectors.len() > 1 {
            let lanes = 0..2 * vectors[0].ty().lanes();
            let join = |pair: &[Value<'c>]| self.builder.shuffle(pair[0], pair[1], lanes.clone());
            vectors = vectors.chunks(2).map(join).collect();
        }
        vectors[0]
    }

    fn int_of(&self, bytes: u64) -> Type<'c> {
        self.builder.int(8 * bytes as u32)
    }
}

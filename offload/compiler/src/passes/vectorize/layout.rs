//! How the bytes of an access group move between memory and vectors, and what that costs.
//!
//! In registers they are *words*: vectors that hold the same few bytes of each lane.

use std::ops::Range;

use tercet_triple::TargetInfo;

/// The bytes within which every vector unit shuffles cheaply.
pub(super) const CHUNK_BYTES: u64 = 16;
/// The largest distance between lanes for which one access may cover them all.
const MAX_DENSE_STRIDE: u64 = 64;
/// The largest gap that a chunk reads, where it may, so as to serve the fields on both sides.
const MAX_GAP_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// One access covers all lanes, and each word is a shuffle of it.
    Dense,
    /// Each lane has accesses of its own, which are transposed.
    Chunks,
}

/// The bytes that one item accesses, from the lowest on.
pub(super) struct Footprint {
    /// The ranges without a gap, in order.
    pub(super) runs: Vec<Range<u64>>,
    /// The distance between neighbouring lanes, if that is a constant.
    pub(super) stride: Option<i64>,
    pub(super) is_load: bool,
    /// Whether nothing writes to the gaps between two accessed bytes, so that a load may cover them.
    may_read_gaps: bool,
    /// The bytes of each lane in a word.
    pub(super) word: u64,
}

impl Footprint {
    pub(super) fn new(
        fields: impl Iterator<Item = Range<u64>>,
        stride: Option<i64>,
        is_load: bool,
        is_read_only: bool,
    ) -> Self {
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|field| field.start);
        let is_long = |field: &Range<u64>| (field.start | field.end).is_multiple_of(8);
        let longest = if fields.iter().all(is_long) { 8 } else { 4 };
        let runs = merge(&fields, 0);
        Self {
            word: runs[runs.len() - 1].end.next_power_of_two().min(longest),
            runs,
            stride,
            is_load,
            may_read_gaps: is_load && is_read_only,
        }
    }

    /// The number of bytes from the first to the last.
    pub(super) fn len(&self) -> u64 {
        self.runs[self.runs.len() - 1].end
    }

    /// The distance between neighbouring lanes in either direction, or 0 if that is no constant.
    pub(super) fn spacing(&self) -> u64 {
        self.stride.map_or(0, i64::unsigned_abs)
    }

    pub(super) fn contains(&self, byte: u64) -> bool {
        self.runs.iter().any(|run| run.contains(&byte))
    }

    /// The bytes of an element of a dense access. Each is accessed wholly or not at all.
    pub(super) fn unit(&self) -> u64 {
        let ends = self.runs.iter().map(|run| run.start | run.end);
        let all = ends.fold(self.spacing() | self.word, |all, ends| all | ends);
        1 << all.trailing_zeros()
    }

    /// The offsets of the words of a dense access.
    pub(super) fn dense_words(&self) -> impl Iterator<Item = u64> {
        let is_used = |&start: &u64| (start..start + self.word).any(|byte| self.contains(byte));
        (0..self.len()).step_by(self.word as usize).filter(is_used)
    }

    /// The size and the offsets of the loads of a dense access without a mask. Each holds an equal
    /// share of the lanes. None passes the last lane's fields, where a page may end.
    pub(super) fn windows(&self, lanes: u32) -> (u64, Vec<u64>) {
        let (lanes, spacing) = (u64::from(lanes), self.spacing());
        let span = (lanes - 1) * spacing + self.len();
        // Bytes are shuffled cheaply only within a chunk, so each gets a window of its own.
        let per_chunk = CHUNK_BYTES / spacing.next_power_of_two().min(CHUNK_BYTES);
        let is_odd = self.unit() < 4 && spacing < 8 && !spacing.is_power_of_two();
        let (share, size) = if is_odd && span >= CHUNK_BYTES {
            (per_chunk, CHUNK_BYTES)
        } else if self.len() < spacing {
            (lanes / 2, lanes / 2 * spacing)
        } else {
            (lanes, span)
        };
        let offset = |window: u64| (window * share * spacing).min(span - size);
        (size, (0..lanes / share).map(offset).collect())
    }

    /// Whether a dense access must mask off gaps even if all lanes are active.
    pub(super) fn must_mask_gaps(&self) -> bool {
        !self.may_read_gaps && self.runs[0].end < self.spacing()
    }

    /// Whether the target has a fast instruction for a dense access under a mask.
    pub(super) fn can_mask(&self, info: &TargetInfo) -> bool {
        let fits = |bits| 8 * self.unit() >= u64::from(bits);
        info.simd.masked_bits.is_some_and(fits) && (self.is_load || info.simd.has_fast_masked_store)
    }

    /// The accesses that each lane makes. Their sizes are powers of two, and they may overlap.
    pub(super) fn chunks(&self, lanes: u32) -> Vec<Range<u64>> {
        let can_transpose = u64::from(lanes) * self.word >= CHUNK_BYTES;
        let largest = if can_transpose { CHUNK_BYTES } else { 8 };
        let gap = if self.may_read_gaps { MAX_GAP_BYTES } else { 0 };
        let mut chunks = Vec::new();
        for run in merge(&self.runs, gap) {
            let mut start = run.start;
            while start < run.end {
                let left = run.end - start;
                let mut size = left.next_power_of_two().min(largest);
                if size > run.end - run.start {
                    size /= 2;
                }
                start = start.min(run.end - size) + size;
                chunks.push(start - size..start);
            }
        }
        chunks
    }

    pub(super) fn best_layout(&self, info: &TargetInfo, lanes: u32) -> Layout {
        let may_be_dense = (self.len()..=MAX_DENSE_STRIDE).contains(&self.spacing())
            && (!self.must_mask_gaps() || self.can_mask(info));
        let cost = |layout| self.cost(layout, info, lanes);
        if may_be_dense && cost(Layout::Dense) <= cost(Layout::Chunks) {
            Layout::Dense
        } else {
            Layout::Chunks
        }
    }

    /// The instructions that move the words of all lanes, without those that find their addresses.
    pub(super) fn cost(&self, layout: Layout, info: &TargetInfo, lanes: u32) -> f64 {
        let registers =
            |bytes: u64| (8 * bytes * u64::from(lanes)).div_ceil(info.vector_bits.into()) as f64;
        if layout == Layout::Dense {
            // A register of words draws on this many of memory, and the other way round.
            let sources = self
                .spacing()
                .div_ceil(self.word)
                .min(self.spacing() / self.unit());
            let sources = (sources as f64).min(registers(self.spacing()));
            let shuffles =
                sources - 1.0 + f64::from(self.unit() < 4 && self.spacing() != self.word);
            let words = self.dense_words().count() as f64 * registers(self.word);
            return registers(self.spacing())
                + words * shuffles * f64::from(info.simd.permute_cost);
        }
        // A store first extracts what it stores, and fewer of them run at a time.
        let each = f64::from(lanes) * if self.is_load { 1.0 } else { 1.5 };
        let of_chunk = |chunk: Range<u64>| match chunk.end - chunk.start {
            CHUNK_BYTES => {
                each + registers(CHUNK_BYTES) * f64::from((CHUNK_BYTES / self.word).ilog2())
            }
            _ => 1.5 * each,
        };
        self.chunks(lanes).into_iter().map(of_chunk).sum()
    }
}

/// Joins the sorted `ranges` that are at most `gap` apart.
fn merge(ranges: &[Range<u64>], gap: u64) -> Vec<Range<u64>> {
    let mut merged = Vec::<Range<u64>>::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start <= last.end + gap => last.end = last.end.max(range.end),
            _ => merged.push(range.clone()),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each set of the bytes 0 to 10, where each byte stands for `scale` of them.
    fn footprints(
        scale: u64,
        is_load: bool,
        is_read_only: bool,
    ) -> impl Iterator<Item = Footprint> {
        (1..2048_u32).step_by(2).map(move |set| {
            let bytes = (0..11).filter(move |byte| set >> byte & 1 == 1);
            let fields = bytes.map(|byte| byte * scale..(byte + 1) * scale);
            Footprint::new(fields, None, is_load, is_read_only)
        })
    }

    #[test]
    fn windows_hold_their_lanes_and_end_with_the_last_field() {
        for (lanes, spacing) in [2, 4, 8, 16, 64]
            .into_iter()
            .flat_map(|n| (2..40).map(move |s| (n, s)))
        {
            for len in 1..=spacing {
                let fields = std::iter::once(0..len);
                let footprint = Footprint::new(fields, Some(spacing as i64), true, true);
                let (size, offsets) = footprint.windows(lanes as u32);
                for lane in 0..lanes {
                    let start = offsets[(lane * offsets.len() as u64 / lanes) as usize];
                    assert!(start <= lane * spacing && lane * spacing + len <= start + size);
                    assert!(start + size <= (lanes - 1) * spacing + len);
                    assert!((start | size).is_multiple_of(footprint.unit()));
                }
            }
        }
    }

    #[test]
    fn chunks_cover_the_fields_and_only_the_gaps_that_nothing_writes() {
        for (scale, lanes) in [(1, 16), (3, 2), (4, 4), (8, 8)] {
            for (is_load, is_read_only) in [(false, false), (true, false), (true, true)] {
                for footprint in footprints(scale, is_load, is_read_only) {
                    let chunks = footprint.chunks(lanes);
                    assert!(
                        chunks
                            .iter()
                            .all(|chunk| chunk.clone().count().is_power_of_two())
                    );
                    for byte in 0..footprint.len() + CHUNK_BYTES {
                        let is_free = is_read_only && byte < footprint.len();
                        let is_covered = chunks.iter().any(|chunk| chunk.contains(&byte));
                        assert!(is_covered == footprint.contains(byte) || is_covered && is_free);
                    }
                }
            }
        }
    }
}

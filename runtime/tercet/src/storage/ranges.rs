//! Sets of positions.

use std::ops::Range;

/// Sorted ranges that neither touch nor are empty.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranges(Vec<Range<usize>>);

impl Ranges {
    pub(super) fn insert(&mut self, range: Range<usize>) {
        if range.is_empty() || self.contains(&range) {
            return;
        }
        let first = self.0.partition_point(|it| it.end < range.start);
        let end = self.0.partition_point(|it| it.start <= range.end);
        let joined = self.0[first..end].iter();
        let joined = joined.fold(range, |a, b| a.start.min(b.start)..a.end.max(b.end));
        self.0.splice(first..end, [joined]);
    }

    pub(super) fn remove(&mut self, range: Range<usize>) {
        let met = self.overlapping(&range);
        if met.is_empty() {
            return;
        }
        let before = self.0[met.start].start..range.start;
        let after = range.end..self.0[met.end - 1].end;
        let kept = [before, after].into_iter().filter(|it| !it.is_empty());
        self.0.splice(met, kept);
    }

    /// The parts of `range` that are in the set.
    pub(super) fn within(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let met = self.0[self.overlapping(&range)].iter();
        met.map(move |it| it.start.max(range.start)..it.end.min(range.end))
    }

    /// The parts of `range` that are not.
    pub(super) fn missing(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut start = range.start;
        let present = self.within(range.clone());
        let gaps = present
            .chain(std::iter::once(range.end..range.end))
            .map(move |it| std::mem::replace(&mut start, it.end)..it.start);
        gaps.filter(|it| !it.is_empty())
    }

    fn contains(&self, range: &Range<usize>) -> bool {
        self.missing(range.clone()).next().is_none()
    }

    fn overlapping(&self, range: &Range<usize>) -> Range<usize> {
        if range.is_empty() {
            return 0..0;
        }
        self.0.partition_point(|it| it.end <= range.start)
            ..self.0.partition_point(|it| it.start < range.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_set_of_bits() {
        let all = (0..=5).flat_map(|start| (start..=5).map(move |end| start..end));
        let bits = |range: Range<usize>| (1_u32 << range.end) - (1 << range.start);
        let sum = |ranges: &mut dyn Iterator<Item = Range<usize>>| ranges.map(bits).sum::<u32>();
        for (set, range) in (0..32).flat_map(|set| all.clone().map(move |range| (set, range))) {
            let mut ranges = Ranges::default();
            (0..5)
                .filter(|at| set >> at & 1 == 1)
                .for_each(|at| ranges.insert(at..at + 1));
            let mask = bits(range.clone());
            assert_eq!(sum(&mut ranges.within(range.clone())), set & mask);
            assert_eq!(sum(&mut ranges.missing(range.clone())), !set & mask);

            let (mut more, mut fewer) = (ranges.clone(), ranges);
            more.insert(range.clone());
            fewer.remove(range);
            for (ranges, set) in [(more, set | mask), (fewer, set & !mask)] {
                assert_eq!(sum(&mut ranges.0.iter().cloned()), set);
                assert_eq!(ranges.0.len() as u32, (set & !(set << 1)).count_ones());
            }
        }
    }
}

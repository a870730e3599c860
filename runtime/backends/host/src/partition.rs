//! Cutting a launch into a share for each thread, and shares into blocks.
//!
//! A position counts items row by row. Every cut is at the start of a row, or at a multiple of the
//! grain along it.

use std::ops::Range;
use std::time::Duration;

use tercet_bundle::Block;

use crate::load::Load;

/// The largest grain: a multiple of every SIMD width, and of the items in a cache line.
const FULL_GRAIN: usize = 64;
/// The most items in a block: enough to stream at full speed, and few enough that a panic stops a
/// launch soon.
pub(crate) const MAX_ITEMS: usize = 1 << 18;
/// A block is at most this fraction of a share, in case its items are slower than the rest.
const BLOCKS_PER_SHARE: usize = 4;
/// A share of at least this many rows has only whole ones.
const MANY_ROWS: usize = 16;
/// Blocks that are shorter than this cost more than the imbalance that they remove.
const MIN_BLOCK_TIME: Duration = Duration::from_micros(1);

/// Blocks that shrink towards the end of a share: large ones stream, and small ones even out the end.
#[derive(Debug)]
pub(crate) struct Partition {
    extent: [usize; 3],
    items: usize,
    shares: usize,
    grain: usize,
    /// The least and the most items that a block aims at.
    sizes: (usize, usize),
}

impl Partition {
    /// Partitions `load` among `threads`. The shares depend only on those and on the extent.
    pub(crate) fn new(load: &Load<'_>, threads: usize) -> Self {
        let items: usize = load.extent.iter().product();
        let most = match threads {
            1 => MAX_ITEMS,
            _ => (items.div_ceil(threads * BLOCKS_PER_SHARE)).min(MAX_ITEMS),
        };
        let grain = match load.is_grouped {
            true => 1,
            false => 1 << most.min(FULL_GRAIN).ilog2(),
        };
        let least = match load.expected {
            _ if threads == 1 => most,
            Some(time) => (items as f32 * MIN_BLOCK_TIME.div_duration_f32(time)) as usize,
            None => grain,
        };
        Self {
            extent: load.extent,
            items,
            shares: threads.min(items),
            grain,
            sizes: (least.clamp(grain, most), most),
        }
    }

    pub(crate) fn items(&self) -> usize {
        self.items
    }

    /// The positions in each share, in order.
    pub(crate) fn shares(&self) -> impl Iterator<Item = Range<usize>> {
        let (each, spare) = (self.items / self.shares, self.items % self.shares);
        let width = self.extent[0];
        let unit = if each / MANY_ROWS >= width {
            width
        } else {
            self.grain
        };
        let cut = move |number: usize| {
            let position = each * number + spare.min(number);
            position - position % width % unit
        };
        let mut start = 0;
        (1..=self.shares).map(move |number| std::mem::replace(&mut start, cut(number))..start)
    }

    /// The next block of a share that has the positions `rest` left, and its number of items.
    pub(crate) fn next_block(&self, rest: Range<usize>) -> (Block, usize) {
        let (least, most) = self.sizes;
        let wanted = match rest.len() {
            len if len <= most && len / 2 < least => len,
            len => (len / 2).clamp(least, most),
        };
        self.block_at(rest.start, wanted)
    }

    /// The largest block that starts at the cut `first`, ends at a cut, and has at most `wanted` items
    /// or else one grain; and its number of items.
    pub(crate) fn block_at(&self, first: usize, wanted: usize) -> (Block, usize) {
        let [width, height, depth] = self.extent;
        let row = first / width;
        let (x, y, z) = (first % width, row % height, row / height);
        let size = if wanted < width - x {
            let grains = (wanted & !(self.grain - 1)).max(self.grain);
            [grains.min(width - x), 1, 1]
        } else if x > 0 {
            [width - x, 1, 1]
        } else if y > 0 || wanted < width * height {
            [width, (wanted / width).min(height - y), 1]
        } else {
            [width, height, (wanted / (width * height)).min(depth - z)]
        };
        let block = Block {
            start: [x, y, z],
            end: [x + size[0], y + size[1], z + size[2]],
        };
        (block, size.iter().product())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(load: &Load<'_>, threads: usize) -> Vec<Block> {
        let (partition, mut blocks) = (Partition::new(load, threads), Vec::new());
        for mut rest in partition.shares() {
            while !rest.is_empty() {
                let (block, items) = partition.next_block(rest.clone());
                blocks.push(block);
                rest.start += items;
            }
            assert_eq!(rest.start, rest.end, "a block stays within its share");
        }
        blocks
    }

    #[test]
    fn blocks_hold_every_item_once_and_in_order() {
        for extent in [
            [1, 1, 1],
            [9973, 1, 1],
            [1, 4099, 1],
            [1, 1, 77],
            [331, 7, 3],
            [65, 129, 2],
            [3, 5, 401],
            [700_001, 2, 1],
        ] {
            let times = [None, Some(0), Some(30), Some(1 << 40)];
            for (threads, micros) in [1, 2, 7, 64]
                .into_iter()
                .flat_map(|n| times.map(|t| (n, t)))
            {
                let mut load = Load::unknown(extent);
                load.expected = micros.map(Duration::from_micros);
                load.is_grouped = threads == 7 && micros.is_none();
                let mut next = 0;
                for Block { start, end } in blocks(&load, threads) {
                    assert!(
                        (0..3).all(|axis| start[axis] < end[axis] && end[axis] <= extent[axis])
                    );
                    for z in start[2]..end[2] {
                        for y in start[1]..end[1] {
                            assert_eq!((z * extent[1] + y) * extent[0] + start[0], next);
                            next += end[0] - start[0];
                        }
                    }
                }
                assert_eq!(next, extent.iter().product());
            }
        }
    }

    #[test]
    fn long_rows_get_few_aligned_blocks_and_few_items_get_one_each() {
        let blocks = |extent, threads| blocks(&Load::unknown(extent), threads);
        for (extent, threads) in [([10_000_019, 1, 1], 2), ([100_003, 3, 1], 7)] {
            let long = blocks(extent, threads);
            assert!(long.len() < 100, "{}", long.len());
            assert!(long.iter().all(|block| block.start[0] % 64 == 0));
        }
        assert_eq!(blocks([8, 1, 1], 8).len(), 8);
    }

    #[test]
    fn one_thread_or_a_short_time_makes_for_fewer_blocks() {
        assert_eq!(blocks(&Load::unknown([500, 400, 1]), 1).len(), 1);
        assert_eq!(blocks(&Load::unknown([3 * MAX_ITEMS, 1, 1]), 1).len(), 3);
        let mut load = Load::unknown([1 << 17, 1, 1]);
        load.expected = Some(Duration::from_micros(30));
        assert_eq!(blocks(&load, 2).len(), 10);
    }
}

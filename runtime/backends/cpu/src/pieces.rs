//! Cuts a block into smaller ones.

use tercet_bundle::Block;

/// Rows are cut at multiples of this, which is the most lanes that any form has.
pub(crate) const GRAIN: usize = 64;

/// The items of a block that have not been taken, in row order.
pub(crate) struct Pieces {
    start: [usize; 3],
    sizes: [usize; 3],
    taken: usize,
}

impl Pieces {
    pub(crate) fn of(block: &Block) -> Self {
        Self {
            start: block.start,
            sizes: [0, 1, 2].map(|axis| block.end[axis] - block.start[axis]),
            taken: 0,
        }
    }

    /// The number of items that are left.
    pub(crate) fn len(&self) -> usize {
        self.sizes.iter().product::<usize>() - self.taken
    }

    /// Takes a block of about `wanted` items, which is a multiple of [`GRAIN`] or all that are left.
    /// Returns it with its number of items.
    pub(crate) fn take(&mut self, wanted: usize) -> Option<(Block, usize)> {
        if self.len() == 0 {
            return None;
        }
        let [width, height, depth] = self.sizes;
        let row = self.taken / width;
        let at @ [x, y, z] = [self.taken % width, row % height, row / height];
        let sizes = if wanted.saturating_add(GRAIN) <= width - x {
            [wanted, 1, 1]
        } else if x > 0 {
            [width - x, 1, 1]
        } else if y > 0 || wanted < width * height {
            [width, (wanted / width).clamp(1, height - y), 1]
        } else {
            [width, height, (wanted / (width * height)).min(depth - z)]
        };
        let (start, items) = (
            [0, 1, 2].map(|axis| self.start[axis] + at[axis]),
            sizes.iter().product(),
        );
        self.taken += items;
        let end = [0, 1, 2].map(|axis| start[axis] + sizes[axis]);
        Some((Block { start, end }, items))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(Block { start, end }: Block) -> Vec<[usize; 3]> {
        let rows = (start[2]..end[2]).flat_map(|z| (start[1]..end[1]).map(move |y| (y, z)));
        rows.flat_map(|(y, z)| (start[0]..end[0]).map(move |x| [x, y, z]))
            .collect()
    }

    #[test]
    fn pieces_hold_every_item_once_and_in_order() {
        for [width, height, depth] in [[1, 1, 1], [999, 1, 1], [1, 300, 1], [331, 7, 3], [3, 5, 41]]
        {
            for wanted in [GRAIN, 4 * GRAIN, 64 * GRAIN, usize::MAX] {
                let (start, end) = ([64, 2, 5], [64 + width, 2 + height, 5 + depth]);
                let (mut pieces, mut found) = (Pieces::of(&Block { start, end }), Vec::new());
                while let Some((piece, items)) = pieces.take(wanted) {
                    assert_eq!(piece.start[0] % GRAIN, 0);
                    assert!(items > 0 && items < wanted.saturating_add(GRAIN));
                    assert_eq!(ids(piece).len(), items);
                    found.extend(ids(piece));
                }
                assert_eq!(found, ids(Block { start, end }));
            }
        }
    }
}

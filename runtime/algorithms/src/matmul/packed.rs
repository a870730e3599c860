//! The form for CPUs, in one launch. Each thread computes whole [`Part`]s of the product.

use tercet::Result;
use tercet::prelude::*;

use super::Factor;
use super::micro_kernel::{LINE_BYTES, Line, ROWS, WIDE};
use super::part::{BLOCK_LINES, Part, is_sum};
use crate::partition::{cpu_groups, run_of};

/// The maximum number of terms in a slice. Each slice reads and writes the product once.
const DEPTH: usize = 512;
/// The minimum number of multiplications of a line that is worth a thread.
const MIN_STEPS: usize = 1 << 16;

/// Launches the product. No size may be zero, and a line has `L` sums.
pub(super) fn launch<T: Factor, const L: usize>(
    queue: &Queue,
    [m, n, k]: [usize; 3],
    a: &Span<T>,
    b: &Span<T>,
    c: &mut Span<T::Sum>,
) -> Result<Event> {
    let limits = queue.device().limits();
    let [height, width] = part_shape::<L>([m, n, k], limits.compute_units);
    let room = (limits.local_bytes / 2 / LINE_BYTES).min(BLOCK_LINES[1]);
    let depth = k.div_ceil(k.div_ceil(DEPTH.min(room)));
    let scratch = (
        local::unchecked(depth.saturating_mul(width.div_ceil(L)).min(room)),
        local::unchecked(if is_sum::<T>() { 1 } else { ROWS * depth }),
        local::unchecked::<Line<T::Sum, L>>(ROWS * WIDE),
    );
    let across = n.div_ceil(width);
    queue.parallel_for(
        cpu_groups(m.div_ceil(height) * across),
        (a, b, c.unchecked(), scratch),
        move |group, (a, b, c, (block, band, tile))| {
            let part = Part::<T, L> {
                rows: run_of(group.id() / across, height, m),
                columns: run_of(group.id() % across, width, n),
                n,
                k,
                depth,
                a: a.as_ptr(),
                b: b.as_ptr(),
                c: c.as_ptr(),
                block: block.as_ptr(),
                block_lines: block.len(),
                band: band.as_ptr(),
                tile: tile.as_ptr(),
            };
            // SAFETY: `matmul` checked the matrices' lengths, the groups' parts are disjoint, and the
            // local arrays have the lengths that a part needs.
            unsafe { part.multiply_by_level(group.sub_group().size()) }
        },
    )
}

/// Halves the product until each thread has a few parts. Parts that share columns each pack them, so
/// tall parts cost less than flat ones.
fn part_shape<const L: usize>([m, n, k]: [usize; 3], threads: usize) -> [usize; 2] {
    let steps = (m.next_multiple_of(ROWS) * n.div_ceil(L)).saturating_mul(k);
    let wanted = (steps / MIN_STEPS).min(if threads > 1 { 4 * threads } else { 1 });
    let (mut height, mut width) = (m, n);
    while m.div_ceil(height) * n.div_ceil(width) < wanted {
        if width > WIDE * L && width > height / 8 {
            width = width.div_ceil(2).next_multiple_of(WIDE * L);
        } else if height > ROWS {
            height = height.div_ceil(2).next_multiple_of(ROWS);
        } else {
            break;
        }
    }
    [height, width]
}

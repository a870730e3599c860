//! Nine classic kernels. Each comment ends with the barriers that its CUDA form runs.

use std::mem::swap;

use tercet::atomic::Ordering::Relaxed;
use tercet::prelude::*;
use tercet::view::Square;

/// `c = a * b`. A group makes 64 x 64 of `c`, and each item 4 x 4 of that in registers. Two barriers
/// for each step of 16.
#[kernel(group = [16, 16], contract)]
pub fn multiply(
    #[index] group: &mut Group<[usize; 2]>,
    a: Grid<'_, f32>,
    b: Grid<'_, f32>,
    mut sa: Shared<'_, f32, Fixed2<64, 16>>,
    mut sb: Shared<'_, f32, Fixed2<16, 64>>,
    c: Option<GridMut<'_, f32>>,
) {
    let ([gy, gx], [ty, tx]) = (group.id(), group.local_id());
    let mut sum = [[0.0; 4]; 4];
    for k0 in (0..a.shape()[1]).step_by(16) {
        group.write((sa.striped(), sb.striped()), |(sa, sb)| {
            for ([r, k], v) in sa {
                *v = a.get([64 * gy + r, k0 + k]).copied().unwrap_or(0.0);
            }
            for ([k, c], v) in sb {
                *v = b.get([k0 + k, 64 * gx + c]).copied().unwrap_or(0.0);
            }
        });
        for k in 0..16 {
            for (i, row) in sum.iter_mut().enumerate() {
                for (j, sum) in row.iter_mut().enumerate() {
                    *sum += sa[[4 * ty + i, k]] * sb[[k, 4 * tx + j]];
                }
            }
        }
    }
    let Some(mut c) = c else { return };
    for (i, row) in sum.iter().enumerate() {
        for (j, &sum) in row.iter().enumerate() {
            if let Some(c) = c.get_mut([i, j]) {
                *c = sum;
            }
        }
    }
}

/// Reads and writes whole rows, and turns the tile in local memory. Its spare column keeps a column's
/// elements in different banks. One barrier.
#[kernel(group = [16, 16])]
pub fn transpose(
    #[index] group: &mut Group<[usize; 2]>,
    from: Grid<'_, f32>,
    tile: Uninit<'_, f32, Fixed2<16, 17>>,
    to: Option<&mut f32>,
) {
    let ([gy, gx], [y, x]) = (group.id(), group.local_id());
    let tile = group.init(tile, |[r, c]| {
        from.get([16 * gx + r, 16 * gy + c]).copied().unwrap_or(0.0)
    });
    if let Some(to) = to {
        *to = tile[[x, y]];
    }
}

/// Each group's sum. One barrier, and one for each level.
#[kernel(group = 256)]
pub fn reduce(
    #[index] group: &mut Group,
    x: &[u32],
    s: Uninit<'_, u32, Fixed<256>>,
    sum: Option<&mut u32>,
) {
    let (first, id) = (256 * group.id(), group.local_id());
    let mut s = group.init(s, |i| x.get(first + i).copied().unwrap_or(0));
    for half in (0..8).rev().map(|level| 1 << level) {
        group.write(s.split(half), |(mine, rest)| {
            if let Some(mine) = mine {
                *mine += rest[id];
            }
        });
    }
    if let Some(sum) = sum {
        *sum = s[0];
    }
}

/// Hillis and Steele's inclusive scan of each block, between two arrays. One barrier, and one for each level.
#[kernel(group = 256)]
pub fn scan<'a>(
    #[index] group: &mut Group,
    x: &[u32],
    old: Uninit<'a, u32, Fixed<256>>,
    mut new: Shared<'a, u32, Fixed<256>>,
    y: Option<&mut u32>,
) {
    let (first, id) = (256 * group.id(), group.local_id());
    let mut old = group.init(old, |i| x.get(first + i).copied().unwrap_or(0));
    for step in (0..8).map(|level| 1 << level) {
        group.write(new.each(), |mine| {
            if let Some(mine) = mine {
                *mine = old[id] + if id >= step { old[id - step] } else { 0 };
            }
        });
        swap(&mut old, &mut new);
    }
    if let Some(y) = y {
        *y = old[id];
    }
}

/// Batcher's bitonic sort of each block of 512. One barrier, and one for each of its 45 steps.
#[kernel(group = 256)]
pub fn sort(#[index] group: &mut Group, mut keys: Shared<'_, u32>, s: Uninit<'_, u32, Fixed<512>>) {
    let mut s = group.init(s, |i| keys.get(i).copied().unwrap_or(u32::MAX));
    for level in 1..=9 {
        for stride in (0..level).rev().map(|step| 1 << step) {
            group.write(s.pairs(stride), |pairs| {
                for (i, low, high) in pairs {
                    if (*low > *high) == (i >> level & 1 == 0) {
                        swap(low, high);
                    }
                }
            });
        }
    }
    group.write(keys.striped(), |keys| keys.for_each(|(i, key)| *key = s[i]));
}

/// Counts bytes in local memory, and adds each group's counts to the whole. Two barriers.
#[kernel(group = 256)]
pub fn histogram(
    #[index] group: &mut Group,
    bytes: &[u8],
    own: &[Atomic<u32>],
    counts: &[Atomic<u32>],
) {
    let all = group.count() * group.size();
    for &byte in bytes.iter().skip(group.global_id()).step_by(all) {
        own[usize::from(byte)].fetch_add(1, Relaxed);
    }
    group.barrier();
    let bin = group.local_id();
    counts[bin].fetch_add(own[bin].load(Relaxed), Relaxed);
}

/// The softmax of each group's row, in place. Two barriers for each reduction.
#[kernel(group = 128)]
pub fn softmax(#[index] group: &mut Group, mut row: Shared<'_, f32>) {
    let (id, step) = (group.local_id(), group.size());
    let own = || row.as_slice().iter().skip(id).step_by(step);
    let max = group.reduce(own().fold(f32::MIN, |max, &x| max.max(x)), f32::max);
    let sum = group.reduce(own().map(|x| (x - max).exp()).sum::<f32>(), |a, b| a + b);
    group.write(row.striped(), |own| {
        own.for_each(|(_, x)| *x = (*x - max).exp() / sum)
    });
}

/// `y = A x` for a CSR matrix, with eight items to a row. No barrier.
#[kernel(sub_group = 8)]
pub fn sparse(
    #[index] row: &mut SubGroup,
    starts: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
    y: Option<&mut f32>,
) {
    let entries = starts[row.id()] as usize + row.lane()..starts[row.id() + 1] as usize;
    let own: f32 = entries
        .step_by(8)
        .map(|at| values[at] * x[columns[at] as usize])
        .sum();
    let sum = row.reduce(own, |a, b| a + b);
    if let Some(y) = y {
        *y = sum;
    }
}

/// One colour of a Gauss-Seidel sweep for Laplace's equation, in place. No barrier.
#[kernel]
pub fn relax(u: Option<Square<'_, f32>>) {
    let Some(mut u) = u else { return };
    let [y, x] = u.position();
    *u = 0.25 * (u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]]);
}

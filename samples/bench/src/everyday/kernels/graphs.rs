//! Graphs in compressed sparse row form.

use super::prelude::*;

kernels! {
    "frontier" => race_frontier,
    "page-rank" => race_page_rank,
}

const UNREACHED: u32 = u32::MAX;

/// Where each vertex's edges start, and the vertex at the other end of each edge.
fn graph(vertices: usize) -> [Buffer<u32>; 2] {
    let mut edges = 0;
    let starts = Buffer::from_fn(vertices + 1, |vertex| {
        edges += if vertex == 0 { 0 } else { bits(0, vertex) % 17 };
        edges
    });
    [
        starts,
        Buffer::from_fn(edges as usize, |edge| bits(1, edge) % vertices as u32),
    ]
}

/// A late step of a breadth-first search: each of the few vertices that are still unreached looks
/// for a neighbour in the frontier.
#[kernel]
#[inline(always)]
fn frontier(
    #[index] vertex: usize,
    depth: u32,
    starts: &[u32],
    ends: &[u32],
    old: &[u32],
    new: &mut u32,
) {
    if old[vertex] != UNREACHED {
        return;
    }
    let neighbours = &ends[starts[vertex] as usize..starts[vertex + 1] as usize];
    if neighbours.iter().any(|&other| old[other as usize] == depth) {
        *new = depth + 1;
    }
}

fn race_frontier(race: &Race) -> Timed {
    let (n, depth) = race.size((1 << 18, 3), (2000, 3));
    let [starts, ends] = graph(n);
    let is_unreached = |vertex| fraction(2, vertex) < 0.01;
    let depths = Buffer::from_fn(n, |i| {
        if is_unreached(i) {
            UNREACHED
        } else {
            bits(3, i) % 4
        }
    });
    let slices = [starts.as_slice()?, ends.as_slice()?, depths.as_slice()?];
    race.run(
        depths.to_vec()?,
        |queue, new| frontier::launch(queue, n, depth, &starts, &ends, &depths, new.each_mut()),
        |new| {
            let [starts, ends, old] = slices;
            plain!(race.each(new), |vertex, new| frontier(
                vertex, depth, starts, ends, old, new
            ));
        },
    )
}

#[kernel]
#[inline(always)]
fn page_rank(#[index] vertex: usize, starts: &[u32], ends: &[u32], shares: &[f32], rank: &mut f32) {
    let mut sum = 0.0;
    for edge in starts[vertex]..starts[vertex + 1] {
        sum += shares[ends[edge as usize] as usize];
    }
    *rank = 0.15 + 0.85 * sum;
}

fn race_page_rank(race: &Race) -> Timed {
    let n = race.size(1 << 16, 100);
    let ([starts, ends], shares) = (graph(n), fractions(2, n));
    let slices = (starts.as_slice()?, ends.as_slice()?, shares.as_slice()?);
    race.run(
        vec![0.0; n],
        |queue, ranks| page_rank::launch(queue, n, &starts, &ends, &shares, ranks.each_mut()),
        |ranks| {
            let (starts, ends, shares) = slices;
            plain!(race.each(ranks), |vertex, rank| page_rank(
                vertex, starts, ends, shares, rank
            ));
        },
    )
}

//! The shape of a function's control flow.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::graph::Search;
use crate::llvm::{Block, Function, Opcode};

fn search(function: Function<'_>) -> Search<Block<'_>> {
    Search::new([function.entry_block()], Block::successors)
}

/// The reachable blocks, each after all that dominate it.
pub(crate) fn reverse_post_order(function: Function<'_>) -> Vec<Block<'_>> {
    search(function).reverse_post_order()
}

/// The blocks from which the function can still return.
pub(crate) fn returning(function: Function<'_>) -> HashSet<Block<'_>> {
    let returns = |block: &Block<'_>| {
        block
            .terminator()
            .is_some_and(|it| it.opcode() == Opcode::Ret)
    };
    let ends = function.blocks().into_iter().filter(returns);
    HashSet::from_iter(Search::new(ends, Block::predecessors).post_order)
}

/// Each loop's blocks, by its header. A loop with a second way in also has the blocks that lead there.
pub(crate) fn loops(function: Function<'_>) -> HashMap<Block<'_>, HashSet<Block<'_>>> {
    let mut loops: HashMap<_, HashSet<_>> = HashMap::new();
    for (latch, header) in search(function).back_edges {
        let inside = Search::new([latch], |it| {
            if it == header {
                Vec::new()
            } else {
                it.predecessors()
            }
        });
        loops.entry(header).or_default().extend(inside.post_order);
    }
    loops
}

/// Those of the [`loops`] that have none inside them.
pub(crate) fn leaf_loops(function: Function<'_>) -> HashMap<Block<'_>, HashSet<Block<'_>>> {
    let mut loops = loops(function);
    let headers = HashSet::from_iter(loops.keys().copied());
    loops.retain(|_, blocks| blocks.intersection(&headers).count() == 1);
    loops
}

/// For each block in a loop, the header of the smallest that it is in.
pub(crate) fn innermost_loops(function: Function<'_>) -> HashMap<Block<'_>, Block<'_>> {
    let loops = loops(function);
    let mut headers = function.blocks();
    headers.retain(|it| loops.contains_key(it));
    headers.sort_by_key(|it| Reverse(loops[it].len()));
    let members = |&header| loops[&header].iter().map(move |&it| (it, header));
    headers.iter().flat_map(members).collect()
}

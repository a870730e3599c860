//! The shape of a function's control flow.

use std::collections::HashSet;

use crate::llvm::{Block, Function};

/// The reachable blocks, each after all that dominate it.
pub(crate) fn reverse_post_order(function: Function<'_>) -> Vec<Block<'_>> {
    let entry = function.entry_block();
    let (mut order, mut seen) = (Vec::new(), HashSet::from([entry]));
    let mut stack = vec![(entry, entry.successors())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.pop() {
            Some(next) if seen.insert(next) => stack.push((next, next.successors())),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

//! Which functions call which.

use std::collections::HashSet;

use super::graph::Search;
use crate::llvm::{Function, Inst};

/// The functions with a body that `function` calls directly.
fn callees(function: Function<'_>) -> Vec<Function<'_>> {
    let called = function.instructions().into_iter().filter_map(Inst::callee);
    called.filter(|it| !it.is_declaration()).collect()
}

/// `root`, and then the functions with a body that it reaches through direct calls.
pub(crate) fn reachable(root: Function<'_>) -> Vec<Function<'_>> {
    Search::new([root], callees).reverse_post_order()
}

/// Functions among `functions` such that every call cycle passes through one.
pub(crate) fn cycle_heads<'c>(functions: &[Function<'c>]) -> HashSet<Function<'c>> {
    let search = Search::new(functions.iter().copied(), callees);
    search
        .back_edges
        .into_iter()
        .map(|(_, head)| head)
        .collect()
}

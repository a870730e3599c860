//! The shape of a function's control flow.

use super::graph::Search;
use crate::llvm::{Block, Function};

/// The reachable blocks, each after all that dominate it.
pub(crate) fn reverse_post_order(function: Function<'_>) -> Vec<Block<'_>> {
    Search::new([function.entry_block()], Block::successors).reverse_post_order()
}

//! An estimate of how often each instruction runs.

use std::collections::HashMap;

use tercet_bundle::Updates;

use super::call_graph::{defined_callee, reachable};
use super::cfg::Cfg;
use crate::llvm::{Block, Function};

/// How often each block that `root` reaches runs for one call of `root`, if every branch is taken and
/// every loop has a typical length. `root` must reach no recursion.
pub(crate) fn frequencies(root: Function<'_>) -> HashMap<Block<'_>, u32> {
    let (mut calls, mut blocks) = (HashMap::from([(root, 1_u32)]), HashMap::new());
    for function in reachable(root) {
        let (cfg, own) = (Cfg::of(function), calls[&function]);
        for block in function.blocks() {
            let depth = cfg.loops().loop_depth(block) as u32;
            let count = own.saturating_mul(Updates::TRIP_COUNT.saturating_pow(depth));
            blocks.insert(block, count);
            for callee in block.instructions().into_iter().filter_map(defined_callee) {
                let total = calls.entry(callee).or_default();
                *total = total.saturating_add(count);
            }
        }
    }
    blocks
}

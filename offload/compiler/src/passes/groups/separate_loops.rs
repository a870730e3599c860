//! Giving a loop with a collective a header of its own.

use crate::Error;
use crate::analysis::cfg::reverse_post_order;
use crate::analysis::flow::has_collective;
use crate::analysis::graph::Search;
use crate::llvm::{Block, Builder, Module};
use crate::unit::body_of;

/// In `loop { while own { .. } barrier() }`, rustc gives both loops one header. Items would then seem
/// to come to the barrier in different rounds. The ways back that pass no collective become an inner loop.
pub(crate) fn separate_loops<'c>(module: &Module<'c>) -> Result<(), Error> {
    let body = body_of(module)?;
    let back_edges = Search::new([body.entry_block()], Block::successors).back_edges;
    for header in reverse_post_order(body) {
        let passes_collective = |&latch: &Block<'c>| {
            let before = |it: Block<'c>| {
                if it == header {
                    Vec::new()
                } else {
                    it.predecessors()
                }
            };
            Search::new([latch], before)
                .post_order
                .into_iter()
                .any(has_collective)
        };
        let latches = back_edges.iter().filter(|it| it.1 == header).map(|it| it.0);
        let (outer, inner): (Vec<_>, Vec<_>) = latches.partition(passes_collective);
        if !outer.is_empty() && !inner.is_empty() {
            add_outer_header(module, header, &inner)?;
        }
    }
    Ok(())
}

/// Sends every edge to `header` but those from `inner` through a new block.
fn add_outer_header<'c>(
    module: &Module<'c>,
    header: Block<'c>,
    inner: &[Block<'c>],
) -> Result<(), Error> {
    let outer = header.function().append_block();
    header
        .predecessors()
        .into_iter()
        .filter(|it| !inner.contains(it))
        .for_each(|it| it.redirect(header, outer));
    let builder = Builder::at_end(outer);
    for old in header.phis() {
        let (entering, staying) = (builder.phi(old.ty()), Builder::before(old).phi(old.ty()));
        staying.add_incoming(*entering, outer);
        for (value, from) in old.incoming() {
            let phi = if inner.contains(&from) {
                staying
            } else {
                entering
            };
            phi.add_incoming(value, from);
        }
        old.replace_with(*staying);
    }
    // With this in it, LLVM will not merge the two again.
    builder.call(module.intrinsic("sideeffect", &[])?, &[]);
    builder.jump(header);
    Ok(())
}

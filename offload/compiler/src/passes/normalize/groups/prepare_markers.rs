//! Lowers the markers that need no target, and removes those of a kernel with no groups.

use crate::kernel::markers::Marker;
use crate::kernel::names;
use crate::llvm::{Builder, Inst, Module, Position, TypeKind};

/// Describes the markers to LLVM, and replaces those that mean the same on every target.
pub(crate) fn prepare_markers(module: &Module<'_>) {
    for &marker in Marker::ALL {
        if let Some(function) = marker.function(module) {
            marker.describe(function);
        }
    }
    for marker in [Marker::Abandon, Marker::Observe] {
        marker.calls(module).into_iter().for_each(Inst::erase);
    }
    // It may be an `invoke`, which ends its block. LLVM removes it once it is a plain call.
    for call in Marker::ResumesInOrder.calls(module) {
        call.replace_uses(call.ty().zero());
    }
    for marker in [Marker::AddF32, Marker::AddF64] {
        for call in marker.calls(module) {
            call.replace_with(Builder::before(call).atomic_add(call.operand(0), call.operand(1)));
        }
    }
    let extremes = [
        Marker::MinF32,
        Marker::MinF64,
        Marker::MaxF32,
        Marker::MaxF64,
    ];
    for marker in extremes {
        let is_min = matches!(marker, Marker::MinF32 | Marker::MinF64);
        for call in marker.calls(module) {
            let (pointer, value) = (call.operand(0), call.operand(1));
            call.replace_with(Builder::before(call).atomic_float_extreme(is_min, pointer, value));
        }
    }
    for call in Marker::IsHost.calls(module) {
        call.replace_with(call.ty().zero());
    }
    // As a marker, it would force its callers to be inlined.
    for call in Marker::HasFloatUpdates.calls(module) {
        let question = module.declare(names::HAS_FLOAT_UPDATES, call.ty().function(&[]));
        question.make_pure();
        question.add_attribute(Position::Result, "noundef");
        call.replace_with(*Builder::before(call).call(question, &[]));
    }
}

/// Removes the markers of a kernel with no groups. They come from views that refuse its launch.
pub(crate) fn forget_groups(module: &Module<'_>) {
    for call in Marker::ALL.iter().flat_map(|marker| marker.calls(module)) {
        match call.ty().kind() {
            TypeKind::Void => call.erase(),
            _ => call.replace_with(call.ty().zero()),
        }
    }
}

//! Writes outputs that are larger than the cache with non-temporal stores.
//!
//! A plain store first reads its cache line from memory, and a non-temporal one does not. The choice is a
//! test before each vector store, since LLVM would neither vectorise such stores nor keep them apart from
//! plain ones. So the outputs are marked before its optimiser, and the stores are chosen after it.

use tercet_bundle::Param;

use crate::Error;
use crate::analysis::origins::origins;
use crate::kernel::names;
use crate::kernel::unit::{AXES, Unit};
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Opcode, Position, Value};

/// The least bytes in a row of an output. A line that is written in part is slow to stream.
const MIN_ROW_BYTES: u64 = 1024;
/// The `memory` attribute of a function that reaches no memory of the module's.
const INACCESSIBLE_MEMORY_ONLY: u64 = 0b11 << 2;

/// Calls [`names::STREAM`] in an entry point, for each buffer in which each item has an element.
/// `arguments` are those of its call of `loops`.
pub(super) fn mark_outputs<'c>(
    unit: &Unit<'c>,
    builder: &Builder<'c>,
    (loops, arguments): (Function<'c>, &[Value<'c>]),
    [args, cache_bytes]: [Value<'c>; 2],
) {
    if unit.info.simd.streaming_fence.is_none() || unit.group.is_some() {
        return;
    }
    let (module, word) = (&unit.module, unit.module.int(64));
    for (parameter, &buffer) in unit.params.iter().zip(arguments) {
        let mut elements = unit.kernel.elements.iter();
        let Some(&(_, size)) = elements.find(|&&(at, _)| parameter.param == Param::Buffer(at))
        else {
            continue;
        };
        let ty = module.void().function(&[module.pointer(), module.int(1)]);
        let marker = module.declare(names::STREAM, ty);
        marker.add_number_attribute(Position::Function, "memory", INACCESSIBLE_MEMORY_ONLY);
        marker.add_attribute(Position::Function, "nounwind");
        // Otherwise a copy becomes a `memcpy` for each block, which is too short to be streamed.
        for function in [loops, builder.block().function()] {
            function.set_option("no-builtins", "");
        }
        // The argument block starts with the range's extent.
        let extent = |axis: usize| builder.load(word, builder.offset(args, 8 * axis as u64), 8);
        let row = builder.binary(Opcode::Mul, extent(0), word.const_int(size));
        let bytes = (1..AXES).fold(row, |bytes, axis| {
            builder.binary(Opcode::Mul, bytes, extent(axis))
        });
        let is_wide = builder.compare(IntPredicate::UGE, row, word.const_int(MIN_ROW_BYTES));
        let is_large = builder.compare(IntPredicate::UGT, bytes, cache_bytes);
        builder.call(
            marker,
            &[buffer, builder.binary(Opcode::And, is_wide, is_large)],
        );
    }
}

/// Replaces each [`names::STREAM`]. A buffer that is also read is left alone, since its lines are in the
/// cache by the time that they are written.
pub(crate) fn stream_outputs<'c>(unit: &Unit<'c>) -> Result<(), Error> {
    let (Some(marker), Some(fence)) = (
        unit.module.function(names::STREAM),
        unit.info.simd.streaming_fence,
    ) else {
        return Ok(());
    };
    let (module, word) = (&unit.module, unit.module.int(64));
    let vector_bytes = u64::from(unit.info.vector_bits / 8);
    for call in marker.calls() {
        let (buffer, is_large) = (call.operand(0), call.operand(1));
        let instructions = call.function().instructions();
        let is_in_buffer = |pointer| origins(pointer) == [buffer];
        let reads = |inst: &Inst<'c>| {
            let name = inst.intrinsic();
            let is_load =
                inst.opcode() == Opcode::Load || ["masked.load", "masked.gather"].contains(&&*name);
            is_load && is_in_buffer(inst.operand(0))
        };
        let is_whole_store = |inst: &Inst<'c>| {
            let is_whole = |ty| module.size_of(ty).is_multiple_of(vector_bytes);
            inst.opcode() == Opcode::Store
                && inst.operand(0).ty().is_vector()
                && is_whole(inst.operand(0).ty())
                && is_in_buffer(inst.operand(1))
        };
        let stores = Vec::from_iter(instructions.iter().copied().filter(is_whole_store));
        // Only from the first block does the flag reach every store and return.
        let is_first = call.block() == call.function().entry_block();
        if is_first && !stores.is_empty() && !instructions.iter().any(reads) {
            // No address has zeros in all its bits.
            let masks = [vector_bytes - 1, u64::MAX].map(|mask| word.const_int(mask));
            let mask = Builder::before(call).select(is_large, masks[0], masks[1]);
            stores
                .into_iter()
                .for_each(|store| stream(unit, store, mask));
            for ret in instructions
                .iter()
                .filter(|inst| inst.opcode() == Opcode::Ret)
            {
                // Other threads may not see the stores until then.
                let (before, [fenced, after]) = (
                    Block::split_before(*ret),
                    [call.function().append_block(), ret.block()],
                );
                Builder::at_end(before).branch(is_large, fenced, after);
                let builder = Builder::at_end(fenced);
                builder.call(module.intrinsic(fence, &[])?, &[]);
                builder.jump(after);
            }
        }
        call.erase();
    }
    marker.erase();
    Ok(())
}

/// Makes `store` non-temporal where its address has none of the bits of `mask`.
fn stream<'c>(unit: &Unit<'c>, store: Inst<'c>, mask: Value<'c>) {
    let plain = Block::isolate(store);
    let (before, after) = (plain.predecessors()[0], plain.successors()[0]);
    let builder = Builder::at_end(store.function().append_block());
    let (streamed, copy) = (builder.block(), builder.copy(store));
    copy.set_alignment(unit.info.vector_bits / 8);
    copy.mark_with("nontemporal", builder.int(32).const_int(1));
    builder.jump(after);

    before.terminator().into_iter().for_each(Inst::erase);
    builder.move_to_end(before);
    let address = builder.cast(Opcode::PtrToInt, store.operand(1), mask.ty());
    let low_bits = builder.binary(Opcode::And, address, mask);
    builder.branch(
        builder.compare(IntPredicate::NE, low_bits, mask.ty().zero()),
        plain,
        streamed,
    );
}

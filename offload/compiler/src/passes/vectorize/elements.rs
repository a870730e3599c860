//! Brings the accesses to the fields of a buffer's element together, so that they form groups.

use std::collections::{BTreeMap, HashSet};

use tercet_bundle::Param;

use super::address::Access;
use crate::Error;
use crate::analysis::cfg::Cfg;
use crate::analysis::graph::Search;
use crate::analysis::origins::origins;
use crate::kernel::names;
use crate::kernel::unit::{self, AXES, Unit};
use crate::llvm::{Block, Builder, Function, Inst, Module, Opcode, Type, Value};

/// The largest element whose fields are brought together.
const MAX_ELEMENT_BYTES: u64 = 128;
/// The longest copy or fill that becomes loads and stores.
const MAX_TRANSFER_WORDS: u64 = 8;
/// An element is written back whole if the item stores to at least one in this many of its bytes.
const MAX_WRITE_AMPLIFICATION: u64 = 4;
/// The most places at which an element is written back.
const MAX_WRITE_BACKS: usize = 12;

/// Rewrites the accesses to buffers in `item`, which is a copy of the unit's body. Loops are in
/// simplified and LCSSA form, and stay so.
pub(super) fn cluster_fields<'c>(unit: &Unit<'c>, item: Function<'c>) -> Result<(), Error> {
    let (module, mut promoted) = (&unit.module, false);
    expand_short_transfers(module, item);
    let cfg = Cfg::of(item);
    for (buffer, parameter) in item.params().into_iter().skip(AXES).zip(&unit.params) {
        let mut sizes = unit.kernel.elements.iter();
        let size = sizes.find(|&&(offset, _)| parameter.param == Param::Buffer(offset));
        let Some(&(_, size @ 2..=MAX_ELEMENT_BYTES)) = size else {
            continue;
        };
        let blocks = cfg.reverse_post_order().iter();
        let accesses = (blocks.flat_map(|block| block.instructions()))
            .filter_map(|inst| Access::of(module, inst))
            .filter(|access| access.address.root == buffer);
        let accesses = Vec::from_iter(accesses);
        match parameter.access {
            unit::Access::Read => hoist_loads(&cfg, &accesses, size),
            _ => promoted |= promote_element(module, &cfg, &accesses, size).is_some(),
        }
    }
    if promoted {
        unit.run_passes_on(item, "sroa,simplifycfg,adce")?;
    }
    unit.run_passes_on(item, "loop-simplify,lcssa")
}

/// Expands each short `memcpy` between buffers, and each short `memset` of one.
fn expand_short_transfers<'c>(module: &Module<'c>, item: Function<'c>) {
    let is_buffer = |pointer| {
        origins(pointer)
            .iter()
            .all(|origin| origin.as_param().is_some())
    };
    for call in item.instructions() {
        let name = call.intrinsic();
        if !matches!(&*name, "memcpy" | "memmove" | "memset") || !call.operand(3).is_zero() {
            continue;
        }
        let (to, from, Some(len @ 1..)) =
            (call.operand(0), call.operand(1), call.operand(2).as_u64())
        else {
            continue;
        };
        let (word, byte) = (1 << len.trailing_zeros().min(3), from.as_u64());
        if len / word > MAX_TRANSFER_WORDS
            || !is_buffer(to)
            || !(byte.is_some() || name != "memset" && is_buffer(from))
        {
            continue;
        }
        let (builder, ty) = (Builder::before(call), module.int(8 * word as u32));
        let offsets = (0..len).step_by(word as usize);
        let values = Vec::from_iter(offsets.clone().map(|offset| match byte {
            Some(byte) => ty.const_int(byte * (u64::MAX / 255)),
            None => builder.load(ty, builder.offset(from, offset), 1),
        }));
        for (value, offset) in values.into_iter().zip(offsets) {
            builder.store(value, builder.offset(to, offset), 1);
        }
        call.erase();
    }
}

/// Moves each of these loads from a read-only buffer up to the first that reads the same element.
fn hoist_loads<'c>(cfg: &Cfg<Block<'c>>, loads: &[Access<'c>], size: u64) {
    let mut leaders = Vec::<(&Access<'c>, u64)>::new();
    for load in loads.iter().filter(|load| load.is_load()) {
        let offset = load.address.offset_in_element(size);
        let Some(offset) = offset.filter(|offset| offset + load.size <= size && load.size < size)
        else {
            continue;
        };
        let leader = leaders.iter().find(|(leader, at)| {
            load.address.distance_from(&leader.address) == Some(offset as i64 - *at as i64)
                && cfg
                    .domtree()
                    .dominates(leader.inst.block(), load.inst.block())
        });
        match leader {
            None => leaders.push((load, offset)),
            Some((leader, _)) if leader.inst.block() == load.inst.block() => {}
            Some((leader, at)) => {
                let builder = Builder::after(leader.inst);
                let pointer = builder.offset(leader.inst.operand(0), offset.wrapping_sub(*at));
                load.inst.replace_with(builder.load(load.ty, pointer, 1));
            }
        }
    }
}

/// Keeps the element that the item owns in registers, from its first access until the item is done
/// with it, and then writes all of it back. So no store is conditional or leaves a gap.
///
/// `accesses` are in reverse post-order. Returns `None` if it changes nothing.
fn promote_element<'c>(
    module: &Module<'c>,
    cfg: &Cfg<Block<'c>>,
    accesses: &[Access<'c>],
    size: u64,
) -> Option<()> {
    let first = accesses.first()?;
    let (start, first_offset) = (first.inst.block(), first.address.offset_in_element(size)?);
    let (mut fields, mut offsets, mut stored) = (BTreeMap::new(), Vec::new(), HashSet::new());
    for access in accesses {
        let offset =
            first_offset.checked_add_signed(access.address.distance_from(&first.address)?)?;
        let &mut (_, known) = fields.entry(offset).or_insert((access.ty, access.size));
        // An `i1` would not keep the other bits of a byte that the item leaves alone.
        let is_exact = access.is_number() && access.ty != module.int(1);
        let is_field = is_exact && known == access.size && known < size;
        (is_field && cfg.domtree().dominates(start, access.inst.block())).then_some(())?;
        offsets.push(offset);
        stored.extend((offset..offset.checked_add(known)?).filter(|_| !access.is_load()));
    }
    if stored.len() as u64 * MAX_WRITE_AMPLIFICATION < size || escapes(first.address.root, accesses)
    {
        return None;
    }
    let fields = fill_gaps(module, fields, size)?;
    let places = write_back_places(cfg, accesses)?;

    let builder = Builder::before(first.inst);
    let element = builder.offset(first.pointer, first_offset.wrapping_neg());
    let slots = BTreeMap::from_iter(fields.into_iter().map(|(offset, ty)| {
        let slot = Builder::at_entry(start.function()).alloca(ty, 16);
        builder.store(
            builder.load(ty, builder.offset(element, offset), 1),
            slot,
            1,
        );
        (offset, (slot, ty))
    }));
    for (access, offset) in accesses.iter().zip(offsets) {
        (access.inst).set_operand((!access.is_load()).into(), slots[&offset].0);
    }
    for builder in places.into_iter().map(Builder::before) {
        for (&offset, &(slot, ty)) in &slots {
            builder.store(
                builder.load(ty, slot, 1),
                builder.offset(element, offset),
                1,
            );
        }
    }
    Some(())
}

/// Whether anything but `accesses` uses a pointer into `buffer`.
fn escapes<'c>(buffer: Value<'c>, accesses: &[Access<'c>]) -> bool {
    let users = |value: Value<'c>| match value == buffer || value.opcode() == Opcode::Gep {
        true => value.users(),
        false => Vec::new(),
    };
    let mut reached = Search::new([buffer], users).post_order.into_iter();
    !reached.all(|value| {
        value == buffer
            || value.opcode() == Opcode::Gep
            || accesses.iter().any(|access| *access.inst == value)
    })
}

/// The offsets and types of `fields`, with integers between them up to `size`. `None` if two overlap.
fn fill_gaps<'c>(
    module: &Module<'c>,
    fields: BTreeMap<u64, (Type<'c>, u64)>,
    size: u64,
) -> Option<Vec<(u64, Type<'c>)>> {
    let (mut all, mut next) = (Vec::new(), 0_u64);
    let fields = fields
        .into_iter()
        .map(|(offset, field)| (offset, Some(field)));
    for (offset, field) in fields.chain([(size, None)]) {
        (next <= offset && offset <= size).then_some(())?;
        while next < offset {
            let bytes = 1 << (offset - next).ilog2().min(next.trailing_zeros()).min(3);
            all.push((next, module.int(8 * bytes)));
            next += u64::from(bytes);
        }
        all.extend(field.map(|(ty, _)| (offset, ty)));
        next += field.map_or(0, |(_, bytes)| bytes);
    }
    Some(all)
}

/// The instructions before which the element is written back, if they are few and in no loop.
fn write_back_places<'c>(cfg: &Cfg<Block<'c>>, accesses: &[Access<'c>]) -> Option<Vec<Inst<'c>>> {
    let (start, last) = (accesses.first()?.inst.block(), accesses.last()?.inst);
    let is_outside = |block: Block<'c>| !cfg.domtree().dominates(start, block);
    let mut places = Vec::new();
    if last.block() == start {
        places.push(last.next()?);
    } else {
        let stores = accesses.iter().filter(|access| !access.is_load());
        let inside = |block: Block<'c>| {
            Vec::from_iter(block.successors().into_iter().filter(|&to| !is_outside(to)))
        };
        for block in Search::new(stores.map(|store| store.inst.block()), inside).post_order {
            let is_end = |inst: &Inst<'c>| {
                inst.opcode() == Opcode::Ret
                    || inst
                        .callee()
                        .is_some_and(|callee| callee.name() == names::LEAVE)
                    || inst.successors().into_iter().any(is_outside)
            };
            places.extend(block.instructions().into_iter().find(is_end));
        }
    }
    let mut blocks = places.iter().map(|place| place.block()).chain([start]);
    let is_looped = blocks.any(|block| cfg.loops().innermost_loop(block).is_some());
    (!is_looped && places.len() <= MAX_WRITE_BACKS).then_some(places)
}

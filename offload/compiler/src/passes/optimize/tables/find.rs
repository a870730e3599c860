//! Finds the atomic buffers that a kernel only updates.

use std::collections::{HashMap, HashSet};

use tercet_bundle::{Number, Param, Table, Updates};

use crate::Error;
use crate::analysis::call_graph::{defined_callee, reachable};
use crate::analysis::constant_data::Offset;
use crate::analysis::frequency::frequencies;
use crate::analysis::origins::{is_accessible, origins_through_calls};
use crate::analysis::size::size;
use crate::kernel::names;
use crate::kernel::unit::{AXES, Access, Unit};
use crate::llvm::{Inst, Module, Opcode, Ordering, Value};
use crate::transform::updates::Commuting;

/// The largest kernel that is compiled a second time only for launches that run on one thread.
const MAX_SERIAL_SIZE: u64 = 500;

/// Lists the unit's tables, and gives the updates that nothing reads the scope
/// [`names::COPIED_SCOPE`] or [`names::UNREAD_SCOPE`].
///
/// It leaves alone a kernel with a fence, which could use the order of the updates to order other
/// accesses.
pub(crate) fn find_tables(unit: &mut Unit<'_>) -> Result<(), Error> {
    let body = unit.body()?;
    let (params, functions) = (body.params(), reachable(body));
    let buffers = unit.params.iter().zip(&params[AXES..]);
    let buffers = Vec::from_iter(buffers.filter_map(
        |(parameter, &pointer)| match parameter.param {
            Param::Buffer(offset) if parameter.access == Access::Atomic => Some((offset, pointer)),
            _ => None,
        },
    ));
    let Some(&(first_offset, _)) = buffers.first() else {
        return Ok(());
    };
    let instructions = Vec::from_iter(
        functions
            .iter()
            .flat_map(|function| function.instructions()),
    );
    let is_ordered = |inst: &Inst<'_>| {
        inst.ordering()
            .is_some_and(|order| order != Ordering::Relaxed)
    };
    if instructions.iter().any(is_ordered) {
        let note = "its atomic updates take locks, because it has a fence or an ordered atomic";
        unit.notes.push(note.to_owned());
        return Ok(());
    }

    let (counts, mut has_locks) = (frequencies(body), false);
    unit.may_spin = (instructions.iter())
        .any(|&inst| can_poll(inst) && counts[&inst.block()] >= Updates::TRIP_COUNT);
    for (&(offset, buffer), ordinal) in buffers.iter().zip(1..) {
        let which = match buffers.len() {
            1 => "its atomic buffer".to_owned(),
            _ => format!("its atomic buffer {ordinal}"),
        };
        let Some(updates) = only_updates(buffer) else {
            has_locks = true;
            unit.notes.push(format!("{which} is not privatised: the kernel does more than update it and drop the results"));
            continue;
        };
        let Some(&(_, first)) = updates.first() else {
            continue;
        };
        if updates.iter().all(|&(_, update)| update == first) {
            let counts = updates.iter().map(|(inst, _)| counts[&inst.block()]);
            unit.tables.push(Table {
                offset,
                number: first.number,
                updates: Some(Updates {
                    operation: first.operation,
                    per_item: counts.fold(0, u32::saturating_add),
                }),
            });
            let operation = first.operation.name();
            unit.notes.push(format!("{which} is privatised: unless it is large for the launch, threads work apart and `{operation}` merges their results"));
        } else if !unit.may_spin && has_one_update_for_each_element(&unit.module, buffer, &updates)
        {
            (updates.iter()).for_each(|(inst, _)| inst.set_scope(names::UNREAD_SCOPE));
            unit.notes.push(format!(
                "{which} is privatised: its elements are accumulated in registers"
            ));
        } else {
            has_locks = true;
            unit.notes.push(format!(
                "{which} is not privatised: it gets several operations"
            ));
        }
    }

    // An update that may also be of another buffer keeps its lock, which does no harm in a copy.
    let is_table =
        |&&(offset, _): &&(usize, _)| unit.tables.iter().any(|table| table.offset == offset);
    let copied = Vec::from_iter(buffers.iter().filter(is_table).map(|&(_, pointer)| pointer));
    for inst in instructions
        .iter()
        .filter(|inst| inst.opcode() == Opcode::AtomicRmw)
    {
        let origins = origins_through_calls(inst.operand(0)).into_iter();
        if !copied.is_empty()
            && origins
                .filter(is_accessible)
                .all(|origin| copied.contains(&origin))
        {
            inst.set_scope(names::COPIED_SCOPE);
        }
    }

    let is_locked = |inst: &Inst<'_>| matches!(inst.opcode(), Opcode::AtomicRmw | Opcode::CmpXchg);
    if unit.tables.is_empty()
        && has_locks
        && instructions.iter().any(is_locked)
        && functions.into_iter().map(size).sum::<u64>() <= MAX_SERIAL_SIZE
    {
        // One mark tells the entry point that the whole launch runs on one thread.
        unit.tables.push(Table {
            offset: first_offset,
            number: Number::U32,
            updates: None,
        });
    }
    Ok(())
}

/// Whether `inst` can return what another thread has written meanwhile.
fn can_poll(inst: Inst<'_>) -> bool {
    let is_volatile = inst.opcode() == Opcode::Load && inst.is_volatile();
    (is_volatile || inst.ordering().is_some()) && inst.is_used()
}

/// The updates that may reach `buffer`, if they are its only accesses, their results are unused, and
/// its address does not escape.
fn only_updates(buffer: Value<'_>) -> Option<Vec<(Inst<'_>, Commuting)>> {
    let (mut updates, mut seen, mut stack) = (Vec::new(), HashSet::new(), vec![buffer]);
    while let Some(pointer) = stack.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        for user in pointer.users() {
            let inst = user.as_inst()?;
            match inst.opcode() {
                Opcode::Gep | Opcode::Phi | Opcode::Select | Opcode::Freeze => stack.push(user),
                Opcode::ICmp => {}
                Opcode::AtomicRmw if !inst.is_used() => updates.push((inst, Commuting::of(inst)?)),
                Opcode::Call if inst.intrinsic() == "assume" => {}
                Opcode::Call => {
                    let params = defined_callee(inst)?.params();
                    let passed = inst.arguments().into_iter().zip(params);
                    stack
                        .extend(passed.filter_map(|(argument, param)| {
                            (argument == pointer).then_some(param)
                        }));
                }
                _ => return None,
            }
        }
    }
    Some(updates)
}

/// Whether each update is of a fixed element of `buffer`, and those of one element commute.
fn has_one_update_for_each_element<'c>(
    module: &Module<'c>,
    buffer: Value<'c>,
    updates: &[(Inst<'c>, Commuting)],
) -> bool {
    let mut known = HashMap::new();
    let size = module.size_of(updates[0].0.ty());
    updates.iter().all(|&(inst, update)| {
        fixed_offset(module, buffer, inst.operand(0)).is_some_and(|offset| {
            module.size_of(inst.ty()) == size && *known.entry(offset).or_insert(update) == update
        })
    })
}

fn fixed_offset<'c>(module: &Module<'c>, base: Value<'c>, pointer: Value<'c>) -> Option<i64> {
    if pointer == base {
        return Some(0);
    }
    let gep = Some(pointer).filter(|pointer| pointer.opcode() == Opcode::Gep)?;
    let offset = Offset::of(module, gep)?;
    let rest = fixed_offset(module, base, gep.operand(0)).filter(|_| offset.scaled.is_empty())?;
    rest.checked_add(offset.bytes)
}

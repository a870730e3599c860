//! Keeps masks as wide as the values that they select.
//!
//! Without mask registers, a comparison gives a vector of integers as wide as its operands, and a
//! blend takes one. Between blocks, though, LLVM's back end packs a vector of `i1` into 128 bits, and
//! so a divergent loop would pack and unpack its masks in each iteration.

use std::collections::{HashMap, HashSet};

use crate::Error;
use crate::analysis::cfg::reverse_post_order;
use crate::analysis::graph::Search;
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Module, Opcode, Type, Value};

/// Does the logic of the masks that cross blocks on their sign extensions, whose signs the other
/// users test. A target with mask registers is left alone.
pub(crate) fn widen_masks(unit: &Unit<'_>) -> Result<(), Error> {
    if !unit.info.simd.has_mask_registers {
        for function in unit.module.definitions() {
            widen_in(unit, function);
        }
    }
    Ok(())
}

fn widen_in<'c>(unit: &Unit<'c>, function: Function<'c>) {
    let instructions = reverse_post_order(function)
        .into_iter()
        .flat_map(Block::instructions);
    let masks = Vec::from_iter(instructions.filter(|inst| is_mask(**inst)));
    let mut widths = HashMap::new();
    for &mask in &masks {
        if !widths.contains_key(&mask) {
            let web = web_of(mask);
            let bits = usual_width(&unit.module, &web).filter(|_| web.iter().any(crosses_blocks));
            widths.extend(web.into_iter().map(|member| (member, bits)));
        }
    }
    let mut wide_forms = HashMap::new();
    let mut widened = Vec::new();
    for mask in masks {
        if let Some(bits) = widths[&mask] {
            let ty = unit.module.int(bits).vector(mask.ty().lanes());
            // The users are noted first, so that they do not include an extension.
            widened.push((mask, mask.users()));
            wide_forms.insert(*mask, widen(mask, ty, &wide_forms));
        }
    }
    for (mask, users) in widened {
        let wide = wide_forms[&*mask];
        if let (Opcode::Phi, Some(phi)) = (mask.opcode(), wide.as_inst()) {
            for (value, from) in mask.incoming() {
                phi.add_incoming(
                    wide_form(&Builder::after(phi), value, wide.ty(), &wide_forms),
                    from,
                );
            }
        }
        for user in users.into_iter().filter_map(Value::as_inst) {
            let is_new = !is_logic(user) && (is_logic(mask) || user.block() != mask.block());
            if is_new && !test_any(user, wide, unit.info.vector_bits) {
                let signs = signs(&Builder::before(user), wide);
                let uses = user.operands().into_iter().enumerate();
                uses.filter(|&(_, used)| used == *mask)
                    .for_each(|(at, _)| user.set_operand(at, signs));
            }
        }
    }
    let replaced = wide_forms.into_keys().filter_map(Value::as_inst);
    Vec::from_iter(replaced.filter(|&mask| is_logic(mask)))
        .into_iter()
        .for_each(Inst::erase);
}

fn is_mask(value: Value<'_>) -> bool {
    value.ty().is_vector() && value.ty().scalar().int_bits() == Some(1)
}

/// Whether `inst` computes each lane of a mask from that lane of others.
fn is_logic(inst: Inst<'_>) -> bool {
    use Opcode::*;
    is_mask(*inst) && matches!(inst.opcode(), Phi | And | Or | Xor | Select)
}

fn crosses_blocks(mask: &Inst<'_>) -> bool {
    let mut users = mask.users().into_iter().filter_map(Value::as_inst);
    mask.opcode() == Opcode::Phi || users.any(|user| user.block() != mask.block())
}

fn signs<'c>(builder: &Builder<'c>, wide: Value<'c>) -> Value<'c> {
    builder.compare(IntPredicate::SLT, wide, wide.ty().zero())
}

/// The sign extension of `mask`. One that is no instruction is a constant, or a parameter.
fn wide_form<'c>(
    builder: &Builder<'c>,
    mask: Value<'c>,
    ty: Type<'c>,
    known: &HashMap<Value<'c>, Value<'c>>,
) -> Value<'c> {
    match (known.get(&mask), mask.as_param()) {
        (Some(&wide), _) => wide,
        (None, Some((function, _))) => Builder::at_entry(function).resize_signed(mask, ty),
        (None, None) if mask.is_constant() => builder.resize_signed(mask, ty),
        // It comes from a block that cannot be reached.
        (None, None) => ty.poison(),
    }
}

/// Builds the sign extension of `mask`. A phi gets its values later.
fn widen<'c>(mask: Inst<'c>, ty: Type<'c>, known: &HashMap<Value<'c>, Value<'c>>) -> Value<'c> {
    use Opcode::*;
    if !is_logic(mask) {
        return Builder::after(mask).resize_signed(*mask, ty);
    }
    let builder = Builder::before(mask);
    let operand = |index| wide_form(&builder, mask.operand(index), ty, known);
    match mask.opcode() {
        Phi => *builder.phi(ty),
        Select if !is_mask(mask.operand(0)) => {
            builder.select(mask.operand(0), operand(1), operand(2))
        }
        Select => {
            // The side that is not chosen may be poison.
            let frozen = |arm: Value<'c>| {
                if arm.is_zero() {
                    arm
                } else {
                    builder.freeze(arm)
                }
            };
            let [yes, no] = [operand(1), operand(2)].map(frozen);
            builder.binary(
                Xor,
                no,
                builder.binary(And, operand(0), builder.binary(Xor, yes, no)),
            )
        }
        opcode => builder.binary(opcode, operand(0), operand(1)),
    }
}

/// If `cast` only tells whether any lane of a mask is set, makes it test the union of the registers
/// that hold `wide`, and returns true.
fn test_any<'c>(cast: Inst<'c>, mut wide: Value<'c>, register_bits: u32) -> bool {
    let is_any = |user: Value<'c>| {
        user.opcode() == Opcode::ICmp
            && user.operand(1).is_zero()
            && (user.as_inst()).is_some_and(|test| {
                matches!(test.int_predicate(), IntPredicate::EQ | IntPredicate::NE)
            })
    };
    let is_test = cast.opcode() == Opcode::BitCast
        && !cast.ty().is_vector()
        && cast.users().into_iter().all(is_any);
    if !is_test || !wide.ty().lanes().is_power_of_two() {
        return false;
    }
    let (builder, bits) = (
        Builder::before(cast),
        wide.ty().scalar().int_bits().unwrap_or(1),
    );
    while wide.ty().lanes() * bits > register_bits {
        let half = wide.ty().lanes() / 2;
        let [low, high] = [0, half].map(|start| builder.shuffle(wide, wide, start..start + half));
        wide = builder.binary(Opcode::Or, low, high);
    }
    let set = builder.cast(
        Opcode::BitCast,
        signs(&builder, wide),
        builder.int(wide.ty().lanes()),
    );
    cast.replace_with(builder.resize(set, cast.ty()));
    true
}

/// The masks that are computed from each other, starting from `mask`.
fn web_of<'c>(mask: Inst<'c>) -> HashSet<Inst<'c>> {
    let neighbours = |member: Inst<'c>| {
        let all = member.operands().into_iter().chain(member.users());
        Vec::from_iter(
            all.filter(|&value| is_mask(value))
                .filter_map(Value::as_inst),
        )
    };
    Search::new([mask], neighbours).reached()
}

/// The most common width of the values that the masks of `web` compare, select, load and store, if
/// there are any.
fn usual_width<'c>(module: &Module<'c>, web: &HashSet<Inst<'c>>) -> Option<u32> {
    let compares = web
        .iter()
        .filter(|mask| matches!(mask.opcode(), Opcode::ICmp | Opcode::FCmp));
    let masked = |user: Value<'c>| match user.opcode() {
        Opcode::Call if !user.ty().is_vector() => Some(user.operand(0)),
        Opcode::Select | Opcode::Call => Some(user),
        _ => None,
    };
    let users = web.iter().flat_map(|mask| mask.users()).filter_map(masked);
    let values = compares.map(|compare| compare.operand(0)).chain(users);
    let values = values.filter(|&value| value.ty().is_vector() && !is_mask(value));
    let widths = Vec::from_iter(values.map(|value| 8 * module.size_of(value.ty().scalar()) as u32));
    let count = |bits: &u32| widths.iter().filter(|&width| width == bits).count();
    [64, 32, 16, 8]
        .into_iter()
        .filter(|bits| count(bits) > 0)
        .max_by_key(count)
}

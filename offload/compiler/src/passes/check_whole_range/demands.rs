//! Finding the comparisons that checks rest on, and that a range's corners can answer.

use std::collections::{HashMap, HashSet};

use crate::analysis::cfg::reverse_post_order;
use crate::analysis::conditions::implied;
use crate::analysis::flow::Flow;
use crate::analysis::graph::Search;
use crate::llvm::{Block, Comparison, Function, Inst, IntPredicate, Opcode, Value};
use crate::unit::AXES;

/// A check passes only if `compare` gives `result`, which is so just if `index test bound`.
pub(super) struct Demand<'c> {
    pub(super) compare: Inst<'c>,
    pub(super) result: bool,
    /// The bound is steady. So is the index, if the test is for equality or has a sign.
    pub(super) index: Value<'c>,
    pub(super) test: IntPredicate,
    pub(super) bound: Value<'c>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Arithmetic on parameters, which is the same for all items and can be done anywhere.
    Steady,
    /// A sum of steady values, and of ids with steady factors.
    Linear,
}

/// Leaves out a check that only some items come to, since the others may well fail it. If none is
/// of an id there is nothing to gain, and the list is empty.
pub(super) fn demands<'c>(body: Function<'c>) -> Vec<Demand<'c>> {
    let (flow, kinds) = (Flow::new(body), kinds(body));
    let ids = body.params().into_iter().take(AXES);
    let of_ids = HashSet::<Value<'c>>::from_iter(Search::new(ids, Value::users).post_order);
    let parts = |block: &&Block<'c>| {
        flow.successors(**block).len() > 1
            && block.terminator().is_some_and(|it| of_ids.contains(&it))
    };
    let sides = flow
        .blocks
        .iter()
        .filter(parts)
        .flat_map(|it| it.successors());
    let parted = HashSet::<Block<'c>>::from_iter(Search::new(sides, Block::successors).post_order);

    let checks = flow.blocks.iter().filter(|it| !parted.contains(it));
    let checks = checks.filter_map(|block| {
        let branch = block.terminator().filter(|it| it.opcode() == Opcode::Br)?;
        let [yes, no] = <[_; 2]>::try_from(branch.successors())
            .ok()?
            .map(|it| flow.contains(it));
        (yes != no).then(|| (branch.operand(0), yes))
    });
    let conditions = Search::new(checks, implied).reverse_post_order();
    let found = Vec::from_iter(conditions.into_iter().filter_map(|it| demand(it, &kinds)));
    match found.iter().any(|it| of_ids.contains(&it.index)) {
        true => found,
        false => Vec::new(),
    }
}

fn demand<'c>(
    (condition, result): (Value<'c>, bool),
    kinds: &HashMap<Value<'c>, Kind>,
) -> Option<Demand<'c>> {
    use IntPredicate::*;
    let compare = condition
        .as_inst()
        .filter(|it| it.opcode() == Opcode::ICmp)?;
    let [left, right] = [0, 1].map(|at| compare.operand(at));
    let test = match result {
        true => compare.int_predicate(),
        false => compare.int_predicate().negated(),
    };
    let has_corners = matches!(test, ULT | ULE | UGT | UGE | NE);
    let (index, test, bound) = match (kind(left, kinds)?, kind(right, kinds)?) {
        (Kind::Steady, Kind::Steady) => (left, test, right),
        (Kind::Linear, Kind::Steady) if has_corners => (left, test, right),
        (Kind::Steady, Kind::Linear) if has_corners => (right, test.swapped(), left),
        _ => return None,
    };
    Some(Demand {
        compare,
        result,
        index,
        test,
        bound,
    })
}

fn kind<'c>(value: Value<'c>, kinds: &HashMap<Value<'c>, Kind>) -> Option<Kind> {
    kinds
        .get(&value)
        .copied()
        .or(value.as_u64().map(|_| Kind::Steady))
}

/// The values of `body` that have a kind.
fn kinds<'c>(body: Function<'c>) -> HashMap<Value<'c>, Kind> {
    use {Kind::*, Opcode::*};
    let params = body.params().into_iter().enumerate();
    let words = params.filter(|it| it.1.ty().int_bits().is_some());
    let mut kinds =
        HashMap::from_iter(words.map(|(at, it)| (it, if at < AXES { Linear } else { Steady })));
    for inst in reverse_post_order(body)
        .into_iter()
        .flat_map(Block::instructions)
    {
        let operands = inst.operands().into_iter().map(|it| kind(it, &kinds));
        let Some(operands) = operands.collect::<Option<Vec<_>>>() else {
            continue;
        };
        let is_short_shift = || {
            inst.operand(1)
                .as_u64()
                .zip(inst.ty().int_bits())
                .is_some_and(|(count, bits)| count < bits.into())
        };
        let kind = match (inst.opcode(), &operands[..]) {
            (Add | Sub | Mul | And | Or | Xor, [Steady, Steady])
            | (ZExt | SExt | Trunc, [Steady]) => Steady,
            (Shl | LShr, [Steady, Steady]) if is_short_shift() => Steady,
            (Add | Sub, _) | (Mul, [Steady, Linear] | [Linear, Steady]) => Linear,
            (Or, _) if inst.is_disjoint_or() => Linear,
            (Shl, [Linear, Steady]) if is_short_shift() => Linear,
            _ => continue,
        };
        kinds.insert(*inst, kind);
    }
    kinds
}

//! How a value differs between the lanes of a vector of items with consecutive ids.
//!
//! This refines the question of `uniformity` to strides, and holds for lanes that run in the order of
//! `schedule` and do not race.

use std::collections::{HashMap, HashSet};

use super::constant_data::Offset;
use super::schedule::Order;
use crate::llvm::{Function, Inst, IntPredicate, Module, Opcode, TypeKind, Value};

/// A value that changes by a fixed amount from lane to lane, modulo its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Steps {
    /// Unless it is 0, the value is a pointer or an integer of at most 64 bits.
    stride: i64,
    /// The number of low bits that are zero in the first lane.
    zeros: u32,
}

pub(crate) struct Shapes<'c> {
    lanes: u32,
    /// `None` for a value that follows no rule.
    values: HashMap<Value<'c>, Option<Steps>>,
    /// The positions to which lanes may come apart. Each lane keeps its own value of a phi there.
    pub(crate) joins: HashSet<usize>,
    /// The positions from which lanes may go different ways.
    pub(crate) partings: HashSet<usize>,
}

/// The room between two lanes' copies of a stack slot.
pub(crate) fn slot_stride<'c>(module: &Module<'c>, slot: Inst<'c>) -> u64 {
    module
        .size_of_slot(slot)
        .max(1)
        .next_multiple_of(slot.alignment().into())
}

fn width(value: Value<'_>) -> Option<u32> {
    match value.ty().kind() {
        TypeKind::Int(bits @ ..=64) => Some(bits),
        TypeKind::Pointer(_) => Some(64),
        _ => None,
    }
}

impl<'c> Shapes<'c> {
    /// The first parameter is the id. In the first lane, it ends with `zeros` zero bits. `interleaved`
    /// has the pointers into stack slots whose lanes are so many bytes apart, and whose offsets are
    /// multiplied by the number of lanes.
    pub(crate) fn new(
        module: &Module<'c>,
        function: Function<'c>,
        order: &Order<'c>,
        lanes: u32,
        zeros: u32,
        interleaved: &HashMap<Value<'c>, u64>,
    ) -> Self {
        let id = (function.params()[0], Some(Steps { stride: 1, zeros }));
        let mut this = Self {
            lanes,
            values: HashMap::from([id]),
            joins: HashSet::new(),
            partings: HashSet::new(),
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (at, block) in order.blocks() {
                for inst in block.instructions() {
                    let is_chosen = inst.opcode() == Opcode::Phi && this.joins.contains(&at);
                    let new = match interleaved.get(&*inst) {
                        Some(&element) => this.infer_interleaved(inst, element),
                        None => this.infer(module, inst).filter(|_| !is_chosen),
                    };
                    let new = this.values.get(&*inst).map_or(new, |&old| either(old, new));
                    changed |= this.values.insert(*inst, new) != Some(new);
                }
                let condition = block.terminator().and_then(Inst::condition);
                let parts =
                    condition.is_some_and(|it| !this.is_uniform(it)) && order.edges(at).len() > 1;
                if parts && this.partings.insert(at) {
                    order.add_joins(at, &mut this.joins);
                    changed = true;
                }
            }
        }
        this
    }

    /// What each lane adds to the one before, if that is fixed.
    pub(crate) fn stride(&self, value: Value<'c>) -> Option<i64> {
        self.of(value).map(|it| it.stride)
    }

    pub(crate) fn is_uniform(&self, value: Value<'c>) -> bool {
        self.stride(value) == Some(0)
    }

    fn of(&self, value: Value<'c>) -> Option<Steps> {
        let zeros = value.as_u64().map_or(0, u64::trailing_zeros);
        *self
            .values
            .get(&value)
            .unwrap_or(&Some(Steps { stride: 0, zeros }))
    }

    fn infer(&self, module: &Module<'c>, inst: Inst<'c>) -> Option<Steps> {
        let operands = inst.operands();
        if inst.opcode() == Opcode::Phi {
            // A value that comes round a loop is assumed to agree, until it has been seen.
            let is_seen = |it: &Value<'c>| {
                !it.is_undefined() && (it.as_inst().is_none() || self.values.contains_key(it))
            };
            return operands
                .into_iter()
                .filter(is_seen)
                .map(|it| self.of(it))
                .reduce(either)?;
        }
        if inst.opcode() == Opcode::Alloca {
            return Some(Steps {
                stride: slot_stride(module, inst) as i64,
                zeros: 0,
            });
        }
        let is_uniform =
            operands.iter().all(|&it| self.is_uniform(it)) && inst.ordering().is_none();
        let ruled = width(*inst).and_then(|bits| {
            let Steps { stride, zeros } = self.follow_rule(module, inst)?;
            Some(Steps {
                stride: stride << (64 - bits) >> (64 - bits),
                zeros: zeros.min(64),
            })
        });
        ruled.or(is_uniform.then_some(Steps {
            stride: 0,
            zeros: 0,
        }))
    }

    fn infer_interleaved(&self, pointer: Inst<'c>, element: u64) -> Option<Steps> {
        let (operands, steps) = (
            pointer.operands(),
            Steps {
                stride: element as i64,
                zeros: 0,
            },
        );
        let is_alike = self.stride(operands[0]).is_some()
            && operands[1..].iter().all(|&it| self.is_uniform(it));
        is_alike.then_some(steps)
    }

    fn follow_rule(&self, module: &Module<'c>, inst: Inst<'c>) -> Option<Steps> {
        use Opcode::*;
        let of = |at| self.of(inst.operand(at));
        let constant = || inst.operand(1).as_u64();
        let steps = |stride, zeros| Some(Steps { stride, zeros });
        let opcode = if inst.is_disjoint_or() {
            Add
        } else {
            inst.opcode()
        };
        match opcode {
            Add | Sub => {
                let (a, b) = (of(0)?, of(1)?);
                let added = if opcode == Add {
                    b.stride
                } else {
                    b.stride.wrapping_neg()
                };
                steps(a.stride.wrapping_add(added), a.zeros.min(b.zeros))
            }
            Mul => {
                let (a, b) = (of(0)?, of(1)?);
                let is_uniform = a.stride == 0 && b.stride == 0;
                steps(
                    if is_uniform {
                        0
                    } else {
                        a.stride.wrapping_mul(constant()? as i64)
                    },
                    a.zeros + b.zeros,
                )
            }
            Shl => {
                let (a, count) = (of(0)?, u32::try_from(constant()?).ok()?);
                steps(a.stride.checked_shl(count)?, a.zeros + count)
            }
            Xor if inst.operand(1).as_i64() == Some(-1) => steps(of(0)?.stride.wrapping_neg(), 0),
            Trunc | Freeze => of(0),
            PtrToInt | IntToPtr => of(0).filter(|_| width(inst.operand(0)) == Some(64)),
            Select => either(of(1), of(2)).filter(|_| self.is_uniform(inst.operand(0))),
            Gep => {
                let step = |sum: i64, (index, scale): (Value<'c>, u64)| {
                    let stride = self
                        .stride(index)
                        .filter(|&it| it == 0 || width(index) == Some(64))?;
                    Some(sum.wrapping_add(stride.wrapping_mul(scale as i64)))
                };
                steps(
                    Offset::of(module, *inst)?
                        .scaled
                        .into_iter()
                        .try_fold(of(0)?.stride, step)?,
                    0,
                )
            }
            ZExt | SExt | And | Or | Xor | LShr | UDiv | URem | ICmp => self.follow_bits(inst),
            _ => None,
        }
    }

    /// The rules for a first operand whose lanes differ only in low bits, which are zero in the first.
    fn follow_bits(&self, inst: Inst<'c>) -> Option<Steps> {
        use IntPredicate::*;
        use Opcode::*;
        let (a, bits) = (self.of(inst.operand(0))?, width(inst.operand(0))?);
        let reach = u64::try_from(a.stride)
            .ok()?
            .checked_mul(u64::from(self.lanes) - 1)?;
        let span = 64 - reach.leading_zeros();
        if span > a.zeros || span >= bits {
            return None;
        }
        let constant = || inst.operand(1).as_u64();
        let is_above = |value: u64| value.trailing_zeros() >= span;
        let other_is_above = || {
            self.of(inst.operand(1))
                .is_some_and(|it| it.stride == 0 && it.zeros >= span)
        };
        let uniform = |zeros| Some(Steps { stride: 0, zeros });
        let with_zeros = |zeros| Some(Steps { zeros, ..a });
        match inst.opcode() {
            ZExt | SExt => Some(a),
            And if is_above(constant()?) => uniform(a.zeros.max(constant()?.trailing_zeros())),
            And if is_above(!constant()?) => Some(a),
            Or | Xor if other_is_above() => {
                with_zeros(a.zeros.min(self.of(inst.operand(1))?.zeros))
            }
            LShr if constant()? >= span.into() => uniform(0),
            UDiv if other_is_above() => uniform(0),
            URem if other_is_above() => with_zeros(span),
            ICmp => match inst.int_predicate() {
                ULT | UGE | SLT | SGE if other_is_above() => uniform(0),
                ULE | UGT | SLE | SGT if is_above(!constant()?) => uniform(0),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The shape of a value that is one of two, the same one in all lanes.
fn either(a: Option<Steps>, b: Option<Steps>) -> Option<Steps> {
    let (a, b) = (a?, b?);
    (a.stride == b.stride).then(|| Steps {
        zeros: a.zeros.min(b.zeros),
        ..a
    })
}

//! Addresses as sums, from which the distance between two accesses follows.

use crate::analysis::constant_data::Offset;
use crate::analysis::origins::origins;
use crate::llvm::{Inst, Module, Opcode, Position, Type, TypeKind, Value};

/// How many additions and multiplications of an index are looked through.
const MAX_DEPTH: u32 = 6;

/// The address `root + Σ index * scale + offset`, modulo 2^64.
#[derive(Clone)]
pub(super) struct Address<'c> {
    pub(super) root: Value<'c>,
    terms: Vec<(Value<'c>, i64)>,
    pub(super) offset: i64,
}

/// A load or store that is neither atomic nor volatile.
#[derive(Clone)]
pub(super) struct Access<'c> {
    pub(super) inst: Inst<'c>,
    pub(super) pointer: Value<'c>,
    pub(super) ty: Type<'c>,
    pub(super) address: Address<'c>,
    /// The number of bytes that it reads or writes.
    pub(super) size: u64,
    /// The parameter, stack slot or static that it reaches, if that is known.
    pub(super) object: Option<Value<'c>>,
    /// Whether nothing writes to that object.
    pub(super) is_read_only: bool,
    /// Whether no other parameter reaches that object.
    is_unaliased: bool,
}

impl<'c> Address<'c> {
    pub(super) fn of(module: &Module<'c>, pointer: Value<'c>) -> Self {
        let mut address = Self {
            root: pointer,
            terms: Vec::new(),
            offset: 0,
        };
        while let Some(offset) = Offset::of(module, address.root) {
            address.root = address.root.operand(0);
            address.offset = address.offset.wrapping_add(offset.bytes);
            for (index, scale) in offset.scaled {
                address.add(index, scale as i64, MAX_DEPTH);
            }
        }
        address
    }

    fn add(&mut self, index: Value<'c>, scale: i64, depth: u32) {
        if let Some(constant) = index.as_i64() {
            self.offset = self.offset.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        // A narrower index wraps before it is extended.
        let inst = (index.as_inst()).filter(|inst| depth > 0 && inst.ty().int_bits() == Some(64));
        match inst.and_then(linear_parts) {
            Some(parts) => {
                for (part, factor) in parts {
                    self.add(part, scale.wrapping_mul(factor), depth - 1);
                }
            }
            None => match self.terms.iter_mut().find(|(known, _)| *known == index) {
                Some((_, sum)) => *sum = sum.wrapping_add(scale),
                None => self.terms.push((index, scale)),
            },
        }
    }

    /// The number of bytes from `other` to this address, if that is a constant.
    pub(super) fn distance_from(&self, other: &Self) -> Option<i64> {
        let has_same_base = self.root == other.root
            && self.terms.len() == other.terms.len()
            && self.terms.iter().all(|term| other.terms.contains(term));
        has_same_base.then(|| self.offset.wrapping_sub(other.offset))
    }

    /// Where it is in its element, if the root is an array of elements of `size` bytes.
    pub(super) fn offset_in_element(&self, size: u64) -> Option<u64> {
        let is_whole = |&(_, scale): &(Value<'c>, i64)| scale % size as i64 == 0;
        (self.terms.iter().all(is_whole)).then(|| self.offset.rem_euclid(size as i64) as u64)
    }
}

/// The operands of an integer instruction that is a sum of their constant multiples, with those
/// multiples.
pub(super) fn linear_parts(inst: Inst<'_>) -> Option<Vec<(Value<'_>, i64)>> {
    let both = |sign| vec![(inst.operand(0), 1), (inst.operand(1), sign)];
    let first = |factor| vec![(inst.operand(0), factor)];
    match inst.opcode() {
        Opcode::Add => Some(both(1)),
        Opcode::Or if inst.is_disjoint_or() => Some(both(1)),
        Opcode::Sub => Some(both(-1)),
        Opcode::Mul => inst.operand(1).as_i64().map(first),
        Opcode::Shl => 1_i64
            .checked_shl(inst.operand(1).as_u64()?.try_into().ok()?)
            .map(first),
        _ => None,
    }
}

impl<'c> Access<'c> {
    pub(super) fn of(module: &Module<'c>, inst: Inst<'c>) -> Option<Self> {
        let (pointer, ty) = inst.accessed()?;
        if inst.ordering().is_some() || inst.is_volatile() {
            return None;
        }
        let object = match origins(pointer)[..] {
            [origin] if origin.opcode() == Opcode::Alloca => Some(origin),
            [origin] if origin.as_param().is_some() || origin.as_global().is_some() => Some(origin),
            _ => None,
        };
        let param = object.and_then(Value::as_param);
        let has = |name| {
            param.is_some_and(|(function, at)| function.has_attribute(Position::Param(at), name))
        };
        let global = object.and_then(Value::as_global);
        Some(Self {
            inst,
            pointer,
            ty,
            address: Address::of(module, pointer),
            size: (ty.int_bits()).map_or(module.size_of(ty), |bits| bits.div_ceil(8).into()),
            object,
            is_read_only: has("noalias") && has("readonly")
                || global.is_some_and(|global| global.is_read_only()),
            is_unaliased: has("noalias") || object.is_some() && param.is_none() && global.is_none(),
        })
    }

    pub(super) fn is_load(&self) -> bool {
        self.inst.opcode() == Opcode::Load
    }

    /// Whether it accesses a number that fills its bytes, or a `bool`.
    pub(super) fn is_number(&self) -> bool {
        match self.ty.kind() {
            TypeKind::Int(bits) => bits == 1 || bits % 8 == 0 && bits <= 128,
            kind => matches!(kind, TypeKind::Float(..=64)),
        }
    }

    /// Whether the order of two accesses by one item may matter.
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        if self.is_load() && other.is_load() || self.is_read_only || other.is_read_only {
            return false;
        }
        if let Some(distance) = self.address.distance_from(&other.address) {
            return -(self.size as i64) < distance && distance < other.size as i64;
        }
        match (self.object, other.object) {
            (Some(a), Some(b)) => a == b || !(self.is_unaliased || other.is_unaliased),
            _ => true,
        }
    }
}

//! Operations on whole vectors.

use super::sys::core::*;
use super::{Builder, Change, Inst, Module, Opcode, Type, TypeKind, UNNAMED, Value, version};
use crate::Error;

impl Inst<'_> {
    /// For each lane of a `shufflevector`, the lane of its joined operands that it takes, if any.
    pub(crate) fn shuffle_mask(self) -> Vec<Option<usize>> {
        let shuffle = self.expect(&[Opcode::ShuffleVector]);
        let lanes = 0..llvm!(LLVMGetNumMaskElements(shuffle));
        lanes
            .map(|lane| llvm!(LLVMGetMaskValue(shuffle, lane)).try_into().ok())
            .collect()
    }
}

impl<'c> Type<'c> {
    /// The vector of these integers, which have this type.
    pub(crate) fn const_vector(self, values: impl IntoIterator<Item = u64>) -> Value<'c> {
        let mut values = Vec::from_iter(values.into_iter().map(|value| self.const_int(value).0));
        Value::new(llvm!(LLVMConstVector(
            values.as_mut_ptr(),
            values.len() as u32
        )))
    }

    /// The number of a vector's elements, or 1 for any other type.
    pub(crate) fn lanes(self) -> u32 {
        match self.kind() {
            TypeKind::Vector(_, lanes) => lanes,
            _ => 1,
        }
    }

    pub(crate) fn is_vector(self) -> bool {
        matches!(self.kind(), TypeKind::Vector(..))
    }
}

impl<'c> Builder<'c> {
    pub(crate) fn extract_lane(&self, vector: Value<'c>, lane: u32) -> Value<'c> {
        self.extract_at(vector, self.int(32).const_int(lane.into()))
    }

    pub(crate) fn insert_lane(
        &self,
        vector: Value<'c>,
        element: Value<'c>,
        lane: u32,
    ) -> Value<'c> {
        self.insert_at(vector, element, self.int(32).const_int(lane.into()))
    }

    /// The vector whose lanes are the given ones of `first` and `second` joined.
    pub(crate) fn shuffle(
        &self,
        first: Value<'c>,
        second: Value<'c>,
        lanes: impl IntoIterator<Item = u32>,
    ) -> Value<'c> {
        let lanes = self.int(32).const_vector(lanes.into_iter().map(u64::from));
        Value::new(llvm!(LLVMBuildShuffleVector(
            self.0, first.0, second.0, lanes.0, UNNAMED
        )))
    }

    /// `value` in each of `lanes`.
    pub(crate) fn splat(&self, value: Value<'c>, lanes: u32) -> Value<'c> {
        let empty = value.ty().vector(lanes).poison();
        self.shuffle(
            self.insert_lane(empty, value, 0),
            empty,
            (0..lanes).map(|_| 0),
        )
    }

    pub(crate) fn extract_at(&self, vector: Value<'c>, lane: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildExtractElement(
            self.0, vector.0, lane.0, UNNAMED
        )))
    }

    pub(crate) fn insert_at(
        &self,
        vector: Value<'c>,
        element: Value<'c>,
        lane: Value<'c>,
    ) -> Value<'c> {
        Value::new(llvm!(LLVMBuildInsertElement(
            self.0, vector.0, element.0, lane.0, UNNAMED
        )))
    }

    /// Loads the lanes of `mask`, from one address on or from a vector of them. The others are zero.
    pub(crate) fn masked_load(
        &self,
        module: &Module<'c>,
        ty: Type<'c>,
        from: Value<'c>,
        alignment: u32,
        mask: Value<'c>,
    ) -> Result<Value<'c>, Error> {
        let name = if from.ty().is_vector() {
            "masked.gather"
        } else {
            "masked.load"
        };
        self.masked(module, name, ty, vec![from, mask, ty.zero()], 0, alignment)
    }

    /// Stores the lanes of `mask`, from one address on or to a vector of them.
    pub(crate) fn masked_store(
        &self,
        module: &Module<'c>,
        value: Value<'c>,
        to: Value<'c>,
        alignment: u32,
        mask: Value<'c>,
    ) -> Result<(), Error> {
        let name = if to.ty().is_vector() {
            "masked.scatter"
        } else {
            "masked.store"
        };
        self.masked(
            module,
            name,
            value.ty(),
            vec![value, to, mask],
            1,
            alignment,
        )
        .map(drop)
    }

    /// The argument `address` says where.
    fn masked(
        &self,
        module: &Module<'c>,
        name: &str,
        ty: Type<'c>,
        mut arguments: Vec<Value<'c>>,
        address: usize,
        alignment: u32,
    ) -> Result<Value<'c>, Error> {
        let function = module.intrinsic(name, &[ty, arguments[address].ty()])?;
        if !version::has(Change::MaskedAlignmentAttributes) {
            arguments.insert(address + 1, self.int(32).const_int(alignment.into()));
            return Ok(*self.call(function, &arguments));
        }
        let call = self.call(function, &arguments);
        call.set_argument_alignment(address, alignment);
        Ok(*call)
    }
}

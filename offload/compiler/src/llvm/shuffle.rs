//! Shuffles of vectors.

use super::sys::core::*;
use super::{Inst, Opcode};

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

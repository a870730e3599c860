//! Moving code and values from one place to another.

use std::collections::HashMap;

use super::sys::core::*;
use super::sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use super::{Block, Builder, Function, Inst, Module, Opcode, Value};

impl<'c> Block<'c> {
    /// Moves the block to the end of `function`.
    pub(crate) fn move_to(self, function: Function<'c>) {
        llvm!(LLVMRemoveBasicBlockFromParent(self.0));
        llvm!(LLVMAppendExistingBasicBlock(function.raw(), self.0));
    }
}

impl<'c> Value<'c> {
    /// Makes each instruction that uses this value use what `make` builds just before it. For a
    /// phi, that is at the end of the block that the value comes from.
    pub(crate) fn replace_each_use(self, make: impl Fn(&Builder<'c>) -> Self) {
        // Two edges from one block must bring the same value.
        let mut made = HashMap::new();
        for user in self.users().into_iter().filter_map(Self::as_inst) {
            let operands = user.operands().into_iter().enumerate();
            for (index, _) in operands.filter(|&(_, operand)| operand == self) {
                let place = match user.opcode() {
                    Opcode::Phi => user.incoming()[index].1.terminator().unwrap_or(user),
                    _ => user,
                };
                let value = made
                    .entry(place)
                    .or_insert_with(|| make(&Builder::before(place)));
                user.set_operand(index, *value);
            }
        }
    }
}

impl Inst<'_> {
    pub(crate) fn has_metadata(self, name: &str) -> bool {
        !llvm!(LLVMGetMetadata(self.raw(), self.metadata_kind(name))).is_null()
    }

    /// Attaches metadata that has no contents, such as `invariant.load`.
    pub(crate) fn mark(self, name: &str) {
        let context = self.ty().context();
        let empty = llvm!(LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0));
        llvm!(LLVMSetMetadata(
            self.raw(),
            self.metadata_kind(name),
            LLVMMetadataAsValue(context, empty)
        ));
    }

    /// As [`forget_frame`](Self::forget_frame), and removes the instruction if it only marks a lifetime
    /// or declares such a scope.
    pub(crate) fn leave_frame(self) {
        self.forget_frame();
        let name = self
            .callee()
            .and_then(Function::intrinsic)
            .unwrap_or_default();
        if name.starts_with("lifetime.") || name == "experimental.noalias.scope.decl" {
            self.erase();
        }
    }

    /// Drops what is true of the instruction only while each call of its function has a frame of
    /// its own: its aliasing scopes, and a call's promise not to touch the caller's stack.
    pub(crate) fn forget_frame(self) {
        for name in ["alias.scope", "noalias"] {
            llvm!(LLVMSetMetadata(
                self.raw(),
                self.metadata_kind(name),
                std::ptr::null_mut()
            ));
        }
        if self.opcode() == Opcode::Call {
            llvm!(LLVMSetTailCall(self.raw(), 0));
        }
    }

    fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(
            self.ty().context(),
            name.as_ptr().cast(),
            name.len() as u32
        ))
    }
}

impl<'c> Module<'c> {
    /// Gives the loop that has these `branches` one hint, in the place of any others.
    pub(crate) fn hint_loop(
        &self,
        branches: impl Iterator<Item = Inst<'c>>,
        name: &str,
        value: u32,
    ) {
        let context = self.context();
        let node = |mut parts: [_; 2]| llvm!(LLVMMDNodeInContext2(context, parts.as_mut_ptr(), 2));
        let hint = node([
            llvm!(LLVMMDStringInContext2(
                context,
                name.as_ptr().cast(),
                name.len()
            )),
            llvm!(LLVMValueAsMetadata(self.int(32).const_int(value.into()).0)),
        ]);
        // A loop's node starts with itself.
        let itself = llvm!(LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0));
        let id = llvm!(LLVMMetadataAsValue(context, node([itself, hint])));
        llvm!(LLVMMetadataReplaceAllUsesWith(
            itself,
            LLVMValueAsMetadata(id)
        ));
        for branch in branches {
            llvm!(LLVMSetMetadata(
                branch.raw(),
                branch.metadata_kind("llvm.loop"),
                id
            ));
        }
    }
}

//! The metadata of instructions and loops.

use super::sys::core::*;
use super::sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use super::{Function, Inst, Module};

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

    /// Attaches metadata that holds one constant, such as `nontemporal`.
    pub(crate) fn mark_with(self, name: &str, constant: super::Value<'_>) {
        let (context, mut operand) = (self.ty().context(), llvm!(LLVMValueAsMetadata(constant.0)));
        let node = llvm!(LLVMMDNodeInContext2(context, &raw mut operand, 1));
        llvm!(LLVMSetMetadata(
            self.raw(),
            self.metadata_kind(name),
            LLVMMetadataAsValue(context, node)
        ));
    }

    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(
            self.ty().context(),
            name.as_ptr().cast(),
            name.len() as u32
        ))
    }
}

impl<'c> Module<'c> {
    /// Removes the inliner's notes. They must name functions, which our passes replace and erase.
    pub(super) fn forget_inline_history(&self) {
        let mut kind = None;
        for inst in self
            .functions()
            .into_iter()
            .flat_map(Function::instructions)
        {
            let kind = *kind.get_or_insert_with(|| inst.metadata_kind("inline_history"));
            llvm!(LLVMSetMetadata(inst.raw(), kind, std::ptr::null_mut()));
        }
    }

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

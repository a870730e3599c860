//! A module's data layout.

use tercet_triple::AddressSpace;

use super::sys::core::{LLVMGetDataLayoutStr, LLVMSetDataLayout};
use super::sys::target::*;
use super::{Inst, Module, Type, c_string};

impl<'c> Module<'c> {
    /// The distance between elements of an array of `ty`, in bytes.
    pub(crate) fn size_of(&self, ty: Type<'c>) -> u64 {
        llvm!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw()), ty.0))
    }

    /// The bytes that an alloca of a fixed size takes.
    pub(crate) fn size_of_slot(&self, slot: Inst<'c>) -> u64 {
        self.size_of(slot.allocated_type()) * slot.operand(0).as_u64().unwrap_or(1)
    }

    pub(crate) fn alignment_of(&self, ty: Type<'c>) -> u32 {
        llvm!(LLVMABIAlignmentOfType(
            LLVMGetModuleDataLayout(self.raw()),
            ty.0
        ))
    }

    /// The offset of a struct's field, in bytes.
    pub(crate) fn offset_of(&self, ty: Type<'c>, field: u32) -> u64 {
        llvm!(LLVMOffsetOfElement(
            LLVMGetModuleDataLayout(self.raw()),
            ty.0,
            field
        ))
    }

    /// Makes [`Builder::alloca`](super::Builder::alloca) use `space`.
    pub(crate) fn set_alloca_space(&self, space: AddressSpace) {
        let layout =
            llvm!(std::ffi::CStr::from_ptr(LLVMGetDataLayoutStr(self.raw()))).to_string_lossy();
        let wanted = format!("A{}", space.0);
        if !layout.split('-').any(|part| part == wanted) {
            llvm!(LLVMSetDataLayout(
                self.raw(),
                c_string(&format!("{layout}-{wanted}")).as_ptr()
            ));
        }
    }
}

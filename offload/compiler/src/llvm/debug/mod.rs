//! Debug info.
//!
//! The C API shows most of it only as operands, so this folder knows their positions.

mod line_table;
mod places;
mod types;

use std::marker::PhantomData;

pub(crate) use line_table::{Detail, LineTable};
pub(crate) use places::{DebugLocation, Subprogram};
pub(crate) use types::{DebugType, DebugTypeKind};

use super::sys::core::*;
use super::sys::debuginfo::LLVMGetDINodeTag;
use super::sys::prelude::{LLVMContextRef, LLVMMetadataRef};
use super::{Context, copy_text};

const SCOPE: usize = 1;
const NAME: usize = 2;

/// A metadata node or string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Node<'c>(LLVMMetadataRef, LLVMContextRef, PhantomData<&'c Context>);

impl<'c> Node<'c> {
    fn new(raw: LLVMMetadataRef, context: LLVMContextRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, context, PhantomData))
    }

    fn operands(self) -> Vec<Option<Self>> {
        let node = llvm!(LLVMMetadataAsValue(self.1, self.0));
        let mut values = vec![std::ptr::null_mut(); llvm!(LLVMGetMDNodeNumOperands(node)) as usize];
        llvm!(LLVMGetMDNodeOperands(node, values.as_mut_ptr()));
        let present = values.into_iter().map(super::Value::non_null);
        present
            .map(|value| Self::new(llvm!(LLVMValueAsMetadata(value?.0)), self.1))
            .collect()
    }

    fn operand(self, index: usize) -> Option<Self> {
        *self.operands().get(index)?
    }

    fn text(self, index: usize) -> String {
        let mut len = 0;
        let text = self.operand(index).map_or(std::ptr::null(), |string| {
            llvm!(LLVMGetMDString(
                LLVMMetadataAsValue(self.1, string.0),
                &mut len
            ))
        });
        copy_text(text, len as usize)
    }

    fn tag(self) -> u16 {
        llvm!(LLVMGetDINodeTag(self.0))
    }
}

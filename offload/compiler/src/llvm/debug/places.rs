//! Where in the source an instruction or a function is.

use std::hash::Hash;
use std::path::PathBuf;

use super::{NAME, Node, SCOPE};
use crate::Location;
use crate::llvm::sys::core::*;
use crate::llvm::sys::debuginfo::*;
use crate::llvm::{Function, Inst, copy_text};

const LINKAGE_NAME: usize = 3;
const TAG_SUBPROGRAM: u16 = 0x2e;

/// A place in the source, perhaps inlined into another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DebugLocation<'c>(pub(super) Node<'c>);

/// A function as the source has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subprogram<'c>(pub(super) Node<'c>);

impl From<DebugLocation<'_>> for Location {
    fn from(place: DebugLocation<'_>) -> Self {
        Self {
            file: place.file(),
            line: place.line(),
            column: place.column(),
        }
    }
}

impl<'c> Inst<'c> {
    pub(crate) fn debug_location(self) -> Option<DebugLocation<'c>> {
        Node::new(
            llvm!(LLVMInstructionGetDebugLoc(self.raw())),
            self.ty().context(),
        )
        .map(DebugLocation)
    }
}

impl<'c> Function<'c> {
    pub(crate) fn subprogram(self) -> Option<Subprogram<'c>> {
        Node::new(llvm!(LLVMGetSubprogram(self.raw())), self.ty().context()).map(Subprogram)
    }
}

impl<'c> DebugLocation<'c> {
    /// The line, from 1. It is 0 where the optimiser merged several.
    pub(crate) fn line(self) -> u32 {
        llvm!(LLVMDILocationGetLine(self.0.0))
    }

    pub(crate) fn column(self) -> u32 {
        llvm!(LLVMDILocationGetColumn(self.0.0))
    }

    pub(crate) fn file(self) -> PathBuf {
        self.scope().map(Node::file).unwrap_or_default()
    }

    /// The function that this place is in.
    pub(crate) fn subprogram(self) -> Option<Subprogram<'c>> {
        let mut scopes = std::iter::successors(self.scope(), |scope| scope.operand(SCOPE));
        scopes
            .find(|scope| scope.tag() == TAG_SUBPROGRAM)
            .map(Subprogram)
    }

    /// The call that this place was inlined at.
    pub(crate) fn inlined_at(self) -> Option<Self> {
        Node::new(llvm!(LLVMDILocationGetInlinedAt(self.0.0)), self.0.1).map(Self)
    }

    /// This place, then the call that it was inlined at, and so on outwards.
    pub(crate) fn chain(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |place| place.inlined_at())
    }

    /// Equal for two places in one block of one function. It is cheaper than finding the function.
    pub(crate) fn block_key(self) -> impl Eq + Hash + use<'c> {
        self.scope()
    }

    fn scope(self) -> Option<Node<'c>> {
        Node::new(llvm!(LLVMDILocationGetScope(self.0.0)), self.0.1)
    }
}

impl Subprogram<'_> {
    /// The last part of the function's path, with its generic arguments, until
    /// [`keep_symbol`](Self::keep_symbol).
    pub(crate) fn name(self) -> String {
        self.0.text(NAME)
    }

    /// Makes the function's symbol its name, which is all that line tables keep.
    pub(crate) fn keep_symbol(self) {
        if let Some(symbol) = self.0.operand(LINKAGE_NAME) {
            let node = llvm!(LLVMMetadataAsValue(self.0.1, self.0.0));
            llvm!(LLVMReplaceMDNodeOperandWith(node, NAME as u32, symbol.0));
        }
    }

    /// The function's symbol, before debug info is reduced to line tables.
    pub(crate) fn linkage_name(self) -> String {
        self.0.text(LINKAGE_NAME)
    }

    /// The function's symbol, after [`keep_symbol`](Self::keep_symbol).
    pub(crate) fn symbol(self) -> String {
        self.0.text(NAME)
    }

    pub(crate) fn file(self) -> PathBuf {
        self.0.file()
    }

    pub(crate) fn line(self) -> u32 {
        llvm!(LLVMDISubprogramGetLine(self.0.0))
    }
}

impl Node<'_> {
    /// A scope's file relative to the workspace if it is in it: cargo runs rustc there.
    fn file(self) -> PathBuf {
        let path = PathBuf::from_iter(self.folder_and_name());
        let workspace = std::env::current_dir().unwrap_or_default();
        path.strip_prefix(workspace).unwrap_or(&path).to_owned()
    }

    pub(super) fn folder_and_name(self) -> [String; 2] {
        let file = llvm!(LLVMDIScopeGetFile(self.0));
        if file.is_null() {
            return Default::default();
        }
        [LLVMDIFileGetDirectory, LLVMDIFileGetFilename].map(|read| {
            let mut len = 0;
            let text = llvm!(read(file, &mut len));
            copy_text(text, len as usize)
        })
    }
}

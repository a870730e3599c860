//! The members of Rust types.

use std::hash::Hash;

use super::{NAME, Node, SCOPE, Subprogram};
use crate::llvm::sys::core::*;
use crate::llvm::sys::debuginfo::*;
use crate::llvm::{Change, Global, has};

/// A Rust type, or a member of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DebugType<'c>(Node<'c>);

/// What a [`DebugType`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DebugTypeKind {
    /// A reference, raw pointer or function pointer. Its base is what it points to.
    Pointer,
    /// Its base is the element type.
    Array,
    /// A struct, tuple, closure, enum, or variant of one.
    Struct,
    Union,
    /// The element of an enum that lists its variants.
    Variants,
    /// A field. Its base is its type.
    Member,
    Other,
}

const BASE: usize = 3;
const ELEMENTS: usize = 4;
const VTABLE_HOLDER: usize = 5;
const IDENTIFIER: usize = 7;
const SIGNATURE: usize = 4;
const SIGNATURE_TYPES: usize = 3;
const TYPE_ARGUMENTS: usize = 9;
const ARGUMENT_TYPE: usize = 1;
const VARIABLE: usize = 0;
const VARIABLE_TYPE: usize = 3;
const TAG_NAMESPACE: u16 = 0x39;

/// Where one of a type's operands that follow its name is in this LLVM.
fn of_type(position: usize) -> usize {
    position + if has(Change::TypeSizeOperands) { 2 } else { 0 }
}

impl<'c> Global<'c> {
    /// The type whose methods this holds, if it is a vtable.
    pub(crate) fn vtable_holder(self) -> Option<DebugType<'c>> {
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.raw(), &mut count));
        // Debug info is of kind 0, so it comes first.
        let has_info = count > 0 && llvm!(LLVMValueMetadataEntriesGetKind(entries, 0)) == 0;
        let info = has_info.then(|| llvm!(LLVMValueMetadataEntriesGetMetadata(entries, 0)));
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        let variable = Node::new(info?, self.ty().context())?.operand(VARIABLE)?;
        let ty = DebugType(variable.operand(VARIABLE_TYPE)?);
        let holder =
            (ty.kind() == DebugTypeKind::Struct).then(|| ty.0.operand(of_type(VTABLE_HOLDER)));
        holder?.map(DebugType)
    }
}

impl<'c> Subprogram<'c> {
    /// The name of the crate whose source defines the function, wherever it was instantiated.
    pub(crate) fn crate_name(self) -> Option<String> {
        // A method's scope is its type: an enumeration, a struct or a union.
        let is_nested = |scope: &Node<'_>| [0x04, 0x13, 0x17, TAG_NAMESPACE].contains(&scope.tag());
        let outer = |scope: &Node<'c>| scope.operand(SCOPE).filter(is_nested);
        let outermost = std::iter::successors(outer(&self.0), outer).last()?;
        (outermost.tag() == TAG_NAMESPACE).then(|| outermost.text(NAME))
    }

    pub(crate) fn param_type(self, index: usize) -> Option<DebugType<'c>> {
        let types = self
            .0
            .operand(SIGNATURE)?
            .operand(of_type(SIGNATURE_TYPES))?;
        types.operand(index + 1).map(DebugType)
    }

    /// All that [`param_type`](Self::param_type) and [`type_argument`](Self::type_argument) can return.
    pub(crate) fn types(self) -> Vec<Option<DebugType<'c>>> {
        let list = |node: Option<Node<'c>>| node.map(Node::operands).unwrap_or_default();
        let signature = self.0.operand(SIGNATURE);
        let params = list(signature.and_then(|ty| ty.operand(of_type(SIGNATURE_TYPES))));
        let arguments = list(self.0.operand(TYPE_ARGUMENTS)).into_iter();
        let arguments = arguments.map(|argument| argument?.operand(ARGUMENT_TYPE));
        let all = params.into_iter().chain([None]).chain(arguments);
        all.map(|ty| ty.map(DebugType)).collect()
    }

    /// The type that a generic function's parameter stands for in this instance.
    pub(crate) fn type_argument(self, index: usize) -> Option<DebugType<'c>> {
        self.0
            .operand(TYPE_ARGUMENTS)?
            .operand(index)?
            .operand(ARGUMENT_TYPE)
            .map(DebugType)
    }
}

impl DebugType<'_> {
    /// All that the methods below tell of it, but for its base and its elements. A cached kernel is
    /// taken to be current while this is the same.
    pub(crate) fn own_facts(self) -> impl Hash {
        use DebugTypeKind::{Struct, Union};
        let identifier = matches!(self.kind(), Struct | Union).then(|| self.identifier());
        let names = (self.name(), self.namespace(), identifier);
        (self.0.tag(), names, self.size(), self.offset())
    }

    pub(crate) fn kind(self) -> DebugTypeKind {
        match self.0.tag() {
            0x01 => DebugTypeKind::Array,
            0x0d => DebugTypeKind::Member,
            0x0f | 0x10 => DebugTypeKind::Pointer,
            0x13 => DebugTypeKind::Struct,
            0x17 => DebugTypeKind::Union,
            0x33 => DebugTypeKind::Variants,
            _ => DebugTypeKind::Other,
        }
    }

    pub(crate) fn name(self) -> String {
        self.0.text(NAME)
    }

    /// The crate and modules that a type is defined in, outermost first.
    pub(crate) fn namespace(self) -> Vec<String> {
        let scopes = std::iter::successors(self.0.operand(SCOPE), |scope| scope.operand(SCOPE));
        let namespaces = scopes.take_while(|scope| scope.tag() == TAG_NAMESPACE);
        let mut names: Vec<String> = namespaces.map(|scope| scope.text(NAME)).collect();
        names.reverse();
        names
    }

    /// A string that tells a struct from every other type, in any crate.
    pub(crate) fn identifier(self) -> String {
        self.0.text(of_type(IDENTIFIER))
    }

    /// Whether both describe one struct. Each crate has its own nodes.
    pub(crate) fn is_same(self, other: Self) -> bool {
        let are_structs = [self, other]
            .iter()
            .all(|element| element.kind() == DebugTypeKind::Struct);
        are_structs && self.identifier() == other.identifier()
    }

    pub(crate) fn size(self) -> usize {
        (llvm!(LLVMDITypeGetSizeInBits(self.0.0)) / 8) as usize
    }

    /// A member's offset in its struct.
    pub(crate) fn offset(self) -> usize {
        (llvm!(LLVMDITypeGetOffsetInBits(self.0.0)) / 8) as usize
    }

    pub(crate) fn base(self) -> Option<Self> {
        use DebugTypeKind::{Array, Member, Pointer};
        matches!(self.kind(), Array | Member | Pointer)
            .then(|| self.0.operand(of_type(BASE)))?
            .map(Self)
    }

    /// The members or variants of a struct, union or list of variants.
    pub(crate) fn elements(self) -> Vec<Self> {
        use DebugTypeKind::{Struct, Union, Variants};
        let list = matches!(self.kind(), Struct | Union | Variants)
            .then(|| self.0.operand(of_type(ELEMENTS)));
        let elements = list.flatten().map(Node::operands).unwrap_or_default();
        let elements = elements.into_iter().flatten().map(Self);
        elements
            .filter(|element| matches!(element.kind(), DebugTypeKind::Member | Variants))
            .collect()
    }
}

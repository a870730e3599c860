//! Reading debug info: source locations, and the members of Rust types.
//!
//! The C API shows most of it only as operands, so this file knows their positions.

use std::hash::Hash;
use std::marker::PhantomData;
use std::path::PathBuf;

use super::sys::core::*;
use super::sys::debuginfo::*;
use super::sys::prelude::{LLVMContextRef, LLVMMetadataRef};
use super::{Change, Context, Function, Global, Inst, copy_text, has};

/// A metadata node or string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Node<'c>(LLVMMetadataRef, LLVMContextRef, PhantomData<&'c Context>);

/// A place in the source, perhaps inlined into another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugLocation<'c>(Node<'c>);

/// A function as the source has it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subprogram<'c>(Node<'c>);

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

const SCOPE: usize = 1;
const NAME: usize = 2;
const BASE: usize = 3;
const ELEMENTS: usize = 4;
const VTABLE_HOLDER: usize = 5;
const IDENTIFIER: usize = 7;
const LINKAGE_NAME: usize = 3;
const SIGNATURE: usize = 4;
const SIGNATURE_TYPES: usize = 3;
const TYPE_ARGUMENTS: usize = 9;
const ARGUMENT_TYPE: usize = 1;
const VARIABLE: usize = 0;
const VARIABLE_TYPE: usize = 3;
const TAG_NAMESPACE: u16 = 0x39;
const TAG_SUBPROGRAM: u16 = 0x2e;

/// Where one of a type's operands that follow its name is in this LLVM.
fn of_type(position: usize) -> usize {
    position + if has(Change::TypeSizeOperands) { 2 } else { 0 }
}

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

    /// A scope's file relative to the workspace if it is in it: cargo runs rustc there.
    fn file(self) -> PathBuf {
        let file = llvm!(LLVMDIScopeGetFile(self.0));
        if file.is_null() {
            return PathBuf::new();
        }
        let [folder, name] = [LLVMDIFileGetDirectory, LLVMDIFileGetFilename].map(|read| {
            let mut len = 0;
            let text = llvm!(read(file, &mut len));
            PathBuf::from(copy_text(text, len as usize))
        });
        let path = folder.join(name);
        let workspace = std::env::current_dir().unwrap_or_default();
        path.strip_prefix(workspace).unwrap_or(&path).to_owned()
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

    pub(super) fn take_subprogram(self, old: Self) {
        if let Some(subprogram) = old.subprogram() {
            llvm!(LLVMGlobalClearMetadata(old.raw()));
            llvm!(LLVMSetSubprogram(self.raw(), subprogram.0.0));
        }
    }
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

    /// This place, then the call that it was inlined at, and so on outwards.
    pub(crate) fn chain(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |Self(node)| {
            Node::new(llvm!(LLVMDILocationGetInlinedAt(node.0)), node.1).map(Self)
        })
    }

    /// Equal for two places in one block of one function. It is cheaper than finding the function.
    pub(crate) fn block_key(self) -> impl Eq + Hash + use<'c> {
        self.scope()
    }

    fn scope(self) -> Option<Node<'c>> {
        Node::new(llvm!(LLVMDILocationGetScope(self.0.0)), self.0.1)
    }
}

impl<'c> Subprogram<'c> {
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

    pub(crate) fn param_type(self, index: usize) -> Option<DebugType<'c>> {
        let types = self
            .0
            .operand(SIGNATURE)?
            .operand(of_type(SIGNATURE_TYPES))?;
        types.operand(index + 1).map(DebugType)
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
            .all(|it| it.kind() == DebugTypeKind::Struct);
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
            .filter(|it| matches!(it.kind(), DebugTypeKind::Member | Variants))
            .collect()
    }
}

//! The pointers in a kernel's arguments: buffers, and those that cannot travel.
//!
//! LLVM types say nothing of a Rust type's members, so this reads debug info.

use crate::kernel::core_table::wide_pointer;
use crate::kernel::signature::{Holder, Pointers, Signature, Stray};
use crate::kernel::unit::Access;
use crate::llvm::{DebugType, DebugTypeKind};
use crate::{Diagnostic, Error};

/// An array with more numbers than this and no buffer is data, such as an accumulator.
const MAX_ARRAY_WORDS: usize = 32;

/// The module of the types that may hold a pointer.
const NAMESPACE: [&str; 2] = ["tercet_devicelibs", "buffer"];

/// Where a walk through a type has got to.
#[derive(Clone)]
struct Place {
    holder: Holder,
    path: String,
    /// The offset in the block, unless what lies here depends on a discriminant.
    offset: Option<usize>,
}

impl Pointers {
    pub(super) fn find(frame: DebugType<'_>, captures: DebugType<'_>) -> Self {
        let mut pointers = Self::default();
        pointers.walk(
            frame,
            Place {
                holder: Holder::View,
                path: String::new(),
                offset: Some(0),
            },
        );
        pointers.walk(
            captures,
            Place {
                holder: Holder::Capture,
                path: String::new(),
                offset: None,
            },
        );
        pointers
    }

    fn walk(&mut self, ty: DebugType<'_>, mut place: Place) {
        let is_wide_pointer = || ty.name().starts_with(wide_pointer::SIGILS);
        if ty.size() == 0 && ty.kind() != DebugTypeKind::Variants {
            return;
        }
        match ty.kind() {
            DebugTypeKind::Other if ty.size() == 8 => {
                self.words
                    .extend(place.offset.filter(|offset| offset % 8 == 0));
            }
            DebugTypeKind::Other | DebugTypeKind::Member => {}
            DebugTypeKind::Pointer => self.add_stray(ty, place),
            DebugTypeKind::Struct if is_wide_pointer() => self.add_stray(ty, place),
            DebugTypeKind::Array => self.walk_array(ty, place),
            DebugTypeKind::Struct => match (buffer_access(ty), place.offset) {
                (Some(access), Some(offset)) if offset % 8 == 0 => {
                    self.add_buffer(ty, access, offset)
                }
                (_, Some(offset)) if is_exclusive(ty) => {
                    let slot = ty.elements().first().and_then(|member| member.base());
                    let element = slot.and_then(element_type);
                    self.elements
                        .extend(element.map(|ty| (offset, ty.size() as u64)));
                    self.walk_members(ty, &place);
                }
                _ => {
                    let known = self.buffers.len();
                    self.walk_members(ty, &place);
                    if ty.name().starts_with("AtomicSlice<") && ty.namespace() == NAMESPACE {
                        let inner = self.buffers[known..].iter_mut();
                        inner.for_each(|(_, access)| *access = Access::Atomic);
                    }
                }
            },
            DebugTypeKind::Union | DebugTypeKind::Variants => {
                place.offset = None;
                self.walk_members(ty, &place);
            }
        }
    }

    fn walk_members(&mut self, ty: DebugType<'_>, place: &Place) {
        for member in ty.elements() {
            let mut inner = place.clone();
            if member.kind() == DebugTypeKind::Member {
                inner.path += &field_name(&member.name());
                inner.offset = place.offset.map(|offset| offset + member.offset());
            }
            self.walk(member.base().unwrap_or(member), inner);
        }
    }

    fn walk_array(&mut self, array: DebugType<'_>, mut place: Place) {
        let Some(element) = array.base() else { return };
        let (known, known_words) = (self.buffers.len(), self.words.len());
        let known_elements = self.elements.len();
        place.path += "[_]";
        self.walk(element, place);
        for (offset, size) in self.elements.split_off(known_elements) {
            let shifts = (0..array.size()).step_by(element.size());
            self.elements
                .extend(shifts.map(|shift| (offset + shift, size)));
        }
        let first = self.buffers[known..].to_vec();
        let words = self.words.split_off(known_words);
        let shifts = (0..array.size()).step_by(element.size());
        if !first.is_empty() || words.len() * shifts.len() <= MAX_ARRAY_WORDS {
            for word in words {
                let offsets = shifts.clone().map(|shift| word + shift);
                self.words.extend(offsets.filter(|offset| offset % 8 == 0));
            }
        }
        if !first.is_empty() {
            for shift in shifts.skip(1) {
                self.buffers.extend(
                    first
                        .iter()
                        .map(|&(offset, access)| (offset + shift, access)),
                );
            }
        }
    }

    fn add_buffer(&mut self, slot: DebugType<'_>, access: Access, offset: usize) {
        self.buffers.push((offset, access));
        if let Some(element) = element_type(slot) {
            let size = element.size() as u64;
            self.elements
                .extend((access == Access::Read).then_some((offset, size)));
            let holder = Holder::Element(type_name(element));
            self.walk(
                element,
                Place {
                    holder,
                    path: String::new(),
                    offset: None,
                },
            );
        }
    }

    fn add_stray(&mut self, ty: DebugType<'_>, place: Place) {
        self.strays.push(Stray {
            holder: place.holder,
            path: place.path,
            ty: ty.name(),
        });
    }
}

/// The number of fields of `ty` for which [`check_pointers`] would refuse a kernel that captured one.
pub(crate) fn count_host_pointers(ty: DebugType<'_>) -> usize {
    let strays = Pointers::find(ty, ty).strays.into_iter();
    strays
        .filter(|stray| stray.holder == Holder::Capture)
        .count()
}

fn buffer_access(ty: DebugType<'_>) -> Option<Access> {
    let access = match ty.name().split_once('<')?.0 {
        "ReadPtr" => Access::Read,
        "WritePtr" => Access::Write,
        "SharedPtr" => Access::Shared,
        _ => return None,
    };
    (ty.namespace() == NAMESPACE).then_some(access)
}

/// The type of the elements of the buffer in `slot`.
fn element_type(slot: DebugType<'_>) -> Option<DebugType<'_>> {
    slot.elements().first()?.base()?.base()
}

/// Whether `ty` holds a buffer of which each item accesses one element, which is its own.
fn is_exclusive(ty: DebugType<'_>) -> bool {
    ty.name().starts_with("Exclusive<") && ty.namespace() == ["tercet", "view", "each"]
}

/// rustc calls a tuple's fields `__0`, a capture by reference `_ref__x`, and a captured field `x__y`.
fn field_name(name: &str) -> String {
    let name = name
        .strip_prefix("_ref__")
        .or(name.strip_prefix("__"))
        .unwrap_or(name);
    format!(".{}", name.replace("__", "."))
}

/// An array has no name of its own.
fn type_name(ty: DebugType<'_>) -> String {
    match ty
        .base()
        .filter(|element| ty.kind() == DebugTypeKind::Array && element.size() > 0)
    {
        Some(element) => format!("[{}; {}]", type_name(element), ty.size() / element.size()),
        None => ty.name(),
    }
}

/// Refuses a kernel whose arguments hold a host address, once for each value or type that does.
pub(crate) fn check_pointers(signature: &Signature, kernel: &str) -> Result<(), Error> {
    let diagnose = |strays: &[Stray]| {
        let first = &strays[0];
        let mut notes: Vec<String> = strays[1..].iter().map(Stray::describe).collect();
        notes.push("a device cannot follow an address that the host made".to_owned());
        Diagnostic {
            message: format!("the kernel `{kernel}` is given a pointer to host memory"),
            location: signature.location.clone(),
            label: first.describe(),
            notes,
            help: first.help().to_owned(),
        }
    };
    let strays = signature.pointers.strays.chunk_by(Stray::is_beside);
    let diagnostics: Vec<Diagnostic> = strays.map(diagnose).collect();
    if diagnostics.is_empty() {
        return Ok(());
    }
    Err(Error::Rejected(diagnostics))
}

impl Stray {
    fn field(&self) -> &str {
        self.path.trim_start_matches('.')
    }

    /// Whether both are in one captured variable, or at different places in one type of element.
    fn is_beside(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|stray| stray.field().split(['.', '[']).next());
        self.holder == other.holder
            && self.path != other.path
            && (self.holder != Holder::Capture || a == b)
    }

    fn describe(&self) -> String {
        let (field, ty) = (self.field(), &self.ty);
        match &self.holder {
            Holder::Capture => format!("`{field}` is a `{ty}`"),
            Holder::Element(element) if field.is_empty() => {
                format!("a buffer's elements are `{element}`")
            }
            Holder::Element(element) => {
                format!("a buffer's elements are `{element}`, whose `{field}` is a `{ty}`")
            }
            Holder::View => format!("a view's raw form holds a `{ty}` at `{field}`"),
        }
    }

    fn help(&self) -> &'static str {
        let is_function = ["fn(", "unsafe ", "extern "]
            .iter()
            .any(|start| self.ty.starts_with(start));
        match self.holder {
            Holder::View => {
                "a view's only pointers are those that its `Binder` gives it, outside any enum, union or packed struct"
            }
            _ if is_function => {
                "pass the function as a generic `impl Fn`, or pass an enum and `match` on it in the kernel"
            }
            Holder::Capture => {
                "pass the value itself, put the data in a `Buffer`, or name a `static` inside the kernel"
            }
            Holder::Element(_) => "store indices into another buffer instead of pointers",
        }
    }
}

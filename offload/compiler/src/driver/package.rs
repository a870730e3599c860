//! Wrapping images in an object file for the host's linker.

use std::borrow::Cow;
use std::collections::HashMap;

use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::FileHeader;
use tercet_bundle::{BUNDLE_SECTION, Image, REGISTRATION_SECTION, Static, StaticId};
use tercet_triple::{AddressSpace, ImageFormat, Target, Triple};

use crate::llvm::{Context, Global, Linkage, Machine, Module, Value};
use crate::{Error, Toolchain};

const FLAT: AddressSpace = AddressSpace(0);
/// That of the bundle, and of the tables that lead to it.
const ALIGNMENT: u32 = 8;

/// Makes one relocatable object with the bundle, its `Registration`, the large statics and the code
/// of native images.
///
/// Native code is linked into the program, not loaded from the bundle. So it needs no loader and no
/// writable code, and profilers see its symbols.
pub(crate) fn package(
    mut images: Vec<Image<'static>>,
    host: &Triple,
    toolchain: &Toolchain,
) -> Result<Vec<u8>, Error> {
    let context = Context::create();
    let module = Module::new(&context);
    let machine = Machine::new(&Target::baseline(host.clone()).info())?;
    machine.adopt(&module);

    let mut objects: Vec<Cow<'_, [u8]>> = Vec::new();
    let mut entries = Vec::new();
    for image in &mut images {
        entries.push(if image.target.info().format == ImageFormat::Native {
            objects.push(std::mem::take(&mut image.code));
            let entry = module.declare(&image.kernel.entry, module.void().function(&[]));
            entry.hide();
            entry.address()
        } else {
            module.pointer().zero()
        });
    }
    let statics = define_statics(&module, &tercet_bundle::distinct_statics(&images));
    let bundle = tercet_bundle::write_linked(&images);
    register(&module, bundle.len(), &entries, &statics);
    objects.push(machine.emit_object(&module)?.into());
    let object = toolchain.link(
        &["-r"],
        &objects.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
    )?;
    insert_bundle(object, &bundle)
        .ok_or_else(|| Error::internal("the linked object has no section for the bundle"))
}

/// Appends `bundle` to `object`, in the place of what its section held. A bundle may have many megabytes,
/// which LLVM and the linker would copy several times.
fn insert_bundle(mut object: Vec<u8>, bundle: &[u8]) -> Option<Vec<u8>> {
    let header = FileHeader64::<LE>::parse(&*object).ok()?;
    let sections = header.sections(LE, &*object).ok()?;
    let (index, &(mut section)) = sections.section_by_name(LE, BUNDLE_SECTION.as_bytes())?;
    let at = header.e_shoff(LE) as usize + index.0 * size_of_val(&section);
    let start = object.len().next_multiple_of(ALIGNMENT as usize);
    section.sh_offset.set(LE, start as u64);
    section.sh_size.set(LE, bundle.len() as u64);
    let section = object::bytes_of(&section);
    object[at..][..section.len()].copy_from_slice(section);
    object.resize(start, 0);
    object.extend_from_slice(bundle);
    Some(object)
}

/// Defines the symbol of each static, and returns the `LinkedStatic`s.
fn define_statics<'c>(module: &Module<'c>, statics: &[&Static<'_>]) -> Vec<Value<'c>> {
    let mut globals: HashMap<StaticId, Global<'c>> = HashMap::new();
    let mut records = Vec::new();
    for data in statics {
        // A static may point into itself, so it needs an address before it has a value.
        let placeholder = module.add_global("", module.int(8).zero(), FLAT);
        globals.insert(data.id, placeholder);
        let (mut fields, mut end) = (Vec::new(), 0);
        for relocation in &data.relocations {
            fields.push(module.const_bytes(&data.bytes[end..relocation.offset]));
            fields.push(globals[&relocation.target].const_offset(relocation.addend));
            end = relocation.offset + size_of::<u64>();
        }
        fields.push(module.const_bytes(&data.bytes[end..]));
        let symbol = data.id.symbol();
        let global = module.add_global(&symbol, module.const_struct(&fields), FLAT);
        placeholder.replace_uses(global.address());
        placeholder.erase();
        globals.insert(data.id, global);

        global.set_alignment(data.align as u32);
        if data.relocations.is_empty() {
            // `share_host_statics` may override it, and then the linker drops the section.
            global.set_linkage(Linkage::WeakAny);
            global.set_section(&format!(".rodata.{symbol}"));
        } else {
            global.set_linkage(Linkage::External);
        }
        global.hide();
        let len = module.int(64).const_int(data.size as u64);
        records.push(module.const_struct(&[global.address(), len]));
    }
    records
}

/// Adds the `Registration`, and a placeholder for a bundle of `bundle_len` bytes.
fn register<'c>(
    module: &Module<'c>,
    bundle_len: usize,
    entries: &[Value<'c>],
    statics: &[Value<'c>],
) {
    let add = |name, value, section| {
        let global = module.add_global(name, value, FLAT);
        global.set_section(section);
        global.set_alignment(ALIGNMENT);
        global
    };
    let size = |len: usize| module.int(64).const_int(len as u64);
    let bundle = add("tercet_bundle", module.const_bytes(&[1]), BUNDLE_SECTION);
    // Its symbol would have the placeholder's size.
    bundle.set_linkage(Linkage::Private);
    let registration = module.const_struct(&[
        bundle.address(),
        size(bundle_len),
        add("tercet_entries", module.pointer().const_array(entries), "").address(),
        size(entries.len()),
        add("tercet_statics", module.const_struct(statics), "").address(),
        size(statics.len()),
    ]);
    let registration = add("tercet_registration", registration, REGISTRATION_SECTION);

    // Only `__start_` and `__stop_` symbols refer to the section, which does not keep it alive.
    let retained = module.pointer().const_array(&[registration.address()]);
    add("llvm.used", retained, "llvm.metadata").set_linkage(Linkage::Appending);
}

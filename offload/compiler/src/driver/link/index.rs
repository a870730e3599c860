//! Which bitcode defines which symbol.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::objects::{ObjectFile, archive_members, library_symbols};
use super::{Code, Crate};
use crate::Error;
use crate::driver::workers;
use crate::files::write_if_possible;
use crate::kernel::core_table::RUNTIME_HOOKS;
use crate::kernel::{names, system};
use crate::llvm::{Context, Linkage, Module};

/// The version of the symbol lists that are kept beside bitcode files.
const FORMAT_VERSION: u32 = 1;

/// One module of bitcode, or a crate that has none.
enum Source {
    File(PathBuf),
    Embedded(ObjectFile),
    /// A part of the standard library, whose bitcode is optimised.
    Sysroot(ObjectFile),
    /// The crate of this name has only machine code.
    Missing(String),
}

/// The symbols of a program's crates and of the standard library.
#[derive(Default)]
pub(crate) struct Index {
    sources: Vec<Source>,
    /// The indices of each crate's modules of bitcode.
    crates: Vec<Range<usize>>,
    definitions: HashMap<String, usize>,
    roots: Vec<String>,
    exports: HashMap<String, String>,
}

impl Index {
    pub(crate) fn new(
        crates: &[Crate],
        libraries: &[PathBuf],
        is_root: impl Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let mut index = Self::default();
        let (mut roots, mut missing) = (BTreeSet::new(), Vec::new());
        let listed = workers::map(crates, sources_of).into_iter();
        let listed = listed.collect::<Result<Vec<_>, _>>()?;
        let counts = listed.iter().flatten().map(|(_, symbols)| symbols.len());
        index.definitions.reserve(counts.sum());
        for sources in listed {
            let first = index.sources.len();
            for (source, symbols) in sources {
                if matches!(source, Source::Missing(_)) {
                    missing.push((source, symbols));
                    continue;
                }
                roots.extend(symbols.iter().filter(|symbol| is_root(symbol)).cloned());
                let exports = symbols
                    .iter()
                    .filter_map(|symbol| Some((names::export_name(symbol)?, symbol.clone())));
                index.exports.extend(exports);
                index.add(source, symbols);
            }
            index.crates.push(first..index.sources.len());
        }
        index.roots = roots.into_iter().collect();
        if index.roots.is_empty() {
            return Ok(index);
        }
        for library in libraries {
            for (member, mut symbols) in archive_members(library)? {
                // The C symbols are the host's math and memory routines, which kernels never use.
                symbols.retain(|symbol| is_rusts(symbol));
                index.add(Source::Sysroot(member), symbols);
            }
        }
        // These come last, so that any definition in bitcode is preferred.
        for (source, symbols) in missing {
            index.add(source, symbols);
        }
        Ok(index)
    }

    fn add(&mut self, source: Source, symbols: Vec<String>) {
        for symbol in symbols {
            self.definitions.entry(symbol).or_insert(self.sources.len());
        }
        self.sources.push(source);
    }

    /// The symbols of the kernels' roots.
    pub(crate) fn roots(&self) -> &[String] {
        &self.roots
    }

    /// Makes `roots` the only ones to be linked, in this order.
    pub(crate) fn set_roots(&mut self, roots: Vec<String>) {
        self.roots = roots;
    }

    /// The position of the first crate whose bitcode defines `symbol`.
    pub(crate) fn crate_of(&self, symbol: &str) -> Option<usize> {
        self.crate_at(*self.definitions.get(symbol)?)
    }

    /// The position of the crate that `source` is a module of.
    pub(super) fn crate_at(&self, source: usize) -> Option<usize> {
        (self.crates.iter()).position(|sources| sources.contains(&source))
    }

    /// The symbols of all the functions in `tercet_devicelibs::exports`.
    pub(super) fn exports(&self) -> impl Iterator<Item = &str> {
        self.exports.values().map(String::as_str)
    }

    /// Lists the C symbols that the standard library refers to.
    pub(super) fn sysroot_imports(&self) -> Result<Vec<String>, Error> {
        let mut symbols = BTreeSet::new();
        for source in &self.sources {
            if let Source::Sysroot(object) = source {
                symbols.extend(object.undefined_symbols()?);
            }
        }
        symbols.retain(|symbol| !is_rusts(symbol));
        Ok(symbols.into_iter().collect())
    }

    /// The sources of the crate at `position`.
    pub(super) fn sources_in(&self, position: usize) -> Range<usize> {
        self.crates[position].clone()
    }

    /// The symbol of the function that `tercet_devicelibs::exports` offers as `name`.
    pub(super) fn export(&self, name: &str) -> Option<&str> {
        self.exports.get(name).map(String::as_str)
    }

    /// The source to link for `symbol`. There is none for what is judged or replaced by name.
    pub(super) fn source_of(&self, symbol: &str) -> Option<usize> {
        let source = self.definer(symbol)?;
        (!matches!(self.sources[source], Source::Missing(_))).then_some(source)
    }

    /// The name of the crate that defines `symbol`, if that crate has no bitcode.
    pub(super) fn missing_crate_of(&self, symbol: &str) -> Option<&str> {
        self.sources[self.definer(symbol)?].missing_crate()
    }

    /// The names of the crates that have no bitcode.
    pub(super) fn missing_crates(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().filter_map(Source::missing_crate)
    }

    fn definer(&self, symbol: &str) -> Option<usize> {
        let source = *self.definitions.get(symbol)?;
        (!self.withholds(source, symbol)).then_some(source)
    }

    /// Whether `source`'s definition of `symbol` must stay out of the program.
    pub(super) fn withholds(&self, source: usize, symbol: &str) -> bool {
        // The allocator and the panic handler, even if the program brings its own.
        let is_hook = symbol.contains("__rustc") && names::path(symbol).starts_with(RUNTIME_HOOKS);
        is_hook
            || self.is_optimized(source)
                && symbol.contains("std")
                && system::needs_system(&names::readable(symbol))
    }

    /// Whether LLVM has optimised `source`, and so may have changed its local functions' signatures.
    pub(super) fn is_optimized(&self, source: usize) -> bool {
        matches!(self.sources[source], Source::Sysroot(_))
    }

    pub(super) fn bitcode(&self, source: usize) -> Result<Vec<u8>, Error> {
        match &self.sources[source] {
            Source::File(path) => fs::read(path).map_err(Error::io(path)),
            Source::Embedded(object) | Source::Sysroot(object) => object.bitcode(),
            Source::Missing(name) => Err(Error::NeedsBitcode(vec![name.clone()])),
        }
    }
}

impl Source {
    fn missing_crate(&self) -> Option<&str> {
        match self {
            Self::Missing(name) => Some(name),
            _ => None,
        }
    }
}

fn is_rusts(symbol: &str) -> bool {
    symbol.starts_with("_R") || symbol.starts_with("_ZN")
}

/// Lists a crate's modules, each with the symbols that it offers.
fn sources_of(krate: &Crate) -> Result<Vec<(Source, Vec<String>)>, Error> {
    match &krate.code {
        Code::Bitcode(path) => Ok(vec![(Source::File(path.clone()), symbols_of(path)?)]),
        Code::Objects(paths) => {
            let source = |path: &PathBuf| {
                let symbols = ObjectFile::at(path).symbols(names::is_kernel_root)?;
                Ok((Source::File(path.with_extension("bc")), symbols))
            };
            paths.iter().map(source).collect()
        }
        Code::Archive(path) => {
            let members = archive_members(path)?.into_iter();
            let source = |(member, symbols)| (Source::Embedded(member), symbols);
            Ok(members.map(source).collect())
        }
        Code::MachineCode(path) => {
            let source = Source::Missing(krate.name.clone());
            Ok(vec![(source, library_symbols(path)?)])
        }
    }
}

/// Lists the symbols that a bitcode file offers, from a list beside it if that is still current.
fn symbols_of(bitcode: &Path) -> Result<Vec<String>, Error> {
    let metadata = fs::metadata(bitcode).map_err(Error::io(bitcode))?;
    let stamp = format!(
        "v{FORMAT_VERSION} {} {:?}\n",
        metadata.len(),
        metadata.modified().ok()
    );
    let list = bitcode.with_extension("symbols");
    if let Ok(text) = fs::read_to_string(&list)
        && let Some(symbols) = text.strip_prefix(&stamp)
    {
        return Ok(symbols.lines().map(str::to_owned).collect());
    }

    let context = Context::create();
    let module = Module::read_lazily(&context, &fs::read(bitcode).map_err(Error::io(bitcode))?)?;
    let mut symbols = Vec::new();
    for symbol in module.symbols() {
        let name = symbol.name();
        let is_defined = !symbol.is_declaration() && symbol.linkage() != Linkage::Appending;
        if is_defined && (!symbol.is_local() || names::is_kernel_root(&name)) {
            symbols.push(name);
        }
    }
    write_if_possible(&list, (stamp + &symbols.join("\n")).as_bytes());
    Ok(symbols)
}

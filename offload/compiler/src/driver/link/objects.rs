//! The symbols of object files and archives, and the bitcode that rustc embeds in them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use object::read::archive::{ArchiveFile, ArchiveOffset};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache};

use crate::{Error, Toolchain};

const BITCODE_SECTION: &str = ".llvmbc";
/// The end of the name of each object file that rustc itself generates.
const CODEGEN_UNIT: &[u8] = b".rcgu.o";

/// An object file, on its own or in an archive.
pub(super) struct ObjectFile {
    path: PathBuf,
    /// Its offset in the archive.
    member: Option<u64>,
}

/// Lists the codegen units in an archive, each with the symbols that it defines.
pub(super) fn archive_members(path: &Path) -> Result<Vec<(ObjectFile, Vec<String>)>, Error> {
    let data = open(path)?;
    let read = || {
        let archive = ArchiveFile::parse(&data)?;
        let mut by_offset: BTreeMap<u64, Vec<String>> = BTreeMap::new();
        for symbol in archive.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            let name = str::from_utf8(symbol.name()).map(str::to_owned);
            by_offset.entry(symbol.offset().0).or_default().extend(name);
        }
        let mut members = Vec::new();
        for (offset, symbols) in by_offset {
            let name = archive.member(ArchiveOffset(offset))?.name();
            if name.ends_with(CODEGEN_UNIT) {
                let (path, member) = (path.to_owned(), Some(offset));
                members.push((ObjectFile { path, member }, symbols));
            }
        }
        object::Result::Ok(members)
    };
    read().map_err(unusable(path))
}

/// Lists the symbols that a library defines, whether it is an archive or a shared object.
pub(super) fn library_symbols(path: &Path) -> Result<Vec<String>, Error> {
    if path.extension().is_some_and(|extension| extension == "so") {
        return ObjectFile::at(path).symbols(|_| false);
    }
    let members = archive_members(path)?.into_iter();
    Ok(members.flat_map(|(_, symbols)| symbols).collect())
}

impl ObjectFile {
    pub(super) fn at(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            member: None,
        }
    }

    /// Lists the global symbols that it defines, and the local ones that `is_wanted` accepts.
    pub(super) fn symbols(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>, Error> {
        self.parse(|file| {
            let defined = file.symbols().filter(|symbol| !symbol.is_undefined());
            let names = defined.filter_map(|symbol| {
                let name = symbol.name().ok()?;
                (symbol.is_global() || is_wanted(name)).then(|| name.to_owned())
            });
            Ok(names.collect())
        })
    }

    /// Lists the symbols that it refers to and does not define.
    pub(super) fn undefined_symbols(&self) -> Result<Vec<String>, Error> {
        self.parse(|file| {
            let undefined = file.symbols().filter(|symbol| symbol.is_undefined());
            undefined
                .map(|symbol| Ok(symbol.name()?.to_owned()))
                .collect()
        })
    }

    pub(super) fn bitcode(&self) -> Result<Vec<u8>, Error> {
        let bitcode = self.parse(|file| {
            let section = file.section_by_name(BITCODE_SECTION);
            section
                .map(|section| Ok(section.data()?.to_vec()))
                .transpose()
        })?;
        bitcode
            .ok_or("it embeds no bitcode")
            .map_err(unusable(&self.path))
    }

    fn parse<T>(
        &self,
        read: impl FnOnce(&ElfFile64<'_, Endianness>) -> object::Result<T>,
    ) -> Result<T, Error> {
        let parse = |bytes: &[u8]| read(&ElfFile64::parse(bytes)?);
        let result = match self.member {
            None => parse(&fs::read(&self.path).map_err(Error::io(&self.path))?),
            Some(offset) => {
                let data = open(&self.path)?;
                ArchiveFile::parse(&data)
                    .and_then(|archive| archive.member(ArchiveOffset(offset))?.data(&data))
                    .and_then(parse)
            }
        };
        result.map_err(unusable(&self.path))
    }
}

fn open(path: &Path) -> Result<ReadCache<File>, Error> {
    File::open(path)
        .map(ReadCache::new)
        .map_err(Error::io(path))
}

fn unusable<E: Display>(path: &Path) -> impl FnOnce(E) -> Error {
    let cure = format!("run `cargo clean`; or, {}", Toolchain::USE_TESTED_RUST);
    move |reason| Error::toolchain(path, reason, &cure)
}

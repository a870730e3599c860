//! Compiled images on disk, named by a hash of all that they were made from.

use std::fs;
use std::hash::Hash;
use std::io::Write;
use std::path::{Path, PathBuf};

use tercet_bundle::Image;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// The version of the files' layout: a checksum, then a bundle.
const FORMAT_VERSION: u32 = 1;

/// A folder of images. A file that is missing or damaged only costs the time to make it again.
pub(crate) struct Cache {
    folder: PathBuf,
    /// What tells this compiler and toolchain from others.
    identity: String,
}

impl Cache {
    pub(crate) fn new(folder: &Path, identity: String) -> Self {
        Self {
            folder: folder.join(format!("v{FORMAT_VERSION}")),
            identity,
        }
    }

    /// The images that `make` makes from `inputs`, and from nothing else.
    pub(crate) fn get_or_make<E>(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<Vec<Image<'static>>, E>,
    ) -> Result<Vec<Image<'static>>, E> {
        let mut hasher = Xxh3::new();
        (&self.identity, inputs).hash(&mut hasher);
        let path = self.folder.join(format!("{:032x}", hasher.digest128()));
        if let Some(images) = read(&path).filter(|_| crate::dump::folder().is_none()) {
            return Ok(images);
        }
        let images = make()?;
        let bundle = tercet_bundle::write(&images);
        write_if_possible(
            &path,
            &[&xxh3_64(&bundle).to_le_bytes()[..], &bundle].concat(),
        );
        Ok(images)
    }
}

fn read(path: &Path) -> Option<Vec<Image<'static>>> {
    let file = fs::read(path).ok()?;
    let (checksum, bundle) = file.split_first_chunk()?;
    let entries =
        (*checksum == xxh3_64(bundle).to_le_bytes()).then(|| tercet_bundle::read(bundle))?;
    entries
        .ok()?
        .iter()
        .map(|entry| Some(entry.decode().ok()?.into_owned()))
        .collect()
}

/// Writes a file that can be made again, so that other processes see all of it or none.
pub(crate) fn write_if_possible(path: &Path, contents: &[u8]) {
    let write = || {
        let folder = path.parent()?;
        fs::create_dir_all(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(contents).ok()?;
        file.persist(path).ok()
    };
    write();
}

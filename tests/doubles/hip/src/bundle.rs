//! The images of the program that loaded the double.

use std::error::Error;
use std::sync::LazyLock;
use std::{env, fs};

use object::{Object, ObjectSection, ReadCache};
use tercet_bundle::{BUNDLE_SECTION, Image};

use crate::DOUBLE;

pub(crate) static IMAGES: LazyLock<Vec<Image<'static>>> = LazyLock::new(|| {
    read().unwrap_or_else(|error| DOUBLE.abort("reading the bundle", &error.to_string()))
});

fn read() -> Result<Vec<Image<'static>>, Box<dyn Error>> {
    let bytes = match env::var_os("TERCET_HIP_DOUBLE_BUNDLE") {
        Some(path) => fs::read(path)?,
        None => {
            let executable = ReadCache::new(fs::File::open(env::current_exe()?)?);
            let file = object::File::parse(&executable)?;
            let section = file.section_by_name(BUNDLE_SECTION);
            section.ok_or("the program has none")?.data()?.to_vec()
        }
    };
    let entries = tercet_bundle::read(bytes.leak())?;
    entries.iter().map(|entry| Ok(entry.decode()?)).collect()
}

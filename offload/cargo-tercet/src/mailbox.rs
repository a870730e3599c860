//! Results that wrappers send to the command, through files in a folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// What a result is about, and the result.
pub(crate) type Letter = (String, Vec<String>);

/// `sender` tells this crate from the build's others.
pub(crate) fn send(folder: &Path, sender: &str, letters: &[Letter]) -> Result<()> {
    let path = folder.join(sender);
    fs::write(&path, serde_json::to_vec(letters)?)
        .with_context(|| format!("cannot write `{}`", path.display()))
}

/// All that was sent, in order and without repeats.
pub(crate) fn receive(folder: &Path) -> Result<Vec<Letter>> {
    let mut letters: Vec<Letter> = Vec::new();
    for entry in fs::read_dir(folder)? {
        letters.extend(serde_json::from_slice::<Vec<Letter>>(&fs::read(
            entry?.path(),
        )?)?);
    }
    letters.sort();
    letters.dedup();
    Ok(letters)
}

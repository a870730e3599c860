//! Finding the peers' compilers, and keeping what they make.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub struct Tool {
    pub path: PathBuf,
    /// The line of `--version` that has the number.
    pub version: String,
}

/// Where `samples/bench/install` put the peers.
pub fn peers_folder() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.peers");
    env::var_os("TERCET_PEERS_DIR").map_or_else(default, PathBuf::from)
}

impl Tool {
    /// Looks in the installed peer `part`, and then on the path.
    pub fn find(part: &str, name: &str) -> Result<Self> {
        let installed = peers_folder().join(part).join("bin").join(name);
        let path = if installed.is_file() {
            std::path::absolute(installed)?
        } else {
            name.into()
        };
        let text = output_of(Command::new(&path).arg("--version"));
        let text = text
            .ok()
            .with_context(|| format!("`{name}` is not installed, or does not start"))?;
        let has_number = |line: &&str| {
            line.as_bytes()
                .windows(3)
                .any(|bytes| bytes[1] == b'.' && bytes[2].is_ascii_digit())
        };
        let version = text.lines().find(has_number).unwrap_or(name).to_owned();
        Ok(Self { path, version })
    }

    /// The installed peer that it belongs to, unless it came from the path.
    pub fn prefix(&self) -> Option<&Path> {
        self.path.parent()?.parent()
    }

    /// Runs `TOOL SOURCE ARGUMENTS -o OUTPUT`, unless an earlier run did, and returns the output.
    pub fn compile(&self, source: &Path, arguments: &[&str], extension: &str) -> Result<PathBuf> {
        cached(
            (&self.path, &self.version, source, arguments),
            extension,
            |output| {
                let mut command = Command::new(&self.path);
                output_of(command.arg(source).args(arguments).arg("-o").arg(output)).map(drop)
            },
        )
    }
}

/// A file that holds `text`, and whose name depends on it.
pub fn source_file(text: &str, extension: &str) -> Result<PathBuf> {
    cached(text, extension, |path| Ok(fs::write(path, text)?))
}

/// The file beside the executable that belongs to `key`. If it is not there, `make` writes it.
pub fn cached(
    key: impl Hash,
    extension: &str,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = env::current_exe()?.with_file_name("peer-cache");
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let path = folder.join(format!("{:016x}.{extension}", hasher.finish()));
    if !path.exists() {
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let partial = path.with_extension(format!("{}.{extension}", process::id()));
        make(&partial)?;
        fs::rename(partial, &path)?;
    }
    Ok(path)
}

/// Runs a command that must succeed, and returns all that it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot start `{name}`"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(
        output.status.success(),
        "`{name}` failed:\n{}",
        text.trim_end()
    );
    Ok(text)
}

//! What the command tells the wrapper, through cargo's environment.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tercet_compiler::Toolchain;

/// The variable that holds the [`Settings`]. Each executable's dep-info names it, so cargo builds
/// the executable again when they change.
pub(crate) const VARIABLE: &str = "TERCET_WRAPPER_SETTINGS";
/// The variable that holds the user's own rustc wrapper, which ours runs in turn.
const INNER_WRAPPER: &str = "TERCET_INNER_WRAPPER";

/// The inputs of a bundle, apart from the code and the manifests.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Settings {
    /// A string that changes whenever this tool does.
    pub(crate) tool: String,
    /// A string that changes whenever the LLVM that the user names does. cargo would miss a file
    /// that a package manager replaced, as that keeps its old time.
    pub(crate) llvm: Option<String>,
    pub(crate) mode: Mode,
    /// Whether to say how each kernel runs on the CPU.
    pub(crate) remarks: bool,
    /// The value of `--offload-targets`.
    pub(crate) targets: Option<String>,
    /// The members' own lists. cargo would not see them change in a copy of the workspace, as it
    /// remembers the first's manifest.
    pub(crate) declared: BTreeSet<String>,
    /// The folder of the build's files, if that is known.
    pub(crate) folder: Option<PathBuf>,
    /// Whether `tercet` gets [every back end](crate::backends), whatever its features.
    pub(crate) adds_backends: bool,
}

/// What a build does with kernels.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum Mode {
    /// Compiles them, and links them into the executable.
    Build,
    /// Reports their errors, and generates no code.
    Check,
    /// Ignores them: the executable has only `host`.
    HostOnly,
    /// Compiles them into a bundle file, whose path goes to the mailbox. No executable is linked.
    DeviceOnly {
        mailbox: PathBuf,
        /// The folder in which cargo leaves the profile's finished programs.
        programs: PathBuf,
    },
    /// Sends their code, as text, to the mailbox. No executable is linked.
    Emit {
        mailbox: PathBuf,
        form: String,
        kernel: String,
    },
}

/// Whether this process runs under `cargo tercet`.
pub(crate) fn is_set() -> bool {
    env::var_os(VARIABLE).is_some()
}

pub(crate) fn inner_wrapper() -> Option<OsString> {
    env::var_os(INNER_WRAPPER).filter(|path| !path.is_empty())
}

impl Settings {
    pub(crate) fn new(mode: Mode) -> Result<Self> {
        Ok(Self {
            tool: tool_identity()?,
            llvm: Toolchain::named_llvm().and_then(|path| file_identity(&path).ok()),
            mode,
            remarks: false,
            targets: None,
            declared: BTreeSet::new(),
            folder: None,
            adds_backends: false,
        })
    }

    /// Makes `cargo` use this executable as its rustc wrapper, around the one that is `configured`.
    pub(crate) fn install(&self, cargo: &mut Command, configured: Option<&Path>) -> Result<()> {
        let tool = env::current_exe().context("cannot find cargo-tercet's own path")?;
        let inner = match configured {
            // Under another `cargo tercet`, the wrapper in the environment is ours.
            _ if is_set() => inner_wrapper(),
            Some(ours) if ours.ends_with(env!("CARGO_BIN_NAME")) => None,
            other => other.map(Into::into),
        };
        cargo
            .env(VARIABLE, serde_json::to_string(self)?)
            .env(INNER_WRAPPER, inner.unwrap_or_default())
            .env("RUSTC_WRAPPER", tool);
        if self.adds_backends {
            // cargo would keep the answer that holds `backends::CFG` for other builds, or take theirs.
            cargo.env("CARGO_CACHE_RUSTC_INFO", "0");
        }
        if let Some(llvm) = Toolchain::named_llvm() {
            // cargo runs the wrapper in other folders.
            cargo.env(Toolchain::LLVM_VARIABLE, std::path::absolute(llvm)?);
        }
        Ok(())
    }

    /// Reads the settings of the `cargo tercet` that this process runs under, if there is one.
    pub(crate) fn inherited() -> Result<Option<Self>> {
        let json = env::var(VARIABLE).ok();
        (json.map(|json| serde_json::from_str(&json)).transpose())
            .with_context(|| format!("{VARIABLE} was not set by this version of cargo-tercet"))
    }

    /// Reads the settings of the `cargo tercet` that builds into `out_dir`, if one does. A cargo that a
    /// build script or a program starts has the variable too, but builds elsewhere.
    pub(crate) fn of_build(out_dir: &Path) -> Result<Option<Self>> {
        let settings = Self::inherited()?;
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let holds = |folder: &Path| real(out_dir).starts_with(real(folder));
        Ok(settings.filter(|settings| settings.folder.as_deref().is_none_or(holds)))
    }
}

/// A string that changes whenever this tool does.
fn tool_identity() -> Result<String> {
    let file = env::current_exe()
        .and_then(|path| file_identity(&path))
        .context("cannot find cargo-tercet's own file")?;
    Ok(format!("{}-{file}", env!("CARGO_PKG_VERSION")))
}

fn file_identity(path: &Path) -> io::Result<String> {
    let file = fs::metadata(path)?;
    let modified = file.modified()?.duration_since(UNIX_EPOCH);
    let nanoseconds = modified.unwrap_or_default().as_nanos();
    Ok(format!("{}-{nanoseconds}", file.len()))
}

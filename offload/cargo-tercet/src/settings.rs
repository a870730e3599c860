//! What the command tells the wrapper, through cargo's environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::wrapper::device;

/// The variable that holds the [`Settings`]. Each executable's dep-info names it, so cargo builds
/// the executable again when they change.
pub(crate) const VARIABLE: &str = "TERCET_WRAPPER_SETTINGS";
/// The variable that holds the user's own rustc wrapper, which ours runs in turn.
const INNER_WRAPPER: &str = "TERCET_INNER_WRAPPER";

/// All that a bundle depends on, apart from the code and the manifests.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Settings {
    /// A string that changes whenever this tool does.
    pub(crate) tool: String,
    pub(crate) mode: Mode,
    /// Whether to say how each kernel runs on the CPU.
    pub(crate) remarks: bool,
    /// The value of `--offload-targets`.
    pub(crate) targets: Option<String>,
}

/// How far kernels are taken.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum Mode {
    /// Into the executable.
    Build,
    /// Until their errors are known.
    Check,
    /// Nowhere: the executable has only `host`.
    HostOnly,
    /// Into a file of their own, whose path goes to the mailbox. No executable is linked.
    DeviceOnly { mailbox: PathBuf },
    /// Into text, which goes to the mailbox. No executable is linked.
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
    env::var_os(INNER_WRAPPER).filter(|it| !it.is_empty())
}

impl Settings {
    pub(crate) fn new(mode: Mode) -> Result<Self> {
        Ok(Self {
            tool: tool_identity()?,
            mode,
            remarks: false,
            targets: None,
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
            .env("RUSTC_WRAPPER", tool)
            .env(device::VERSION_VARIABLE, device::VERSION);
        Ok(())
    }

    /// Those of the `cargo tercet` that this process runs under, if there is one.
    pub(crate) fn from_environment() -> Result<Option<Self>> {
        let parsed = env::var(VARIABLE).ok().map(|it| serde_json::from_str(&it));
        parsed
            .transpose()
            .with_context(|| format!("{VARIABLE} was not set by this version of cargo-tercet"))
    }
}

/// A string that changes whenever this tool does.
pub(crate) fn tool_identity() -> Result<String> {
    let file = env::current_exe()
        .and_then(fs::metadata)
        .context("cannot find cargo-tercet's own file")?;
    let built = file.modified()?.duration_since(UNIX_EPOCH);
    Ok(format!(
        "{}-{}-{}",
        env!("CARGO_PKG_VERSION"),
        file.len(),
        built.unwrap_or_default().as_nanos()
    ))
}

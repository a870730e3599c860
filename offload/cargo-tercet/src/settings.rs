//! What the command tells the wrapper, through cargo's environment.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::device;

/// The variable that holds the [`Settings`]. Each executable's dep-info names it, so cargo builds
/// the executable again when they change.
pub(crate) const VARIABLE: &str = "TERCET_WRAPPER_SETTINGS";
/// The variable that holds the user's own rustc wrapper, which ours runs in turn.
const INNER_WRAPPER: &str = "TERCET_INNER_WRAPPER";

/// All that a bundle depends on, apart from the code.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Settings {
    /// A string that changes whenever this tool does.
    pub(crate) tool: String,
    pub(crate) mode: Mode,
    /// Whether to say how each kernel runs on the CPU.
    pub(crate) remarks: bool,
    /// The offload targets of each workspace member, by the folder of its manifest.
    pub(crate) targets: BTreeMap<String, String>,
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

/// Whether cargo started this process as its rustc wrapper.
pub(crate) fn is_set() -> bool {
    env::var_os(VARIABLE).is_some()
}

pub(crate) fn inner_wrapper() -> Option<OsString> {
    env::var_os(INNER_WRAPPER).filter(|it| !it.is_empty())
}

impl Settings {
    /// Makes `cargo` use this executable as its rustc wrapper.
    pub(crate) fn install(&self, cargo: &mut Command) -> Result<()> {
        let tool = env::current_exe().context("cannot find cargo-tercet's own path")?;
        // Under another `cargo tercet`, the wrapper in the environment is ours.
        let inner = if is_set() {
            inner_wrapper()
        } else {
            env::var_os("RUSTC_WRAPPER").or(env::var_os("CARGO_BUILD_RUSTC_WRAPPER"))
        };
        let value = serde_json::to_string(self)?;
        cargo
            .env(VARIABLE, value)
            .env(INNER_WRAPPER, inner.unwrap_or_default())
            .env("RUSTC_WRAPPER", tool);
        cargo.env(device::VERSION_VARIABLE, device::VERSION);
        Ok(())
    }

    /// The offload targets of the package being compiled, if it is a member of the workspace.
    pub(crate) fn offload_targets(&self) -> Option<&str> {
        let folder = env::var("CARGO_MANIFEST_DIR").ok()?;
        self.targets.get(&folder).map(String::as_str)
    }

    pub(crate) fn from_environment() -> Result<Self> {
        serde_json::from_str(&env::var(VARIABLE)?)
            .with_context(|| format!("{VARIABLE} was not set by this version of cargo-tercet"))
    }
}

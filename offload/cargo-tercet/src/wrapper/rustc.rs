//! The compiler that the wrapper runs.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::settings;

/// The compiler, and the user's own wrappers around it.
pub(super) struct Rustc {
    /// The wrapper that cargo would run if Tercet were not there, such as sccache.
    inner_wrapper: Option<PathBuf>,
    workspace_wrapper: Option<PathBuf>,
    path: PathBuf,
}

/// Whether `word` is the compiler's name or path.
fn is_rustc(word: &OsString) -> bool {
    Some(word) == env::var_os("RUSTC").as_ref() || Path::new(word).ends_with("rustc")
}

impl Rustc {
    /// Splits a wrapper's command line into the compiler and its arguments.
    pub(super) fn split(line: &[OsString]) -> Result<(Self, &[OsString])> {
        // For a workspace's members, cargo may put a second wrapper before the compiler.
        let is_wrapped = line.get(1).is_some_and(is_rustc);
        let (words, args) = line
            .split_at_checked(1 + usize::from(is_wrapped))
            .context("no rustc was named")?;
        let rustc = Self {
            inner_wrapper: settings::inner_wrapper().map(PathBuf::from),
            workspace_wrapper: is_wrapped.then(|| words[0].clone().into()),
            path: words[words.len() - 1].clone().into(),
        };
        Ok((rustc, args))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn workspace_wrapper(&self) -> Option<&Path> {
        self.workspace_wrapper.as_deref()
    }

    pub(super) fn command(&self) -> Command {
        self.command_within(self.workspace_wrapper())
    }

    /// The command for a crate that has this workspace wrapper, or none.
    pub(super) fn command_within(&self, workspace_wrapper: Option<&Path>) -> Command {
        let wrappers = self.inner_wrapper.as_deref().into_iter();
        let words = Vec::from_iter(wrappers.chain(workspace_wrapper).chain([self.path()]));
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command
    }

    /// Becomes the compiler, and so returns only an error.
    pub(super) fn exec(&self, args: &[OsString]) -> Result<ExitCode> {
        let error = self.command().args(args).exec();
        Err(error).with_context(|| self.cannot_run())
    }

    /// Runs it, and returns whether it succeeded.
    pub(super) fn run(&self, args: &[OsString]) -> Result<bool> {
        let status = self.command().args(args).status();
        Ok(status.with_context(|| self.cannot_run())?.success())
    }

    pub(super) fn cannot_run(&self) -> String {
        format!("cannot run `{}`", self.command().get_program().display())
    }

    /// Answers a question of cargo's as the compiler does, and then with one more `line`.
    pub(super) fn answer_with(&self, args: &[OsString], line: &str) -> Result<ExitCode> {
        if !self.run(args)? {
            return Ok(ExitCode::FAILURE);
        }
        println!("{line}");
        Ok(ExitCode::SUCCESS)
    }
}

//! The compiler that the wrapper stands before.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::device;
use crate::settings;

/// The words that start rustc: the user's own wrappers, and then its path.
pub(super) struct Rustc(Vec<OsString>);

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
        let words = settings::inner_wrapper()
            .into_iter()
            .chain(words.iter().cloned());
        Ok((Self(words.collect()), args))
    }

    pub(super) fn path(&self) -> &Path {
        self.0[self.0.len() - 1].as_ref()
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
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
        format!("cannot run `{}`", self.0[0].display())
    }

    /// Answers `-vV` with one more line, which names this tool.
    ///
    /// cargo does not notice a change of wrapper, but it hashes that answer into the name of each
    /// crate's files. So it never takes a plain build's for ours, nor another version's.
    pub(super) fn print_version(&self) -> Result<ExitCode> {
        if !self.run(&["-vV".into()])? {
            return Ok(ExitCode::FAILURE);
        }
        println!("cargo-tercet: {}", device::VERSION);
        Ok(ExitCode::SUCCESS)
    }
}

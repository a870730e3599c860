//! Reading the few of cargo's arguments that concern Tercet. The rest pass through untouched.

use std::ffi::OsString;

use anyhow::{Result, bail};

/// The long options of `run` that take a value. Any other plain word starts the program's arguments.
#[rustfmt::skip]
const RUN_OPTIONS: [&str; 13] = [
    "--bin", "--color", "--config", "--example", "--features", "--jobs", "--manifest-path",
    "--message-format", "--offload-targets", "--package", "--profile", "--target", "--target-dir",
];

/// Short options may be joined, as in `-rp app`.
fn takes_value(option: &str) -> bool {
    let last = option
        .strip_prefix('-')
        .map(|it| it.trim_start_matches(['q', 'r', 'v']));
    RUN_OPTIONS.contains(&option) || matches!(last, Some("F" | "Z" | "j" | "p"))
}

/// A cargo subcommand's arguments.
#[derive(Clone, Default)]
pub(crate) struct CargoArgs {
    /// Those for cargo.
    pub(crate) own: Vec<OsString>,
    /// Those for the program, with the `--` before them if there is one.
    pub(crate) trailing: Vec<OsString>,
}

impl CargoArgs {
    pub(crate) fn new(subcommand: &str, args: &[OsString]) -> Self {
        let is_run = matches!(subcommand, "run" | "r");
        let is_programs = |&at: &usize| {
            let is_value = at > 0 && args[at - 1].to_str().is_some_and(takes_value);
            let is_plain = !is_value && !args[at].as_encoded_bytes().starts_with(b"-");
            args[at] == "--" || is_run && is_plain
        };
        let (own, trailing) =
            args.split_at((0..args.len()).find(is_programs).unwrap_or(args.len()));
        Self {
            own: own.to_vec(),
            trailing: trailing.to_vec(),
        }
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.own.iter().any(|it| it == flag)
    }

    /// Removes `flag`, and returns whether it was there.
    pub(crate) fn take_flag(&mut self, flag: &str) -> bool {
        let had = self.has(flag);
        self.own.retain(|it| it != flag);
        had
    }

    /// Removes the first argument, unless it is an option.
    pub(crate) fn take_word(&mut self) -> Option<String> {
        let word = self
            .own
            .first()?
            .to_str()
            .filter(|it| !it.starts_with('-'))?
            .to_owned();
        self.own.remove(0);
        Some(word)
    }

    /// The value of each `NAME VALUE` and `NAME=VALUE`.
    pub(crate) fn values(&self, name: &str) -> Result<Vec<String>> {
        self.clone().take(name)
    }

    /// Removes each `NAME VALUE` and `NAME=VALUE`, and returns the values.
    pub(crate) fn take(&mut self, name: &str) -> Result<Vec<String>> {
        let mut values = Vec::new();
        let mut args = std::mem::take(&mut self.own).into_iter();
        while let Some(arg) = args.next() {
            match arg.to_str().and_then(|it| it.strip_prefix(name)) {
                Some("") => match args.next().map(OsString::into_string) {
                    Some(Ok(value)) if !value.starts_with("--") => values.push(value),
                    Some(Err(_)) => bail!("the value of `{name}` is not UTF-8"),
                    _ => bail!("`{name}` needs a value"),
                },
                Some(rest) if rest.starts_with('=') => values.push(rest[1..].to_owned()),
                _ => self.own.push(arg),
            }
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> CargoArgs {
        let (subcommand, args) = line.split_once(' ').unwrap();
        CargoArgs::new(
            subcommand,
            &args.split(' ').map(OsString::from).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn both_spellings_are_taken_but_not_from_the_program() {
        let mut args = parse("build --target a --target-dir d --target=b -- --target c");
        assert_eq!(args.take("--target").unwrap(), ["a", "b"]);
        assert_eq!(args.own, ["--target-dir", "d"]);
        assert_eq!(args.trailing, ["--", "--target", "c"]);
    }

    #[test]
    fn run_needs_no_dashes_before_the_programs_arguments() {
        let args = parse("run --release -p app in.png --target out.png -h");
        assert_eq!(args.own, ["--release", "-p", "app"]);
        assert_eq!(args.trailing, ["in.png", "--target", "out.png", "-h"]);
        assert_eq!(parse("run -rp app in.png").own, ["-rp", "app"]);
        assert!(parse("test filter -h").has("-h"));
    }

    #[test]
    fn a_missing_value_is_an_error() {
        for line in ["run --offload-targets", "run --offload-targets --release"] {
            let error = parse(line).take("--offload-targets").unwrap_err();
            assert_eq!(error.to_string(), "`--offload-targets` needs a value");
        }
    }
}

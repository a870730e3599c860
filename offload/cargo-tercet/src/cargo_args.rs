//! Reading the few of cargo's arguments that concern Tercet. The rest pass through untouched.

use std::ffi::OsString;

use anyhow::{Result, bail};

/// A cargo subcommand's arguments.
pub(crate) struct CargoArgs {
    /// Those before `--`.
    pub(crate) own: Vec<OsString>,
    /// `--` and those after it, which are for the program.
    pub(crate) trailing: Vec<OsString>,
}

impl CargoArgs {
    pub(crate) fn new(args: &[OsString]) -> Self {
        let (own, trailing) =
            args.split_at(args.iter().position(|it| it == "--").unwrap_or(args.len()));
        Self {
            own: own.to_vec(),
            trailing: trailing.to_vec(),
        }
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.own.iter().any(|it| it == flag)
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
        CargoArgs::new(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn both_spellings_are_taken_but_not_from_the_program() {
        let mut args = parse("--target a --target-dir d --target=b -- --target c");
        assert_eq!(args.take("--target").unwrap(), ["a", "b"]);
        assert_eq!(args.own, ["--target-dir", "d"]);
        assert_eq!(args.trailing, ["--", "--target", "c"]);
    }

    #[test]
    fn a_missing_value_is_an_error() {
        for line in ["--offload-targets", "--offload-targets --release"] {
            let error = parse(line).take("--offload-targets").unwrap_err();
            assert_eq!(error.to_string(), "`--offload-targets` needs a value");
        }
    }
}

//! A test case's name, from which its kernel can be generated again.

use std::collections::BTreeSet;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use crate::grow::Generator;
use crate::indices;
use crate::kind::{Kind, reduces};
use crate::tree::Piece;

/// A seed's kernel, less the pieces that were cut from it. It is written `17` or `17-4-52`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    seed: u64,
    cuts: BTreeSet<u64>,
}

impl Case {
    /// Reads cases and ranges of seeds, such as `0..30,99,17-4-52`.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, String> {
        let parse = |item: &str| match item.split_once("..") {
            Some((start, end)) => Ok((start.parse()?..end.parse()?).map(Self::whole).collect()),
            None => item.parse().map(|case| vec![case]),
        };
        let mut cases = Vec::new();
        for item in list.split(',') {
            match parse(item) {
                Ok(more) if !more.is_empty() => cases.extend(more),
                _ => return Err(format!("`{item}` is not like `17`, `0..30` or `17-4-52`")),
            }
        }
        Ok(cases)
    }

    fn whole(seed: u64) -> Self {
        Self {
            seed,
            cuts: BTreeSet::new(),
        }
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Returns the source of the harness that compares the kernel with plain Rust.
    pub fn harness(&self) -> String {
        let seed = self.seed;
        let reduction = if reduces(seed) {
            ", reduced by combine"
        } else {
            ""
        };
        match Kind::of(seed) {
            Kind::Values | Kind::Uniforms => format!("case!({seed}, kernel)"),
            Kind::Collectives => format!("group_case!({seed}, kernel)"),
            Kind::Indices => format!("index_case!({seed}, kernel)"),
            Kind::Blocks => format!("block_case!(kernel{reduction})"),
            Kind::LocalBlocks => format!("block_case!(kernel in groups{reduction})"),
        }
    }

    /// The source of `fn kernel`, and of the items that its [`harness`](Self::harness) needs.
    pub fn source(&self) -> String {
        self.tree().render(&self.cuts)
    }

    /// The pieces that can still be cut, by their depth in the kernel.
    pub(crate) fn pieces(&self) -> Vec<Vec<u64>> {
        self.tree().pieces(&self.cuts)
    }

    fn tree(&self) -> Piece {
        match Kind::of(self.seed) {
            Kind::Indices => indices::kernel(self.seed),
            _ => Generator::kernel(self.seed),
        }
    }

    pub(crate) fn without(&self, pieces: &[u64]) -> Self {
        let mut case = self.clone();
        case.cuts.extend(pieces);
        case
    }
}

impl FromStr for Case {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split('-')
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self::whole(numbers[0]).without(&numbers[1..]))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.seed)?;
        self.cuts.iter().try_for_each(|cut| write!(f, "-{cut}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_and_nonsense_is_refused() {
        let cases = Case::parse_list("3..5,17-52-4").unwrap();
        assert_eq!(
            Vec::from_iter(cases.iter().map(Case::to_string)),
            ["3", "4", "17-4-52"]
        );
        for list in ["", "5..5", "1,x", "1-", "..4"] {
            assert!(Case::parse_list(list).is_err(), "{list}");
        }
    }

    #[test]
    fn a_seed_always_gives_the_same_kernel_and_no_other_seed_does() {
        let sources = || BTreeSet::from_iter((0..200).map(|seed| Case::whole(seed).source()));
        assert_eq!(sources().len(), 200);
        assert_eq!(sources(), sources());
    }
}

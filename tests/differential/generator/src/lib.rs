//! Generates random, terminating kernels in safe Rust, and shrinks those that fail.
//!
//! A kernel is grown from the templates in `rules`, whose holes are typed, so it always compiles.
//! It refers to the names in `tercet_differential::prelude`.

mod case;
mod grow;
mod indices;
mod kind;
mod layout;
mod rules;
mod shrink;
mod template;
mod tree;
mod types;

pub use case::Case;
pub use shrink::shrink;

/// The environment variable that lists the cases to build, as [`Case::parse_list`] reads them.
pub const SEEDS_VARIABLE: &str = "TERCET_TEST_SEEDS";

//! Stable sorts. Each needs room for a second copy of its elements.

mod key;
mod merge;
mod radix;

pub use key::RadixKey;
pub use merge::sort_by;
pub use radix::{sort, sort_pairs};

//! Runs generated kernels on every device, and compares them with plain Rust.

mod blocks;
mod compare;
mod indices;
mod input;
mod lanes;
mod reference;
mod team;
mod values;

pub use blocks::{BlockCase, Operands, Position};
pub use compare::{Case, Generated, Mismatch, Views};
pub use indices::{Fields, IndexCase, SheetViews};
pub use reference::Reference;
pub use team::{OnDevice, Replay, Replayed};

/// The names that generated kernels use.
pub mod prelude {
    pub use core::cmp::Ordering;
    pub use core::mem::{replace, swap};
    pub use core::num::NonZero;
    pub use core::ops::Range;

    pub use crate::blocks::{Identity, Plan, Sources};
    pub use crate::indices::Sheet;
    pub use crate::input::Input;
    pub use crate::lanes::Lane;
    pub use crate::team::{Team, Tile};
    pub use crate::values::{Digest, Level, Packed, Record, Shape, Weigh, digest};
    pub use crate::{Case, Generated, block_case, case, group_case, index_case};
}

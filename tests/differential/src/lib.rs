//! Runs generated kernels on every device, and compares them with plain Rust.

mod compare;
mod input;
mod reference;
mod team;
mod values;

pub use compare::{Case, Mismatch, Views};
pub use reference::Reference;
pub use team::{OnDevice, Replay};

/// The names that generated kernels use.
pub mod prelude {
    pub use core::cmp::Ordering;
    pub use core::num::NonZero;

    pub use crate::input::Input;
    pub use crate::team::Team;
    pub use crate::values::{Digest, Level, Packed, Record, Shape, Weigh, digest};
    pub use crate::{Case, case, group_case};
}

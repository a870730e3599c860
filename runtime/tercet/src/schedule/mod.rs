//! Ordering launches, moving buffers and carrying errors.
//!
//! - **The borrow checker does most of the locking.** A launch that writes a buffer has a `&mut` to
//!   it while it is submitted, so only readers race, and no two buffers are ever locked together.
//! - **Copies are synchronous,** on a stream of the device's own. A copy is stale only after a write
//!   elsewhere, which waited for all its users, so nothing is using a copy that is being replaced.
//! - **A queue keeps each task until it is settled,** and settling drops the task's links to earlier
//!   ones. So memory is bounded, and no chain of tasks is ever dropped recursively.

mod failure;
mod storage;
mod task;
#[cfg(test)]
mod tests;
mod timeline;

pub(crate) use storage::{Access, Binding, Storage};
pub(crate) use task::Task;
pub(crate) use timeline::{Request, Timeline};

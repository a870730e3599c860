//! Ordering commands, and carrying their errors.
//!
//! - **The borrow checker does most of the locking.** A command that writes a range has a `&mut` to it
//!   while it is submitted, so only readers race, and no two buffers are ever locked together.
//! - **A task and a lane are each a state machine,** in `task/state.rs` and `lane/state.rs`.
//! - **A task is submitted, started, then settled.** It starts on the caller's thread if all its
//!   dependencies are already on its device's streams. If not, its lane's thread waits and starts
//!   it.
//! - **A brief command that follows nothing is no task.** On a device that uses host memory, the caller
//!   runs it, and nothing is recorded unless it fails.
//! - **Nothing can deadlock,** since a task follows only tasks that were in their lanes before it.
//! - **A task that has started has a fence, or else is complete along with all its dependencies.**
//!   So a lane's latest task stands for the earlier ones.
//! - **Poison is checked on the device.** A launch starts before its feeders' results are known, so its
//!   [guard] reads their statuses there, and runs no item if one failed.
//! - **A lane keeps each task until it is settled,** and settling drops the task's buffers and its links
//!   to earlier ones. So memory is bounded, and no chain of tasks is ever dropped recursively.

mod background;
mod failure;
mod guard;
mod lane;
mod runner;
pub(crate) mod sync;
mod task;
#[cfg(test)]
mod tests;
mod timeline;
mod users;
mod work;

pub(crate) use failure::Failure;
pub(crate) use lane::{Bypass, Lane, WakerRegistration, drain};
pub(crate) use task::Task;
pub(crate) use timeline::Timeline;
pub(crate) use users::{Access, Dependency, Users};
pub(crate) use work::{Binding, Command, Launch, Work};

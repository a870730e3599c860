//! Running a brief command on the caller's thread, without making it a task.
//!
//! It follows nothing, since its lane is empty and its buffers are at rest. Nothing will have to follow
//! it, since it ends while the caller still borrows them.

use std::mem;
use std::sync::Arc;

use tercet_hal::Progress;

use super::{Lane, MAX_INLINE_BYTES};
use crate::schedule::sync::lock;
use crate::schedule::{Access, Binding, Command, Task, Work};

/// What became of a command that tried to bypass its lane.
pub(crate) enum Bypass {
    /// It has run, and succeeded.
    Done,
    /// It failed or proved long, and so has become a task.
    Started(Arc<Task>),
    /// None of it has run.
    Declined,
}

impl Lane {
    /// Runs `command` now, if it is brief and has nothing to wait for. If it becomes a task, that takes
    /// the command and the bindings.
    ///
    /// # Safety
    /// As for [`Work::new`], and the lane's device uses host memory.
    #[inline]
    pub(crate) unsafe fn bypass(
        self: &Arc<Self>,
        command: &mut Command,
        bindings: &mut Vec<Binding>,
    ) -> Bypass {
        if self.check_process().is_err() {
            return Bypass::Declined;
        }
        let mut inner = lock(&self.inner);
        inner.retire();
        let is_free = inner.in_flight.is_empty()
            && (bindings.iter()).all(|binding| binding.storage.is_at_rest());
        let Some(runner) = inner.state.idle_runner().filter(|_| is_free) else {
            return Bypass::Declined;
        };
        let progress = match (&*command, &**bindings) {
            // Prints are ordered through tasks.
            (Command::Launch(launch), _)
                if !launch.kernel.prints() && !launch.geometry.extent.contains(&0) =>
            {
                // SAFETY: the launch is for this device, nothing else uses its ranges, and the lane's
                // tasks are complete. If there is a fence, a task keeps the command until then.
                unsafe { runner.launch_if_brief(&launch.to_hal(bindings)) }
            }
            // SAFETY: the ranges have one size, are borrowed as they are used, and are at rest.
            (Command::Copy, [from, to]) => unsafe { self.copy_if_brief(from, to) },
            _ => Progress::NotStarted,
        };
        let fence = match progress {
            Progress::NotStarted => return Bypass::Declined,
            Progress::Started(fence) => Some(fence),
            Progress::Done => None,
        };
        tracing::trace!(device = %self.device, task = command.name(), "ran on the caller's thread");
        // Any other range is already current in its buffer's one copy.
        for binding in (bindings.iter()).filter(|binding| binding.access == Access::Overwrite) {
            binding.storage.claim(Some(&self.device), &binding.range);
        }
        if fence.is_none() {
            return Bypass::Done;
        }
        let work = Work::running(mem::replace(command, Command::Mark), mem::take(bindings));
        let task = self.register(&mut inner, &work);
        let runner = inner.state.idle_runner().expect("the lock has been held");
        runner.publish_start(&task, work, Ok(fence));
        Bypass::Started(task)
    }

    /// # Safety
    /// The ranges have one size and one copy each. Nothing else writes `from` or uses `to`.
    unsafe fn copy_if_brief(&self, from: &Binding, to: &Binding) -> Progress {
        let address =
            |binding: &Binding| (binding.storage).host_address(Some(&self.device), &binding.range);
        match (from.bytes().len(), address(from), address(to)) {
            (len @ 1..=MAX_INLINE_BYTES, Ok(from), Ok(to)) => {
                // SAFETY: both sides have `len` bytes, and the destination is this call's alone.
                unsafe { to.copy_from_nonoverlapping(from, len) };
                Progress::Done
            }
            _ => Progress::NotStarted,
        }
    }
}

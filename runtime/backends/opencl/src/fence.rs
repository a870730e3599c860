//! The end of a command.

use std::alloc::Layout;
use std::mem;
use std::sync::Mutex;

use opencl3::event::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, get_event_info, release_event, wait_for_events,
};
use opencl3::types::{cl_event, cl_int};
use tercet_hal::driver::lock;
use tercet_hal::{self as hal, Outcome, Result};

use crate::PROCESS;
use crate::context::Context;
use crate::error::failed;
use crate::handle::Handle;
use crate::memory::Memory;
use crate::report::Report;

/// A command that has been enqueued.
pub(crate) struct Event {
    call: &'static str,
    pub(crate) handle: Handle,
}

impl Event {
    /// # Safety
    /// `result` is what `call` has just returned.
    pub(crate) unsafe fn new(call: &'static str, result: Result<cl_event, cl_int>) -> Result<Self> {
        // SAFETY: an enqueue gives its caller a reference to the event.
        let handle = unsafe { Handle::new(result.map_err(failed(call))?, release_event) };
        Ok(Self { call, handle })
    }

    /// A command that failed has its error code for a status.
    pub(crate) fn wait(&self) -> Result<()> {
        let waited = wait_for_events(&[self.handle.raw()]);
        match self.status() {
            Some(code @ ..CL_COMPLETE) => Err(failed(self.call)(code)),
            _ => waited.map_err(failed("clWaitForEvents")),
        }
    }

    fn status(&self) -> Option<cl_int> {
        let status = get_event_info(self.handle.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS);
        status.ok().map(cl_int::from)
    }
}

/// Pooled memory that one launch uses until it is over.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) report: Option<Report>,
    pub(crate) spill: Option<(Layout, Memory)>,
}

pub(crate) struct Fence {
    pub(crate) context: &'static Context,
    /// The last of the commands that the fence stands for.
    pub(crate) event: Event,
    pub(crate) scratch: Mutex<Scratch>,
}

impl hal::Fence for Fence {
    fn is_signalled(&self) -> bool {
        PROCESS.check().is_err() || self.event.status().is_none_or(|it| it <= CL_COMPLETE)
    }

    fn wait(&self) -> Result<Outcome> {
        PROCESS.check()?;
        let waited = self.event.wait();
        let Scratch { report, spill } = mem::take(&mut *lock(&self.scratch));
        waited?;
        if let Some((layout, memory)) = spill {
            self.context.spills.give(layout, memory);
        }
        // SAFETY: the launch's last command is over.
        report.map_or(Ok(Outcome::Done), |it| unsafe { it.finish(self.context) })
    }
}

impl Drop for Fence {
    /// Scratch memory must not be freed while the device may use it.
    fn drop(&mut self) {
        let scratch = self.scratch.get_mut();
        if scratch.is_ok_and(|it| it.report.is_some() || it.spill.is_some()) {
            let _ = hal::Fence::wait(self);
        }
    }
}

//! The end of a command.

use std::alloc::Layout;
use std::sync::Mutex;

use tercet_hal::driver::lock;
use tercet_hal::{self as hal, Outcome, Result};

use crate::context::Context;
use crate::driver::Handle;
use crate::memory::Memory;
use crate::report::Report;

/// Pooled memory that one launch uses until it is over.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) report: Option<Report>,
    pub(crate) spill: Option<(Layout, Memory)>,
}

impl Scratch {
    /// Reads the report, and puts everything back in its pool.
    ///
    /// # Safety
    /// No command uses any of it.
    pub(crate) unsafe fn finish(&mut self, context: &Context) -> Outcome {
        if let Some((layout, memory)) = self.spill.take() {
            context.spills.give(layout, memory);
        }
        match self.report.take() {
            // SAFETY: the caller's promise.
            Some(report) => unsafe { report.finish(context) },
            None => Outcome::Done,
        }
    }
}

pub(crate) struct Fence {
    context: &'static Context,
    pub(crate) event: Handle,
    pub(crate) scratch: Mutex<Scratch>,
}

impl Fence {
    /// A fence whose event is yet to be recorded. The context is current.
    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        let pooled = lock(&context.events).pop();
        let event = match pooled {
            Some(event) => event,
            // SAFETY: the context is current.
            None => unsafe { context.hardware.driver.create_event() }?,
        };
        Ok(Self {
            context,
            event,
            scratch: Mutex::default(),
        })
    }
}

impl hal::Fence for Fence {
    fn is_signalled(&self) -> bool {
        let Ok(driver) = self.context.enter() else {
            return true;
        };
        // SAFETY: events are never destroyed.
        !unsafe { driver.query_event(self.event) }.is_err_and(|failure| failure.is_not_ready())
    }

    fn wait(&self) -> Result<Outcome> {
        let driver = self.context.enter()?;
        // SAFETY: events are never destroyed, and the command is over once this one has happened.
        unsafe {
            driver.wait_for_event(self.event)?;
            Ok(lock(&self.scratch).finish(self.context))
        }
    }

    fn times(&self) -> Result<Option<std::ops::Range<std::time::Duration>>> {
        Ok(None)
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        if self.context.hardware.driver.process().check().is_err() {
            return;
        }
        let in_use = |scratch: &mut Scratch| scratch.report.is_some() || scratch.spill.is_some();
        if self.scratch.get_mut().is_ok_and(in_use) {
            let _ = hal::Fence::wait(self);
        }
        // A stream that was told to wait for the event is not affected when it is recorded again.
        lock(&self.context.events).push(self.event);
    }
}

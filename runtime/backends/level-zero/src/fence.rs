//! The end of a launch or copy.

use std::alloc::Layout;
use std::mem;
use std::sync::{Arc, Mutex};

use tercet_hal::driver::lock;
use tercet_hal::{self as hal, Outcome, Result};

use crate::PROCESS;
use crate::context::Context;
use crate::event::Event;
use crate::memory::Memory;
use crate::report::Report;

/// What the commands of one launch or copy use until they are over.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) report: Option<Report>,
    pub(crate) spill: Option<(Layout, Memory)>,
    /// The events that they wait for.
    pub(crate) awaited: Vec<Arc<Event>>,
    /// The event of the last one, if there is any command.
    pub(crate) last: Option<Arc<Event>>,
}

pub(crate) struct Fence {
    context: &'static Context,
    /// It is emptied by the wait, since a fence may be kept long after that.
    scratch: Mutex<Scratch>,
}

impl Fence {
    pub(crate) fn new(context: &'static Context, scratch: Scratch) -> Self {
        let scratch = Mutex::new(scratch);
        Self { context, scratch }
    }

    /// Its event, unless the host has waited for it.
    pub(crate) fn event(&self) -> Result<Option<Arc<Event>>> {
        PROCESS.check()?;
        Ok(lock(&self.scratch).last.clone())
    }
}

impl hal::Fence for Fence {
    fn is_signalled(&self) -> bool {
        self.event().ok().flatten().is_none_or(|it| it.is_over())
    }

    fn wait(&self) -> Result<Outcome> {
        let waited = self.event()?.map_or(Ok(()), |it| it.wait());
        let scratch = mem::take(&mut *lock(&self.scratch));
        if let Err(error) = waited {
            // Nothing is known of its state, so none of it is reused.
            mem::forget(scratch);
            return Err(error);
        }
        if let Some((layout, memory)) = scratch.spill {
            self.context.spills.give(layout, memory);
        }
        // SAFETY: the launch's last command is over.
        (scratch.report).map_or(Ok(Outcome::Done), |it| unsafe { it.finish(self.context) })
    }
}

impl Drop for Fence {
    /// Freeing does not wait for the device, and nor does resetting an event.
    fn drop(&mut self) {
        let _ = hal::Fence::wait(self);
    }
}

//! The end of one launch.

use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::schedule::Task;

/// The end of one launch. Dropping it neither waits for the launch nor cancels it.
#[derive(Clone)]
pub struct Event {
    pub(crate) task: Arc<Task>,
    /// The launches that finish its reductions.
    pub(crate) sequels: Vec<Event>,
}

impl Event {
    /// Blocks until the launch is over. It is an error if it panicked or used a poisoned buffer.
    pub fn wait(&self) -> Result<()> {
        let own = self.task.report();
        self.sequels.iter().map(Self::wait).fold(own, Result::and)
    }

    /// Whether the launch is over.
    pub fn is_complete(&self) -> bool {
        self.task.is_over() && self.sequels.iter().all(Self::is_complete)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("complete", &self.is_complete())
            .finish()
    }
}

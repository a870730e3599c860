//! The end of one launch.

use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::schedule::Task;

/// The end of one launch. Dropping it neither waits for the launch nor cancels it.
#[derive(Clone)]
pub struct Event(pub(crate) Arc<Task>);

impl Event {
    /// Blocks until the launch is over. It is an error if it panicked or used a poisoned buffer.
    pub fn wait(&self) -> Result<()> {
        self.0.report()
    }

    /// Whether the launch is over.
    pub fn is_complete(&self) -> bool {
        self.0.is_over()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("complete", &self.is_complete())
            .finish()
    }
}

//! The fences of the pool's streams.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tercet_hal::{Fence, Outcome, Result};

use crate::job::Job;
use crate::pool::Pool;

/// The fence of a job in the pool's queue.
pub(crate) struct PoolFence {
    pub(crate) pool: &'static Pool,
    pub(crate) job: Arc<Job>,
}

impl Fence for PoolFence {
    fn is_signalled(&self) -> bool {
        self.job.is_done()
    }

    fn wait(&self) -> Result<Outcome> {
        self.pool.wait(&self.job);
        Ok(self.job.outcome())
    }

    fn times(&self) -> Result<Option<Range<Duration>>> {
        Ok(self.job.times())
    }
}

/// The fence of a command that its caller ran, with its times if it was timed.
pub(crate) struct Finished(pub(crate) Outcome, pub(crate) Option<Range<Duration>>);

impl Fence for Finished {
    fn is_signalled(&self) -> bool {
        true
    }

    fn wait(&self) -> Result<Outcome> {
        Ok(self.0.clone())
    }

    fn times(&self) -> Result<Option<Range<Duration>>> {
        Ok(self.1.clone())
    }
}

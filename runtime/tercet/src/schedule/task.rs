//! One launch, from its submission until its result is known.

use std::sync::{Arc, Mutex, OnceLock};

use tercet_backend_host::HostMemory;
use tercet_hal::{Fence, Memory};

use super::failure::Failure;
use crate::device::LoadedKernel;
use crate::range::Geometry;
use crate::{Device, Result, lock, report};

pub(crate) struct Task {
    /// When it was submitted.
    pub(super) time: u64,
    /// Names its timeline, whose tasks run in order.
    pub(super) timeline: u64,
    pub(super) device: Device,
    /// `None` for an empty range. No other task depends on one of those.
    pub(super) fence: Option<Box<dyn Fence>>,
    pub(super) pending: Mutex<Option<Pending>>,
    pub(super) failure: OnceLock<Option<Arc<Failure>>>,
}

/// What a task holds until it is settled.
pub(super) struct Pending {
    pub(super) kernel: Arc<LoadedKernel>,
    pub(super) geometry: Geometry,
    pub(super) dependencies: Vec<Dependency>,
    pub(super) _args: HostMemory,
    pub(super) _buffers: Vec<Arc<dyn Memory>>,
}

/// An earlier task that must end first.
pub(super) struct Dependency {
    pub(super) task: Arc<Task>,
    /// Whether it wrote data that the later task uses, so that its failure spreads.
    pub(super) feeds: bool,
}

impl Task {
    /// Whether [`settle`](Self::settle) would not block.
    pub(crate) fn is_over(&self) -> bool {
        if self.is_settled() {
            return true;
        }
        match &self.fence {
            Some(fence) => fence.is_signalled(),
            None => {
                let pending = lock(&self.pending);
                pending
                    .iter()
                    .flat_map(|it| &it.dependencies)
                    .all(|it| it.task.is_over())
            }
        }
    }

    /// Waits, and gives the user the result.
    pub(crate) fn report(&self) -> Result<()> {
        self.settle()
            .map_or(Ok(()), |failure| Err(failure.report(Some(self.time))))
    }

    pub(super) fn is_settled(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Waits for the task and all that it depends on, and returns its failure.
    pub(super) fn settle(&self) -> Option<&Arc<Failure>> {
        // Chains can be far longer than the call stack is deep.
        let mut path: Vec<Arc<Self>> = Vec::new();
        loop {
            let task = path.last().map_or(self, |task| task);
            if let Some(earlier) = task.unsettled_dependency() {
                path.push(earlier);
            } else if let Some(task) = path.pop() {
                task.conclude();
            } else {
                return self.conclude();
            }
        }
    }

    fn unsettled_dependency(&self) -> Option<Arc<Self>> {
        let pending = lock(&self.pending);
        let mut earlier = pending
            .iter()
            .flat_map(|it| &it.dependencies)
            .map(|it| &it.task);
        earlier.find(|task| !task.is_settled()).cloned()
    }

    /// Settles a task whose dependencies are settled.
    fn conclude(&self) -> Option<&Arc<Failure>> {
        let failure = self.failure.get_or_init(|| {
            let outcome = self.fence.as_ref().map(|fence| fence.wait());
            let Pending {
                kernel,
                geometry,
                dependencies,
                ..
            } = lock(&self.pending).take()?;
            let result = outcome.map(|outcome| report::interpret(outcome?, &kernel, &geometry));
            let own = result
                .and_then(Result::err)
                .map(|error| Arc::new(Failure::new(error, self.time)));
            let sources = dependencies.iter().filter(|it| it.feeds);
            let inherited = sources.filter_map(|it| it.task.failure.get()?.clone());
            // The earliest cause explains the rest, but a panic must not hide that data was lost.
            inherited
                .chain(own)
                .min_by_key(|failure| failure.is_panic())
        });
        failure.as_ref()
    }
}

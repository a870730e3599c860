//! A queue's stream, and the tasks that are on it.

use std::collections::VecDeque;
use std::slice;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use tercet_backend_host::HostMemory;
use tercet_hal::{Fence, Group, Launch, Memory, Stream};

use super::Binding;
use super::failure::{Failure, tick};
use super::task::{Dependency, Pending, Task};
use crate::device::LoadedKernel;
use crate::range::Geometry;
use crate::{Device, Result, lock};

/// A launch blocks while this many are unfinished.
const MAX_IN_FLIGHT: usize = 1024;
/// The same for a kernel that prints, since each launch holds a log.
const MAX_PRINTING: usize = 16;
/// Past this many errors that nobody has asked for, only events and buffers keep further ones.
const MAX_UNREPORTED: usize = 64;

/// A launch without its types.
pub(crate) struct Request {
    pub(crate) kernel: Arc<LoadedKernel>,
    pub(crate) args: HostMemory,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) geometry: Geometry,
    pub(crate) group: Option<Group>,
}

/// Its owner must [`wait`](Self::wait) before dropping it.
pub(crate) struct Timeline {
    id: u64,
    device: Device,
    state: Mutex<State>,
}

struct State {
    stream: Box<dyn Stream>,
    in_flight: VecDeque<Arc<Task>>,
    last_printer: Weak<Task>,
    unreported: Vec<Unreported>,
}

/// A failure, with when the first and last of this timeline's tasks that it hit were submitted.
struct Unreported {
    failure: Arc<Failure>,
    first: u64,
    last: u64,
}

impl Timeline {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        let state = State {
            stream: device.hal().create_stream()?,
            in_flight: VecDeque::new(),
            last_printer: Weak::new(),
            unreported: Vec::new(),
        };
        Ok(Self {
            id: tick(),
            device: device.clone(),
            state: Mutex::new(state),
        })
    }

    /// # Safety
    /// The arguments are the kernel's, bound for this device, geometry and bindings. Each buffer is
    /// borrowed as its binding's access demands.
    pub(crate) unsafe fn submit(&self, mut request: Request) -> Result<Arc<Task>> {
        let runs = !request.geometry.extent.contains(&0);
        let mut dependencies = Vec::new();
        for binding in &mut request.bindings {
            // SAFETY: the arguments are the kernel's.
            binding.is_reached = unsafe { request.kernel.uses(&request.args, binding.slot) };
            binding.add_dependencies(&mut dependencies);
        }
        // An empty launch changes no buffer, so later ones still depend on what it does.
        let used = if runs { &*request.bindings } else { &[] };
        let buffers = used.iter().map(|it| match it.is_reached {
            true => it.storage.place_on(&self.device),
            false => Ok(it.storage.placeholder()),
        });
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        for foreign in dependencies
            .iter()
            .filter(|it| runs && it.task.device != self.device)
        {
            foreign.task.settle();
        }

        let prints = runs && request.kernel.prints();
        let limit = if prints { MAX_PRINTING } else { MAX_IN_FLIGHT };
        let mut state = self.wait_until(|in_flight| in_flight.len() < limit);
        if prints {
            // A log is printed when its task is settled, which is after the task's dependencies.
            let earlier = state.last_printer.upgrade();
            dependencies.extend(earlier.map(|task| Dependency { task, feeds: false }));
        }
        // SAFETY: the caller vouches for the request, other devices are done with its buffers, and
        // the task keeps all of it until it is settled.
        let start = || unsafe { self.start(&mut *state.stream, &request, &buffers, &dependencies) };
        let fence = runs.then(start).transpose()?;
        let Request {
            kernel,
            args,
            geometry,
            ..
        } = request;
        let pending = Pending {
            kernel,
            geometry,
            dependencies,
            _args: args,
            _buffers: buffers,
        };
        let task = Arc::new(Task {
            time: tick(),
            timeline: self.id,
            device: self.device.clone(),
            fence,
            pending: Mutex::new(Some(pending)),
            failure: OnceLock::new(),
        });
        if prints {
            state.last_printer = Arc::downgrade(&task);
        }
        state.in_flight.push_back(Arc::clone(&task));
        used.iter().for_each(|binding| binding.record(&task));
        Ok(task)
    }

    /// Waits for every task so far, and reports the first failure that is news.
    pub(crate) fn wait(&self) -> Result<()> {
        let now = tick();
        let mut state = self.wait_until(|in_flight| in_flight[0].time > now);
        state.forget_reported();
        state
            .unreported
            .first()
            .map_or(Ok(()), |it| Err(it.failure.report(Some(it.first))))
    }

    /// # Safety
    /// As for [`Stream::launch`], once the dependencies on this device are over.
    unsafe fn start(
        &self,
        stream: &mut dyn Stream,
        request: &Request,
        buffers: &[Arc<dyn Memory>],
        dependencies: &[Dependency],
    ) -> Result<Box<dyn Fence>> {
        let earlier = dependencies.iter().map(|it| &it.task);
        let elsewhere = earlier.filter(|task| task.timeline != self.id && !task.is_settled());
        for fence in elsewhere.filter_map(|task| task.fence.as_deref()) {
            stream.wait_for(fence)?;
        }
        let Request {
            kernel,
            args,
            geometry,
            ..
        } = request;
        // SAFETY: the block has this many bytes, and any bytes are `MaybeUninit`.
        let args = unsafe { slice::from_raw_parts(args.address().cast(), args.layout().size()) };
        let launch = Launch {
            kernel: &*kernel.hal,
            args,
            buffers,
            extent: geometry.groups(),
            group: request.group,
        };
        // SAFETY: the stream now waits for those dependencies, and the caller promises the rest.
        Ok(unsafe { stream.launch(&launch) }?)
    }

    /// Settles tasks, oldest first, until none is left or `enough` holds of those that are.
    fn wait_until(&self, enough: impl Fn(&VecDeque<Arc<Task>>) -> bool) -> MutexGuard<'_, State> {
        loop {
            let mut state = lock(&self.state);
            state.retire();
            if state.in_flight.is_empty() || enough(&state.in_flight) {
                return state;
            }
            let oldest = Arc::clone(&state.in_flight[0]);
            drop(state);
            oldest.settle();
        }
    }
}

impl State {
    /// Lets go of the oldest tasks, as far as they are over.
    fn retire(&mut self) {
        while let Some(task) = self.in_flight.front().filter(|task| task.is_over()) {
            if let Some(failure) = task.settle().cloned() {
                self.remember(failure, task.time);
            }
            self.in_flight.pop_front();
        }
    }

    fn remember(&mut self, failure: Arc<Failure>, time: u64) {
        self.forget_reported();
        let mut known = self.unreported.iter_mut();
        if let Some(known) = known.find(|it| Arc::ptr_eq(&it.failure, &failure)) {
            known.last = time;
        } else if self.unreported.len() < MAX_UNREPORTED {
            self.unreported.push(Unreported {
                failure,
                first: time,
                last: time,
            });
        }
    }

    fn forget_reported(&mut self) {
        self.unreported.retain(|it| it.failure.is_news_for(it.last));
    }
}

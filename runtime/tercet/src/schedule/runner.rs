//! Starting a lane's tasks, one after another.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::{Arc, Weak};
use std::thread;

use tercet_hal::{self as hal, Fence, Graph, Progress, Stream, panic_message};

use super::guard::Guard;
use super::lane::Pending;
use super::{Binding, Command, Lane, Task, Work, background};
use crate::{Error, Result, trace};

/// A lane's stream. Whoever has it starts the lane's next task.
pub(super) struct Runner {
    stream: Box<dyn Stream>,
    /// The task that was started last. It is dropped only once it is settled.
    last: Weak<Task>,
}

/// Why a command did not start.
pub(super) enum StartError {
    /// Nothing ran, and the command's buffers are unchanged.
    Refused(Error),
    /// Part of the command may have run.
    Failed(Error),
}

/// A command's fence, or `None` if it is complete or was skipped because of poison.
pub(super) type Started = Result<Option<Box<dyn Fence>>, StartError>;

impl From<hal::Error> for StartError {
    fn from(error: hal::Error) -> Self {
        match error {
            hal::Error::Unsupported { .. } => Self::Refused(error.into()),
            _ => Self::Failed(error.into()),
        }
    }
}

impl Runner {
    pub(super) fn new(stream: Box<dyn Stream>) -> Self {
        let last = Weak::new();
        Self { stream, last }
    }

    /// # Safety
    /// As for [`Stream::launch_if_brief`].
    pub(super) unsafe fn launch_if_brief(&mut self, launch: &hal::Launch<'_>) -> Progress {
        // SAFETY: the caller meets the same conditions.
        unsafe { self.stream.launch_if_brief(launch) }
    }

    /// Starts the lane's next work. It blocks for dependencies that are not ready, and for transfers.
    pub(super) fn start(&mut self, lane: &Lane, work: &mut Work) -> Started {
        if let Command::Host(_) = work.command {
            return self.run_on_host(lane, work);
        }
        if !self.prepare(lane, work).map_err(StartError::Refused)? {
            return Ok(None);
        }
        if !work.arm() {
            settle_dependencies(work);
            work.guard = Guard::without_slots(&work.dependencies);
        }
        // SAFETY: its buffers are in place, the stream follows its dependencies, and either its task
        // keeps it until the fences are signalled, or they are waited for here.
        let fence = unsafe { self.enqueue(lane, work) };
        if fence.is_err() {
            work.steps.drain(..).for_each(|step| _ = step.wait());
        }
        if !matches!(fence, Err(StartError::Refused(_))) {
            work.claim(&lane.device);
        }
        fence.map(Some)
    }

    /// Starts work whose commands `code` adds to the native stream. `code` is not called if the
    /// work is skipped or refused.
    pub(super) fn start_native<R>(
        &mut self,
        lane: &Lane,
        work: &mut Work,
        code: impl FnOnce(*mut c_void) -> R,
        returned: &mut Option<thread::Result<R>>,
    ) -> Started {
        // Foreign code cannot be told of poison, and on the host it has no stream to wait on.
        if lane.device.uses_host_memory() {
            self.drain(work);
        }
        let is_usable = self.prepare(lane, work).map_err(StartError::Refused)?;
        if !is_usable
            || work
                .dependencies
                .iter()
                .any(|dependency| dependency.poison().is_some())
        {
            return Ok(None);
        }
        let stream = self
            .stream
            .native()
            .map_err(|error| StartError::Refused(error.into()))?;
        work.claim(&lane.device);
        *returned = Some(background::inside(lane.timeline, || code(stream)));
        (self.stream.mark().map(Some)).map_err(|error| StartError::Failed(error.into()))
    }

    /// Starts launches that need no staging as one graph.
    pub(super) fn replay(
        &mut self,
        lane: &Lane,
        graph: &mut Option<Graph>,
        all: VecDeque<Pending>,
    ) {
        let (mut all, mut ready) = (all.into_iter().peekable(), Vec::new());
        // One that cannot be prepared, or will not run, is tried again alone, as are those after it.
        while let Some((task, work)) = all.peek_mut()
            && self.prepare(lane, work) == Ok(true)
            && work.arm()
            && !work.guard.skips_launch()
        {
            work.claim(&lane.device);
            task.mark_prepared(work);
            ready.extend(all.next());
        }
        if !ready.is_empty() {
            // SAFETY: each work is prepared, its task keeps it until its fences are signalled, and
            // a device never unloads a kernel.
            let mut fences = unsafe { self.enqueue_graph(graph, &mut ready) }.map(Vec::into_iter);
            for (task, mut work) in ready {
                let started = fences.as_mut().map(|fences| {
                    let checks = work.check_launches().count();
                    work.steps.extend(fences.take(checks));
                    fences.next()
                });
                let started = started.map_err(|error| StartError::Failed(error.clone().into()));
                self.publish_start(&task, work, started);
            }
        }
        all.for_each(|(task, work)| self.run(lane, &task, work));
    }

    pub(super) fn run(&mut self, lane: &Lane, task: &Arc<Task>, mut work: Box<Work>) {
        let started = self.start(lane, &mut work);
        self.publish_start(task, work, started);
    }

    /// Passes the work and its fence or error to `task`, which has then started.
    pub(super) fn publish_start(
        &mut self,
        task: &Arc<Task>,
        mut work: Box<Work>,
        started: Started,
    ) {
        let fence =
            started.unwrap_or_else(|(StartError::Refused(error) | StartError::Failed(error))| {
                work.error = Some(error);
                None
            });
        if fence.is_none() {
            self.drain(&work);
        }
        self.last = Arc::downgrade(task);
        task.mark_started(work, fence);
    }

    /// Waits for the lane's previous task, and for the dependencies of `work`.
    fn drain(&self, work: &Work) {
        self.last
            .upgrade()
            .iter()
            .for_each(|task| _ = task.settle());
        settle_dependencies(work);
    }

    /// Orders the stream after the work's dependencies, and transfers its buffers. Returns `false`
    /// if one of those was lost, since no kernel may be given bytes that are not valid elements.
    fn prepare(&mut self, lane: &Lane, work: &mut Work) -> Result<bool> {
        for dependency in work
            .dependencies
            .iter()
            .filter(|dependency| !lane.has(&dependency.task))
        {
            if let Some(fence) = dependency.task.fence_for(&lane.device) {
                self.stream.wait_for(fence)?;
            }
        }
        if work.needs_settled_dependencies(&lane.device) {
            settle_dependencies(work);
        }
        work.guard = Guard::new(&work.dependencies);
        let mut poison = work
            .dependencies
            .iter()
            .filter_map(|dependency| dependency.poison());
        if poison.any(|failure| failure.loses_data()) {
            return Ok(false);
        }
        fetch(lane, work)?;
        work.enqueued_at = trace::now();
        Ok(true)
    }

    /// # Safety
    /// The work is prepared, and is kept until the result and its steps are signalled.
    unsafe fn enqueue(
        &mut self,
        lane: &Lane,
        work: &mut Work,
    ) -> Result<Box<dyn Fence>, StartError> {
        let memory = |binding: &Binding| {
            binding
                .memory(Some(&lane.device))
                .map_err(StartError::Refused)
        };
        match (&work.command, &*work.bindings) {
            // SAFETY: the caller has prepared the work, and keeps it until its fences are
            // signalled.
            (Command::Launch(_), _) => unsafe { self.launch(lane, work) },
            (Command::Copy, [from, to]) if !from.bytes().is_empty() => {
                let (source, target, bytes) = (memory(from)?, memory(to)?, from.bytes());
                let to = (&*target, to.bytes().start);
                // SAFETY: the caller keeps both buffers until the fence. The ranges have one
                // length, and the destination is borrowed exclusively.
                Ok(unsafe { self.stream.copy(to, (&*source, bytes.start), bytes.len()) }?)
            }
            _ => Ok(self.stream.mark()?),
        }
    }

    /// Enqueues `all` as a graph. Returns, for each, the fences of its check-only launches and its own.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue), for each, and the kernels outlive the graph.
    unsafe fn enqueue_graph(
        &mut self,
        graph: &mut Option<Graph>,
        all: &mut [Pending],
    ) -> hal::Result<Vec<Box<dyn Fence>>> {
        for (_, work) in &mut *all {
            // SAFETY: its launch is queued below, and it is kept until its steps are signalled.
            unsafe { work.guard.clear(&mut *self.stream, &mut work.steps) }?;
        }
        let launches = Vec::from_iter(
            all.iter()
                .flat_map(|(_, work)| work.check_launches().chain(work.launch())),
        );
        // SAFETY: each work is prepared, and is kept until its fences are signalled.
        unsafe { self.stream.replay(graph, &launches) }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    unsafe fn launch(
        &mut self,
        lane: &Lane,
        work: &mut Work,
    ) -> Result<Box<dyn Fence>, StartError> {
        let stream = &mut *self.stream;
        let exchange = |stream: &mut dyn Stream, binding: &Binding, is_back: bool| -> Result<_> {
            let Some(block) = &binding.staging else {
                return Ok(None);
            };
            let (memory, bytes) = (binding.memory(Some(&lane.device))?, binding.bytes());
            let (own, spare) = ((&*memory, bytes.start), (&**block.memory(), 0));
            let (to, from) = if is_back { (own, spare) } else { (spare, own) };
            // SAFETY: the caller keeps the work until the fence, and the staging block is this
            // work's and has room for the range.
            Ok(Some(unsafe { stream.copy(to, from, bytes.len()) }?))
        };
        for binding in work.bindings.iter().filter(|binding| binding.is_read()) {
            work.steps
                .extend(exchange(stream, binding, false).map_err(StartError::Refused)?);
        }
        // SAFETY: its launch is queued below, and it is kept until its steps are signalled.
        unsafe { work.guard.clear(stream, &mut work.steps) }
            .map_err(|error| StartError::Refused(error.into()))?;
        let mut steps = std::mem::take(&mut work.steps);
        // SAFETY: the work is prepared, and is kept until these fences are signalled.
        let mut enqueue = || unsafe {
            for check in work.check_launches() {
                steps.push(stream.launch(&check)?);
            }
            match work.launch() {
                Some(launch) => stream.launch(&launch),
                None => stream.mark(),
            }
        };
        let launched = enqueue();
        work.steps = steps;
        let mut last = launched?;
        for binding in work.bindings.iter().filter(|binding| binding.is_written()) {
            match exchange(stream, binding, true) {
                Ok(None) => {}
                Ok(Some(fence)) => work.steps.push(std::mem::replace(&mut last, fence)),
                Err(error) => {
                    work.steps.push(last);
                    return Err(StartError::Failed(error));
                }
            }
        }
        Ok(last)
    }

    /// Runs a host task once its dependencies are settled, unless one of them poisons it.
    fn run_on_host(&mut self, lane: &Lane, work: &mut Work) -> Started {
        self.drain(work);
        let is_usable = work
            .dependencies
            .iter()
            .all(|dependency| dependency.poison().is_none());
        let fetched = is_usable.then(|| fetch(lane, work));
        let runs = fetched == Some(Ok(()));
        if runs {
            work.claim(&lane.device);
        }
        let code = match &mut work.command {
            Command::Host(code) => code.take(),
            _ => None,
        };
        let start = trace::now();
        let ran = background::inside(lane.timeline, || code.filter(|_| runs).map(|code| code()));
        if let Some((start, end)) = start.zip(trace::now()) {
            lane.track.add(work.name(), None, start..end);
        }
        let ran = ran.map_err(|payload| Error::HostTask {
            message: panic_message(payload),
        });
        (fetched.transpose().and(ran).map(|_| None)).map_err(StartError::Failed)
    }
}

fn settle_dependencies(work: &Work) {
    (work.dependencies.iter()).for_each(|dependency| _ = dependency.task.settle());
}

/// Transfers the stale bytes that `work` reads, once its dependencies on other devices are settled.
fn fetch(lane: &Lane, work: &Work) -> Result<()> {
    let mut read = work.bindings.iter().filter(|binding| binding.is_read());
    // SAFETY: writers on other devices are dependencies, and so settled, and any later writer
    // follows this work.
    read.try_for_each(|binding| unsafe {
        binding
            .storage
            .fetch(work.place(&lane.device), &binding.range)
    })
}

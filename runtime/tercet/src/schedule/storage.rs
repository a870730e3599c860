//! A buffer's copies, and the tasks that use them.

use std::alloc::Layout;
use std::sync::{Arc, Mutex};

use tercet_backend_host::HostMemory;
use tercet_hal::Memory;

use super::task::{Dependency, Task};
use crate::{Device, Result, lock};

/// A cache line, and the widest SIMD register.
const MIN_ALIGN: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Reading too.
    Write,
}

/// One buffer of a launch.
pub(crate) struct Binding {
    pub(crate) storage: Arc<Storage>,
    pub(crate) access: Access,
    /// What stands for it in the argument block.
    pub(crate) slot: usize,
    /// Whether the compiled kernel has a parameter for it.
    pub(crate) is_reached: bool,
}

/// A buffer without its type.
pub(crate) struct Storage {
    host: Arc<HostMemory>,
    state: Mutex<State>,
}

/// A copy is *current* if it holds the contents once `writer` ends. At least one always is.
struct State {
    host_is_current: bool,
    replicas: Vec<Replica>,
    writer: Option<Arc<Task>>,
    /// The latest reader since then on each timeline, unless it is known to be over.
    readers: Vec<Arc<Task>>,
}

/// The copy on a device with memory of its own.
struct Replica {
    device: Device,
    memory: Arc<dyn Memory>,
    is_current: bool,
}

impl Storage {
    /// Uninitialised room for `len` elements, if the host has it.
    pub(crate) fn new<T>(len: usize) -> Option<Self> {
        let layout = Layout::array::<T>(len).ok()?.align_to(MIN_ALIGN).ok()?;
        let state = State {
            host_is_current: true,
            replicas: Vec::new(),
            writer: None,
            readers: Vec::new(),
        };
        Some(Self {
            host: Arc::new(HostMemory::new(layout)?),
            state: Mutex::new(state),
        })
    }

    pub(crate) fn size(&self) -> usize {
        self.host.layout().size()
    }

    /// The host's copy.
    pub(crate) fn address(&self) -> *mut u8 {
        self.host.address()
    }

    /// Waits for the writer and makes the host's copy current, unless the buffer is poisoned.
    pub(crate) fn read_on_host(&self) -> Result<()> {
        let writer = lock(&self.state).writer.clone();
        if let Some(failure) = writer.as_ref().and_then(|task| task.settle()) {
            return Err(failure.report(None));
        }
        self.refresh_host(&mut lock(&self.state))
    }

    /// Waits for every user, and declares the host's copy the only current one, and sound.
    pub(crate) fn claim_for_host(&self) {
        let state = &mut *lock(&self.state);
        for task in state
            .writer
            .take()
            .into_iter()
            .chain(state.readers.drain(..))
        {
            task.settle();
        }
        state.keep_only(None);
    }

    /// Waits for the writer, and forgets it unless a driver failed.
    pub(crate) fn forgive_panic(&self) -> Result<()> {
        let mut state = lock(&self.state);
        match state.writer.as_ref().and_then(|task| task.settle()) {
            Some(failure) if !failure.is_panic() => return Err(failure.report(None)),
            _ => state.writer = None,
        }
        Ok(())
    }

    /// Stands in a launch's list for a buffer that its kernel never reaches.
    pub(super) fn placeholder(&self) -> Arc<dyn Memory> {
        Arc::clone(&self.host) as _
    }

    /// The copy that `device` uses, made current.
    pub(super) fn place_on(&self, device: &Device) -> Result<Arc<dyn Memory>> {
        let state = &mut *lock(&self.state);
        if device.uses_host_memory() {
            self.refresh_host(state)?;
            return Ok(Arc::clone(&self.host) as _);
        }
        let known = state.replicas.iter().position(|it| it.device == *device);
        let at = known.unwrap_or(state.replicas.len());
        if known.is_none() {
            let memory = device.hal().allocate(self.host.layout())?;
            state.replicas.push(Replica {
                device: device.clone(),
                memory,
                is_current: false,
            });
        }
        if !state.replicas[at].is_current {
            self.refresh_host(state)?;
            state.await_writer();
            // SAFETY: the sizes agree, the writer is over, and nothing uses a stale copy.
            unsafe { device.upload(&*state.replicas[at].memory, &self.host)? };
            state.replicas[at].is_current = true;
        }
        Ok(Arc::clone(&state.replicas[at].memory))
    }

    fn refresh_host(&self, state: &mut State) -> Result<()> {
        let source = state.replicas.iter().find(|it| it.is_current);
        if let Some(source) = source.filter(|_| !state.host_is_current) {
            state.await_writer();
            // SAFETY: the sizes agree, the writer is over, and nothing uses a stale copy.
            unsafe { source.device.download(&self.host, &*source.memory)? };
            state.host_is_current = true;
        }
        Ok(())
    }
}

impl Binding {
    /// Adds the tasks that must end before this use starts.
    pub(super) fn add_dependencies(&self, dependencies: &mut Vec<Dependency>) {
        let state = lock(&self.storage.state);
        let mut add = |task, feeds| {
            dependencies.push(Dependency {
                task: Arc::clone(task),
                feeds,
            })
        };
        state.writer.iter().for_each(|task| add(task, true));
        if self.access == Access::Write {
            state.readers.iter().for_each(|task| add(task, false));
        }
    }

    /// Notes that `task`, the latest of its timeline, makes this use. A kernel that never reaches
    /// the buffer leaves its copies as they are, but is still its writer, so that a panic poisons it.
    pub(super) fn record(&self, task: &Arc<Task>) {
        let mut state = lock(&self.storage.state);
        match self.access {
            Access::Read => {
                state
                    .readers
                    .retain(|it| it.timeline != task.timeline && !it.is_settled());
                state.readers.push(Arc::clone(task));
            }
            Access::Write => {
                state.writer = Some(Arc::clone(task));
                state.readers.clear();
                if self.is_reached {
                    state.keep_only(Some(&task.device).filter(|it| !it.uses_host_memory()));
                }
            }
        }
    }
}

impl State {
    fn await_writer(&self) {
        if let Some(writer) = &self.writer {
            writer.settle();
        }
    }

    /// Makes every copy stale but that on `device`, or else the host's.
    fn keep_only(&mut self, device: Option<&Device>) {
        self.host_is_current = device.is_none();
        for replica in &mut self.replicas {
            replica.is_current = Some(&replica.device) == device;
        }
    }
}

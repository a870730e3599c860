//! A device's primary context, and the objects in it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tercet_ptx_interpreter::{Kernel, Memory, Module};

use crate::code::{Code, Failure, Result};
use crate::stream::{Point, Stream};

/// What callers take for a pointer. No two objects ever have the same one.
pub(crate) type Handle = usize;

/// The objects of one kind.
pub(crate) struct Table<T> {
    kind: &'static str,
    pub objects: BTreeMap<Handle, T>,
}

impl<T> Table<T> {
    fn new(kind: &'static str) -> Self {
        let objects = BTreeMap::new();
        Self { kind, objects }
    }

    pub fn insert(&mut self, object: T) -> Handle {
        // Smaller numbers are contexts, and the real driver's names for its default streams.
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        let handle = NEXT.fetch_add(16, Ordering::Relaxed);
        self.objects.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T> {
        let kind = self.kind;
        (self.objects.get_mut(&handle)).ok_or_else(|| unknown(kind, handle))
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        (self.objects.remove(&handle)).ok_or_else(|| unknown(self.kind, handle))
    }
}

fn unknown(kind: &str, handle: Handle) -> Failure {
    Failure::Misuse(format!(
        "{handle:#x} is no live {kind} of the current context"
    ))
}

#[derive(Default)]
pub(crate) struct Event {
    /// Where it was last recorded.
    pub point: Option<Point>,
    /// Whether it has since been found not ready.
    pub polled: bool,
}

pub(crate) struct Function {
    pub module: Handle,
    pub kernel: Arc<Kernel>,
    /// The most shared memory that a launch may ask for.
    pub shared_bytes: usize,
}

pub(crate) struct Context {
    /// The device's compute capability, as in `sm_90`.
    pub capability: u32,
    pub memory: Memory,
    /// The device's address of each mapped host allocation, by the host's.
    pub mapped: HashMap<usize, u64>,
    pub modules: Table<Arc<Module>>,
    pub functions: Table<Function>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    sticky: Option<Code>,
}

impl Context {
    pub fn new(device: usize) -> Self {
        Self {
            capability: crate::driver::DEVICES[device],
            memory: Memory::new(device as u8),
            mapped: HashMap::new(),
            modules: Table::new("module"),
            functions: Table::new("function"),
            streams: Table::new("stream"),
            events: Table::new("event"),
            sticky: None,
        }
    }

    pub fn check(&self) -> Result {
        self.sticky.map_or(Ok(()), |code| Err(code.into()))
    }

    /// Makes every later call fail. Queued work never runs.
    pub fn ruin(&mut self, code: Code) {
        self.sticky.get_or_insert(code);
        self.streams.objects.clear();
    }
}

//! The GPU behind the CUDA and HIP doubles: memory, streams and events, with kernels that run in
//! the PTX interpreter.
//!
//! - **Work runs as late as it may**, on the thread that waits for it, so a missing wait shows.
//! - **A kernel's fault is sticky**, and is explained on standard error.

mod events;
mod memory;
mod work;

use std::collections::HashMap;

use tercet_double_support::{Code, Result, Streams, Table};
use tercet_ptx_interpreter::{FaultKind, Memory};

pub use memory::Transfer;

// CUDA and HIP agree on these.
const OUT_OF_MEMORY: Code = 2;
const NOT_READY: Code = 600;

/// What differs between vendors.
pub struct Vendor {
    /// What starts each line that the GPU prints.
    pub name: &'static str,
    /// The environment variable that makes each launch print a line.
    pub trace_variable: &'static str,
    /// The error after a kernel's fault.
    pub code_of: fn(FaultKind) -> Code,
}

/// One device.
pub struct Gpu {
    vendor: &'static Vendor,
    /// Its global memory.
    pub memory: Memory,
    /// Its streams. There is no default one.
    pub streams: Streams<work::Command>,
    /// The device's address of each mapped host allocation, by the host's.
    mapped: HashMap<usize, u64>,
    events: Table<events::Event>,
    sticky: Option<Code>,
}

impl Gpu {
    /// A device whose addresses are valid on none of another `index`.
    pub fn new(vendor: &'static Vendor, index: usize) -> Self {
        Self {
            vendor,
            memory: Memory::new(index as u8),
            streams: Streams::new("stream of the current device"),
            mapped: HashMap::new(),
            events: Table::new("event of the current device"),
            sticky: None,
        }
    }

    /// Fails if it has been ruined.
    pub fn check(&self) -> Result {
        self.sticky.map_or(Ok(()), |code| Err(code.into()))
    }

    /// Makes every later call fail. Queued work never runs.
    pub fn ruin(&mut self, code: Code) {
        self.sticky.get_or_insert(code);
        self.streams.clear();
    }
}

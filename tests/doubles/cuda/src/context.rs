//! A device's primary context, and the objects in it.

use std::sync::Arc;

use tercet_double_gpu::Gpu;
use tercet_double_support::{Handle, Table};
use tercet_ptx_interpreter::{Kernel, Module};

pub(crate) struct Function {
    pub module: Handle,
    pub kernel: Arc<Kernel>,
    /// The most shared memory that a launch may ask for.
    pub shared_bytes: usize,
}

pub(crate) struct Context {
    /// The device's compute capability, as in `sm_90`.
    pub capability: u32,
    pub gpu: Gpu,
    pub modules: Table<Arc<Module>>,
    pub functions: Table<Function>,
}

impl Context {
    pub fn new(device: usize) -> Self {
        Self {
            capability: crate::driver::DEVICES[device],
            gpu: Gpu::new(&crate::VENDOR, device),
            modules: Table::new("module of the current context"),
            functions: Table::new("function of the current context"),
        }
    }
}

//! Running queued work.

use std::sync::Arc;
use std::{env, ptr};

use tercet_double_support::{Handle, Point, Result};
use tercet_ptx_interpreter::{Kernel, Launch, Module};

use crate::{Gpu, Transfer};

pub enum Command {
    Upload(Transfer),
    Download(Transfer),
    Launch(Arc<Module>, Arc<Kernel>, Launch),
}

impl Gpu {
    /// Queues a grid, which holds on to the module until it has run.
    pub fn launch(
        &mut self,
        stream: Handle,
        module: Arc<Module>,
        kernel: Arc<Kernel>,
        launch: Launch,
    ) -> Result {
        self.enqueue(stream, Command::Launch(module, kernel, launch))
    }

    /// Frees a module's variables.
    pub fn unload(&mut self, module: Arc<Module>) -> Result {
        let unused =
            Arc::into_inner(module).ok_or("one of the module's kernels is still queued")?;
        unused.free_globals(&mut self.memory);
        Ok(())
    }

    /// Runs all queued work.
    pub fn finish_all(&mut self) -> Result {
        (self.streams.ends().into_iter()).try_for_each(|end| self.run_to(end))
    }

    pub(crate) fn enqueue(&mut self, stream: Handle, command: Command) -> Result {
        let overflow = self.streams.push(stream, command)?;
        self.run_to(overflow)
    }

    /// Runs the work that `goal` depends on, and no other. A fault shows in [`Self::check`].
    pub(crate) fn run_to(&mut self, goal: Point) -> Result {
        while let Some(command) = self.streams.next_towards(goal) {
            self.run(command)?;
        }
        Ok(())
    }

    fn run(&mut self, command: Command) -> Result {
        match &command {
            Command::Upload(it) | Command::Download(it) => {
                let device = self.memory.bytes(it.device, it.len);
                let device = device.ok_or("memory was freed under a queued copy")?;
                let (from, to) = match command {
                    Command::Upload(_) => (it.host, device.as_mut_ptr()),
                    _ => (device.as_mut_ptr(), it.host),
                };
                // SAFETY: both sides hold `len` bytes, the host's as `Transfer::new` says.
                unsafe { ptr::copy(from, to, it.len) };
            }
            Command::Launch(module, kernel, launch) => {
                let vendor = self.vendor;
                match module.run(kernel, launch, &mut self.memory) {
                    Ok(barriers) if env::var_os(vendor.trace_variable).is_some() => {
                        eprintln!("{}: a launch passed {barriers} barriers", vendor.name);
                    }
                    Ok(_) => {}
                    Err(fault) => {
                        eprintln!("{}: {fault}", vendor.name);
                        self.ruin((vendor.code_of)(fault.kind));
                    }
                }
            }
        }
        Ok(())
    }
}

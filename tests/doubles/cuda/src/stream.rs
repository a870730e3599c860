//! Queued work, which runs only when something waits for it.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;

use tercet_ptx_interpreter::{Kernel, Launch, Module};

use crate::NAME;
use crate::code::{self, Result, require};
use crate::context::{Context, Handle};

/// A full stream makes room by running its oldest command, where a real one would block.
const CAPACITY: usize = 1024;

/// The moment when a stream has run `commands` commands.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    stream: Handle,
    commands: usize,
}

pub(crate) enum Command {
    Upload(Transfer),
    Download(Transfer),
    Launch(Arc<Module>, Arc<Kernel>, Launch),
    Wait(Point),
}

/// The caller keeps the host's bytes valid, and leaves them alone, until it has waited.
pub(crate) struct Transfer {
    pub host: *mut u8,
    pub device: u64,
    pub len: usize,
}

// SAFETY: the host's bytes are lent to the driver, not to one thread.
unsafe impl Send for Transfer {}

#[derive(Default)]
pub(crate) struct Stream {
    queued: VecDeque<Command>,
    done: usize,
    /// It lasts until its work is done.
    destroyed: bool,
}

impl Context {
    /// The end of the work that is now in a stream.
    pub fn end_of(&mut self, stream: Handle) -> Result<Point> {
        let it = self.streams.get(stream)?;
        require(!it.destroyed, "the stream has been destroyed")?;
        let commands = it.done + it.queued.len();
        Ok(Point { stream, commands })
    }

    pub fn enqueue(&mut self, stream: Handle, command: Command) -> Result {
        let end = self.end_of(stream)?;
        self.streams.get(stream)?.queued.push_back(command);
        let commands = end.commands.saturating_sub(CAPACITY);
        self.run_to(Point { stream, commands })
    }

    pub fn destroy_stream(&mut self, stream: Handle) -> Result {
        self.end_of(stream)?;
        self.streams.get(stream)?.destroyed = true;
        self.forget_if_spent(stream);
        Ok(())
    }

    pub fn has_reached(&self, point: Point) -> bool {
        let stream = self.streams.objects.get(&point.stream);
        stream.is_none_or(|stream| stream.done >= point.commands)
    }

    /// Runs the work that `goal` depends on, and no other. A fault shows in [`Self::check`].
    pub fn run_to(&mut self, goal: Point) -> Result {
        let mut goals = vec![goal];
        while let Some(&goal) = goals.last() {
            if self.has_reached(goal) {
                goals.pop();
            } else if let Some(first) = self.prerequisite(goal.stream) {
                goals.push(first);
            } else {
                self.run_next(goal.stream)?;
            }
        }
        Ok(())
    }

    pub fn finish_all(&mut self) -> Result {
        let ends = self.streams.objects.iter().map(|(&stream, it)| Point {
            stream,
            commands: it.done + it.queued.len(),
        });
        let ends: Vec<Point> = ends.collect();
        ends.into_iter().try_for_each(|end| self.run_to(end))
    }

    fn prerequisite(&self, stream: Handle) -> Option<Point> {
        match self.streams.objects.get(&stream)?.queued.front()? {
            &Command::Wait(point) if !self.has_reached(point) => Some(point),
            _ => None,
        }
    }

    fn run_next(&mut self, stream: Handle) -> Result {
        let it = self.streams.get(stream)?;
        it.done += 1;
        let command = it.queued.pop_front();
        self.forget_if_spent(stream);
        command.map_or(Ok(()), |command| self.run(command))
    }

    fn forget_if_spent(&mut self, stream: Handle) {
        let streams = &mut self.streams.objects;
        if (streams.get(&stream)).is_some_and(|it| it.destroyed && it.queued.is_empty()) {
            streams.remove(&stream);
        }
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
                // SAFETY: both sides hold `len` bytes, the host's as `Transfer` says.
                unsafe { ptr::copy(from, to, it.len) };
            }
            Command::Launch(module, kernel, launch) => {
                match module.run(kernel, launch, &mut self.memory) {
                    Ok(barriers) if std::env::var_os("TERCET_CUDA_DOUBLE_TRACE").is_some() => {
                        eprintln!("{NAME}: a launch passed {barriers} barriers");
                    }
                    Ok(_) => {}
                    Err(fault) => {
                        eprintln!("{NAME}: {fault}");
                        self.ruin(code::of_fault(fault.kind));
                    }
                }
            }
            Command::Wait(_) => {}
        }
        Ok(())
    }
}

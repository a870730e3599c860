//! Commands, each of which is kept by the event that it will signal.

use std::mem;
use std::sync::Arc;

use tercet_double_support::{Handle, Result, Table, require};

use crate::kernel::{Argument, Function};
use crate::memory::{Allocation, pointer};

/// An immediate command list. Its queued commands share it.
pub(crate) struct List {
    pub context: Handle,
    pub computes: bool,
}

pub(crate) enum Work {
    Copy {
        to: usize,
        from: usize,
        len: usize,
    },
    Launch {
        function: Arc<Function>,
        arguments: Vec<Argument>,
        groups: [u32; 3],
        group: [u32; 3],
    },
}

pub(crate) struct Command {
    pub list: Arc<List>,
    pub work: Work,
    /// All that is resident while it runs.
    pub memory: Vec<Arc<Allocation>>,
    pub awaited: Vec<Handle>,
}

impl Command {
    fn run(&self) -> Result {
        self.memory.iter().for_each(|it| it.open());
        // SAFETY: the device's memory was checked and is open, and the caller that appended the
        // command vouched for the host's and for the kernel.
        unsafe {
            match &self.work {
                &Work::Copy { to, from, len } => pointer(to).copy_from(pointer(from), len),
                Work::Launch {
                    function,
                    arguments,
                    groups,
                    group,
                } => {
                    if let Some(executable) = &function.module.program.executable {
                        let ran = executable.run(arguments, *groups, *group);
                        ran.map_err(|error| format!("OpenCL refused a launch: {error}"))?;
                    }
                }
            }
        }
        self.memory.iter().for_each(|it| it.close());
        Ok(())
    }
}

#[derive(Default)]
enum State {
    #[default]
    Clear,
    Queued(Command),
    Signalled,
}

#[derive(Default)]
pub(crate) struct Event {
    context: Handle,
    /// Whether its pool and its scope let the host see it, and what was written before it.
    reaches_host: bool,
    state: State,
    /// The queued commands that wait for it.
    waiters: usize,
    was_polled: bool,
}

pub(crate) struct Events(pub Table<Event>);

impl Events {
    pub fn create(&mut self, context: Handle, reaches_host: bool) -> Handle {
        self.0.insert(Event {
            context,
            reaches_host,
            ..Event::default()
        })
    }

    pub fn append(&mut self, command: Command, signal: Handle) -> Result {
        require(
            signal != 0,
            "nothing could wait for a command that signals no event",
        )?;
        let context = command.list.context;
        for &event in &command.awaited {
            let event = self.0.get(event)?;
            require(event.context == context, "an event is of another context")?;
            require(
                !matches!(event.state, State::Clear),
                "nothing will signal an awaited event",
            )?;
            event.waiters += 1;
        }
        let event = self.0.get(signal)?;
        require(event.context == context, "an event is of another context")?;
        require(
            matches!(event.state, State::Clear),
            "the event has not been reset since its last use",
        )?;
        (event.state, event.was_polled) = (State::Queued(command), false);
        Ok(())
    }

    pub fn reset(&mut self, event: Handle) -> Result {
        let event = self.0.get(event)?;
        require(
            !matches!(event.state, State::Queued(_)),
            "a queued command will signal the event",
        )?;
        require(
            event.waiters == 0,
            "a queued command waits for the event, and would hang",
        )?;
        event.state = State::Clear;
        Ok(())
    }

    /// Says no the first time, so that both answers are met and a loop of polls ends.
    pub fn poll(&mut self, event: Handle) -> Result<bool> {
        let it = self.for_host(event)?;
        match it.state {
            State::Clear => Ok(false),
            State::Queued(_) if !mem::replace(&mut it.was_polled, true) => Ok(false),
            _ => self.finish(event).map(|()| true),
        }
    }

    pub fn wait(&mut self, event: Handle) -> Result {
        let is_clear = matches!(self.for_host(event)?.state, State::Clear);
        require(!is_clear, "nothing will signal the event")?;
        self.finish(event)
    }

    pub fn finish_all(&mut self) -> Result {
        let events: Vec<Handle> = self.0.objects.keys().copied().collect();
        events.into_iter().try_for_each(|event| self.finish(event))
    }

    fn for_host(&mut self, event: Handle) -> Result<&mut Event> {
        let event = self.0.get(event)?;
        require(
            event.reaches_host,
            "the event's pool or scope hides it from the host",
        )?;
        Ok(event)
    }

    /// Runs the command of `goal`, after those that it waits for and no others.
    fn finish(&mut self, goal: Handle) -> Result {
        let mut path = vec![goal];
        while let Some(&event) = path.last() {
            let awaited = self.command(event).map_or(&[][..], |it| &it.awaited);
            if let Some(&earlier) = awaited.iter().find(|&&it| self.command(it).is_some()) {
                path.push(earlier);
                continue;
            }
            path.pop();
            let state = &mut self.0.get(event)?.state;
            match mem::replace(state, State::Signalled) {
                State::Queued(command) => {
                    command.run()?;
                    for event in command.awaited {
                        self.0.get(event)?.waiters -= 1;
                    }
                }
                settled => *state = settled,
            }
        }
        Ok(())
    }

    fn command(&self, event: Handle) -> Option<&Command> {
        match &self.0.objects.get(&event)?.state {
            State::Queued(command) => Some(command),
            _ => None,
        }
    }
}

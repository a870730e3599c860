//! In-order queues of work, which is handed out only when something waits for it.

use std::collections::VecDeque;

use crate::{Handle, Result, Table, require};

/// A full stream makes room by running its oldest command, where a real one would block.
const CAPACITY: usize = 1024;

/// The moment when a stream has run some number of commands.
#[derive(Clone, Copy)]
pub struct Point {
    stream: Handle,
    commands: usize,
}

enum Step<C> {
    Run(C),
    Wait(Point),
}

struct Stream<C> {
    queued: VecDeque<Step<C>>,
    done: usize,
    /// It lasts until its work is done.
    destroyed: bool,
}

/// Streams of commands `C` that may wait for each other.
pub struct Streams<C>(Table<Stream<C>>);

impl<C> Streams<C> {
    /// `kind` is as for [`Table::new`].
    pub const fn new(kind: &'static str) -> Self {
        Self(Table::new(kind))
    }

    /// Makes an empty stream.
    pub fn create(&mut self) -> Handle {
        self.0.insert(Stream {
            queued: VecDeque::new(),
            done: 0,
            destroyed: false,
        })
    }

    /// The stream takes no more work. What it has can still run.
    pub fn destroy(&mut self, stream: Handle) -> Result {
        self.end_of(stream)?;
        self.0.get(stream)?.destroyed = true;
        self.forget_if_spent(stream);
        Ok(())
    }

    /// Forgets every stream. Queued work never runs.
    pub fn clear(&mut self) {
        self.0.objects.clear();
    }

    /// Drops all queued work, and keeps the streams.
    pub fn abandon(&mut self) {
        self.0.objects.retain(|_, it| !it.destroyed);
        for it in self.0.objects.values_mut() {
            it.done += std::mem::take(&mut it.queued).len();
        }
    }

    /// How many streams have not been destroyed.
    pub fn live(&self) -> usize {
        self.0.objects.values().filter(|it| !it.destroyed).count()
    }

    /// Every command that is yet to be handed out.
    pub fn queued(&self) -> impl Iterator<Item = &C> {
        let steps = self.0.objects.values().flat_map(|it| &it.queued);
        steps.filter_map(|step| match step {
            Step::Run(command) => Some(command),
            Step::Wait(_) => None,
        })
    }

    /// The end of the work that is now in a stream.
    pub fn end_of(&mut self, stream: Handle) -> Result<Point> {
        let it = self.0.get(stream)?;
        require(!it.destroyed, "the stream has been destroyed")?;
        let commands = it.done + it.queued.len();
        Ok(Point { stream, commands })
    }

    /// The end of every stream.
    pub fn ends(&self) -> Vec<Point> {
        let ends = self.0.objects.iter().map(|(&stream, it)| Point {
            stream,
            commands: it.done + it.queued.len(),
        });
        ends.collect()
    }

    /// Adds a command, and gives the point to run to so that the stream is not over-full.
    pub fn push(&mut self, stream: Handle, command: C) -> Result<Point> {
        let commands = self.end_of(stream)?.commands.saturating_sub(CAPACITY);
        self.0.get(stream)?.queued.push_back(Step::Run(command));
        Ok(Point { stream, commands })
    }

    /// Holds the stream's later commands back until `point` is reached.
    pub fn hold(&mut self, stream: Handle, point: Point) -> Result {
        self.end_of(stream)?;
        self.0.get(stream)?.queued.push_back(Step::Wait(point));
        Ok(())
    }

    /// Whether every command before `point` has been handed out.
    pub fn has_reached(&self, point: Point) -> bool {
        let stream = self.0.objects.get(&point.stream);
        stream.is_none_or(|stream| stream.done >= point.commands)
    }

    /// Hands out the next command that `goal` depends on, until it is reached.
    pub fn next_towards(&mut self, goal: Point) -> Option<C> {
        let mut goals = vec![goal];
        while let Some(&goal) = goals.last() {
            if self.has_reached(goal) {
                goals.pop();
            } else if let Some(first) = self.prerequisite(goal.stream) {
                goals.push(first);
            } else if let Step::Run(command) = self.pop(goal.stream)? {
                return Some(command);
            }
        }
        None
    }

    fn prerequisite(&self, stream: Handle) -> Option<Point> {
        match self.0.objects.get(&stream)?.queued.front()? {
            &Step::Wait(point) if !self.has_reached(point) => Some(point),
            _ => None,
        }
    }

    fn pop(&mut self, stream: Handle) -> Option<Step<C>> {
        let it = self.0.objects.get_mut(&stream)?;
        it.done += 1;
        let step = it.queued.pop_front();
        self.forget_if_spent(stream);
        step
    }

    fn forget_if_spent(&mut self, stream: Handle) {
        let streams = &mut self.0.objects;
        if (streams.get(&stream)).is_some_and(|it| it.destroyed && it.queued.is_empty()) {
            streams.remove(&stream);
        }
    }
}

//! Tasks that the caller starts, however long that takes: native commands and graphs.

use std::ffi::c_void;
use std::sync::{Arc, MutexGuard};
use std::{panic, thread};

use tercet_hal::Graph;

use super::{Lane, MAX_IN_FLIGHT, State};
use crate::schedule::runner::Runner;
use crate::schedule::{Task, Work, background};
use crate::{Error, Result, lock};

impl Lane {
    /// Calls `code` with the native stream, once that follows all that `work` does.
    pub(crate) fn run_native<R>(
        self: &Arc<Self>,
        mut work: Work,
        code: impl FnOnce(*mut c_void) -> R,
    ) -> Result<(R, Arc<Task>)> {
        let (mut state, mut runner) = self.await_runner()?;
        state.is_held = false;
        let task = self.admit(&mut state, &work);
        drop(state);
        let mut returned = None;
        let started = runner.start_native(self, &mut work, code, &mut returned);
        if let Some(Err(_)) = returned {
            // What it added before it panicked still runs, but cannot be trusted.
            let message = "the closure given to `Queue::native` unwound".to_owned();
            work.error = Some(Error::HostTask { message });
        }
        runner.hand_over(&task, work, started);
        self.give_back(runner);
        match returned {
            Some(Ok(value)) => Ok((value, task)),
            Some(Err(payload)) => panic::resume_unwind(payload),
            None => Err(task.report().err().unwrap_or(Error::OwnQueue)),
        }
    }

    /// Keeps tasks from starting, until [`replay`](Self::replay) or until something waits for one.
    /// It gives `false`, and does nothing, if an earlier task has yet to start.
    pub(crate) fn hold(&self) -> Result<bool> {
        let mut state = self.make_room(MAX_IN_FLIGHT)?;
        let is_idle = state.runner.is_some() && state.deferred.is_empty() && !state.is_held;
        state.is_held |= is_idle;
        Ok(is_idle)
    }

    /// Starts the tasks that are held, one by one.
    pub(crate) fn let_go(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        state.is_held = false;
        self.serve(state);
    }

    /// Starts the tasks that are held, as `graph`.
    pub(crate) fn replay(self: &Arc<Self>, graph: &mut Option<Graph>) {
        let mut state = lock(&self.state);
        while state.is_held {
            let earlier = state.deferred.iter().flat_map(|it| &it.1.dependencies);
            let mut awaited = (earlier.map(|it| &it.task))
                .filter(|task| !self.has(task) && !task.is_ready_for(&self.device));
            // They stay where another thread can start them, in case this one follows them.
            if let Some(task) = awaited.next().cloned() {
                drop(state);
                task.fence_for(&self.device);
                state = lock(&self.state);
                continue;
            }
            let Some(mut runner) = state.runner.take() else {
                break;
            };
            state.is_held = false;
            let all = Vec::from(std::mem::take(&mut state.deferred));
            drop(state);
            runner.replay(self, graph, all);
            return self.give_back(runner);
        }
        drop(state);
        self.let_go();
    }

    /// Takes the runner, once every task so far has started.
    fn await_runner(&self) -> Result<(MutexGuard<'_, State>, Runner)> {
        if background::current_timeline() == Some(self.timeline) {
            return Err(Error::OwnQueue);
        }
        loop {
            let mut state = self.make_room(MAX_IN_FLIGHT)?;
            if state.deferred.is_empty()
                && let Some(runner) = state.runner.take()
            {
                return Ok((state, runner));
            }
            let latest = state.in_flight.back().cloned();
            drop(state);
            latest.iter().for_each(|task| _ = task.await_start());
            thread::yield_now();
        }
    }

    fn give_back(self: &Arc<Self>, runner: Runner) {
        let mut state = lock(&self.state);
        state.runner = Some(runner);
        self.serve(state);
    }
}

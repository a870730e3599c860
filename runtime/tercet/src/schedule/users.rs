//! The tasks that use each element of a buffer.

use std::ops::Range;
use std::sync::Arc;

use super::guard::Taint;
use super::{Failure, Task};

/// Fewer runs than this are not worth compacting.
const MIN_COMPACTED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Reading and writing.
    Write,
    /// Writing every element, without reading any.
    Overwrite,
}

/// An earlier task that must complete first.
#[derive(Clone)]
pub(crate) struct Dependency {
    pub(crate) task: Arc<Task>,
    /// Whether the later task reads this one's output, so that a failure propagates.
    pub(crate) feeds: bool,
}

impl Dependency {
    /// The failure that the dependency propagates, if it is settled.
    pub(crate) fn poison(&self) -> Option<&Arc<Failure>> {
        self.task.failure().filter(|_| self.feeds)
    }

    /// Whether only waiting for the task tells if it propagates a failure.
    pub(super) fn must_settle(&self) -> bool {
        self.feeds && matches!(self.task.taint(), Taint::Unknown) && !self.task.is_complete()
    }
}

pub(crate) struct Users {
    /// The runs in order, from element 0. Each ends where the next starts, and the last is
    /// unbounded.
    runs: Vec<Run>,
    /// How many runs were left by the last compaction.
    compacted_len: usize,
}

/// Neighbouring elements with the same users.
#[derive(Clone, Default)]
struct Run {
    start: usize,
    writer: Option<Arc<Task>>,
    /// The latest reader on each lane since the writer, unless it is known to be complete.
    readers: Vec<Arc<Task>>,
}

impl Users {
    pub(crate) fn new() -> Self {
        Self {
            runs: vec![Run::default()],
            compacted_len: 0,
        }
    }

    /// Adds the tasks that must end before such an access to `range` starts.
    pub(crate) fn conflicts(
        &self,
        range: &Range<usize>,
        access: Access,
        all: &mut Vec<Dependency>,
    ) {
        let mut add = |task: &Arc<Task>, feeds| {
            let is_repeat = |dependency: &Dependency| {
                Arc::ptr_eq(&dependency.task, task) && dependency.feeds == feeds
            };
            if !task.has_succeeded() && !all.last().is_some_and(is_repeat) {
                let task = Arc::clone(task);
                all.push(Dependency { task, feeds });
            }
        };
        for run in &self.runs[self.overlapping(range)] {
            (run.writer.iter()).for_each(|task| add(task, access != Access::Overwrite));
            if access != Access::Read {
                run.readers.iter().for_each(|task| add(task, false));
            }
        }
    }

    /// Records that `task`, the latest of its lane, makes this access.
    pub(crate) fn add(&mut self, range: &Range<usize>, access: Access, task: &Arc<Task>) {
        if access != Access::Read {
            return self.replace(range, Some(Arc::clone(task)));
        }
        for Run { readers, .. } in self.isolated(range) {
            readers.retain(|reader| !reader.shares_lane(task) && !reader.is_settled());
            readers.push(Arc::clone(task));
        }
    }

    /// Forgets all users and returns `true`, if no access would have to wait for one or inherit its poison.
    pub(crate) fn forget_all_if_done(&mut self) -> bool {
        let are_done = self.runs.iter().all(|run| {
            run.writer.iter().all(|task| task.has_succeeded())
                && run.readers.iter().all(|task| task.is_complete())
        });
        if are_done {
            self.replace(&(0..self.runs[self.runs.len() - 1].start), None);
        }
        are_done
    }

    pub(crate) fn forget(&mut self, range: &Range<usize>) {
        self.replace(range, None);
    }

    pub(crate) fn forget_writers(&mut self, range: &Range<usize>) {
        (self.isolated(range).iter_mut()).for_each(|run| run.writer = None);
    }

    fn replace(&mut self, range: &Range<usize>, writer: Option<Arc<Task>>) {
        let runs = self.isolate(range);
        if !runs.is_empty() {
            self.runs[runs.start].writer = writer;
            self.runs[runs.start].readers.clear();
        }
        if runs.len() > 1 {
            self.runs.drain(runs.start + 1..runs.end);
        }
    }

    fn isolated(&mut self, range: &Range<usize>) -> &mut [Run] {
        let runs = self.isolate(range);
        &mut self.runs[runs]
    }

    /// Splits the runs at the ends of `range`, and returns the indices of those that hold it.
    fn isolate(&mut self, range: &Range<usize>) -> Range<usize> {
        if range.is_empty() {
            return 0..0;
        }
        // The usual case: a buffer that is only ever used whole.
        if let [_, rest] = &*self.runs
            && *range == (0..rest.start)
        {
            return 0..1;
        }
        if self.runs.len() > MIN_COMPACTED.max(2 * self.compacted_len) {
            self.compact();
        }
        self.split(range.start)..self.split(range.end)
    }

    /// Splits a run if need be, and returns the index of the one that starts at `start`.
    fn split(&mut self, start: usize) -> usize {
        let at = self.holding(start);
        if self.runs[at].start == start {
            return at;
        }
        let rest = self.runs[at].clone();
        self.runs.insert(at + 1, Run { start, ..rest });
        at + 1
    }

    /// Drops settled tasks and merges equal runs, or a sliding window would leave ever more behind.
    fn compact(&mut self) {
        for run in &mut self.runs {
            run.writer.take_if(|task| task.has_succeeded());
            run.readers.retain(|task| !task.is_settled());
        }
        let writer = |run: &Run| run.writer.as_ref().map(Arc::as_ptr);
        self.runs.dedup_by(|a, b| {
            writer(a) == writer(b) && a.readers.is_empty() && b.readers.is_empty()
        });
        self.compacted_len = self.runs.len();
    }

    fn overlapping(&self, range: &Range<usize>) -> Range<usize> {
        match range.is_empty() {
            true => 0..0,
            false => self.holding(range.start)..self.holding(range.end - 1) + 1,
        }
    }

    fn holding(&self, element: usize) -> usize {
        self.runs.partition_point(|run| run.start <= element) - 1
    }
}

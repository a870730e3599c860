//! Reports, which the host reads in place where the device allows.

use std::alloc::Layout;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tercet_hal::{Memory as _, MemoryKind, Outcome, Result};

use crate::context::{Context, Pools};
use crate::event::Event;
use crate::memory::{Memory, Place, copy, copy_and_wait};
use crate::queue::Queue;

static ZERO: u64 = 0;

/// One launch's report.
pub(crate) struct Report {
    layout: Layout,
    pub(crate) memory: Memory,
    /// Where a command that follows the kernel copies word 0, if the host cannot reach it.
    /// That is not a `Box`, which claims sole access whenever it moves.
    first: Option<Arc<AtomicU64>>,
}

impl Report {
    /// A new report of at least one word, and the command, if one is needed, that zeroes the first.
    ///
    /// # Safety
    /// The report is not dropped before that command is over.
    pub(crate) unsafe fn new(queue: &Arc<Queue>, layout: Layout) -> Result<(Self, Option<Event>)> {
        let kind = match queue.context.hardware.has_fine_svm {
            true => MemoryKind::Host,
            false => MemoryKind::Device,
        };
        let memory = Memory::new(queue.context, layout, kind)?;
        // SAFETY: the memory is new and of this size. The caller keeps it, and `ZERO` is constant.
        let cleared = unsafe {
            match memory.host_address() {
                Some(address) => {
                    address.write_bytes(0, layout.size());
                    None
                }
                None => Some(copy(queue, memory.at(0), Place::host(&ZERO), 8)?),
            }
        };
        let report = Self {
            layout,
            memory,
            first: cleared.is_some().then(Arc::default),
        };
        Ok((report, cleared))
    }

    /// Enqueues the command, if one is needed, that shows the host whether there is more to read.
    ///
    /// # Safety
    /// The report is neither finished nor dropped before that command is over.
    pub(crate) unsafe fn peek(&self, queue: &Arc<Queue>) -> Result<Option<Event>> {
        let to = self.first.as_ref().map(|it| Place::host(it.as_ptr()));
        // SAFETY: both sides hold a word, and the caller keeps them alive.
        (to.map(|to| unsafe { copy(queue, to, self.memory.at(0), 8) })).transpose()
    }

    /// Reads the report and puts it in the pool.
    ///
    /// # Safety
    /// The kernel and the command from [`peek`](Self::peek) are over.
    pub(crate) unsafe fn finish(self, context: &'static Context, pools: &Pools) -> Result<Outcome> {
        let len = self.layout.size() / 8;
        let mut outcome = Outcome::Done;
        if let Some(address) = self.memory.host_address() {
            // SAFETY: the words are ours and initialised, and nothing else touches them now.
            let words = unsafe { slice::from_raw_parts_mut(address.as_ptr().cast::<u64>(), len) };
            if words[0] != 0 {
                outcome = Outcome::Report(words.to_vec());
                words[0] = 0;
            }
        } else if (self.first.as_ref()).is_some_and(|it| it.load(Ordering::Acquire) != 0) {
            let (mut words, report) = (vec![0_u64; len], self.memory.at(0));
            // SAFETY: both sides hold the words, and nothing else uses them.
            unsafe {
                copy_and_wait(
                    context,
                    Place::Address(words.as_mut_ptr().cast()),
                    report,
                    len * 8,
                )?;
                copy_and_wait(context, report, Place::host(&ZERO), 8)?;
            }
            outcome = Outcome::Report(words);
        }
        pools.reports.give(self.layout, self);
        Ok(outcome)
    }
}

//! Reports, which the host reads in place where the device allows.

use std::alloc::Layout;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl3::memory::CL_MEM_SVM_FINE_GRAIN_BUFFER;
use tercet_hal::{Outcome, Result};

use crate::context::Context;
use crate::fence::Event;
use crate::handle::Handle;
use crate::memory::{Memory, Svm};
use crate::module::Arguments;

static ZERO: u64 = 0;

/// One launch's report.
pub(crate) struct Report {
    layout: Layout,
    storage: Storage,
}

enum Storage {
    Shared(Svm),
    /// A buffer, and where a command that follows the kernel copies its word 0.
    /// That is not a `Box`, which claims sole access whenever it moves.
    Private(Memory, Arc<AtomicU64>),
}

impl Report {
    /// A report of at least one word, the first of which is zero for the next command of `queue`.
    pub(crate) fn take(context: &'static Context, queue: &Handle, layout: Layout) -> Result<Self> {
        if let Some(report) = context.reports.take(layout) {
            return Ok(report);
        }
        let storage = if context.hardware.has_fine_svm {
            let svm = Svm::new(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, layout.size())?;
            // SAFETY: the memory is new, of this size, and the host may write it.
            unsafe { svm.pointer.cast::<u8>().write_bytes(0, layout.size()) };
            Storage::Shared(svm)
        } else {
            let memory = Memory::new(context, layout)?;
            clear(&memory, queue)?;
            Storage::Private(memory, Arc::default())
        };
        Ok(Self { layout, storage })
    }

    pub(crate) fn pass(&self, arguments: &mut Arguments<'_>) -> Result<()> {
        match &self.storage {
            Storage::Shared(svm) => arguments.push_svm(svm),
            Storage::Private(memory, _) => arguments.push_memory(Some(memory)),
        }
    }

    /// Enqueues the command, if one is needed, that shows the host whether there is more to read.
    ///
    /// # Safety
    /// The report is neither finished nor dropped before that command is over.
    pub(crate) unsafe fn peek(&self, queue: &Handle) -> Result<Option<Event>> {
        let Storage::Private(memory, first) = &self.storage else {
            return Ok(None);
        };
        // SAFETY: both sides hold a word, and the caller keeps them alive.
        unsafe { memory.read(queue, first.as_ptr().cast(), 8) }.map(Some)
    }

    /// Reads the report and puts it back in the pool.
    ///
    /// # Safety
    /// The kernel and the command from [`peek`](Self::peek) are over.
    pub(crate) unsafe fn finish(self, context: &Context) -> Result<Outcome> {
        let len = self.layout.size() / 8;
        let words = match &self.storage {
            Storage::Shared(svm) => {
                // SAFETY: the words are ours and initialised, and nothing else touches them now.
                let words = unsafe { slice::from_raw_parts_mut(svm.pointer.cast::<u64>(), len) };
                let copy = (words[0] != 0).then(|| words.to_vec());
                words[0] = 0;
                copy
            }
            Storage::Private(memory, first) => match first.load(Ordering::Acquire) {
                0 => None,
                _ => Some(fetch_and_clear(context, memory, len)?),
            },
        };
        context.reports.give(self.layout, self);
        Ok(words.map_or(Outcome::Done, Outcome::Report))
    }
}

fn clear(memory: &Memory, queue: &Handle) -> Result<Event> {
    // SAFETY: a report has at least one word, and the source is a constant.
    unsafe { memory.write(queue, (&raw const ZERO).cast(), 8) }
}

/// It uses a queue of its own, since later launches may be ahead of it in the stream's.
fn fetch_and_clear(context: &Context, memory: &Memory, len: usize) -> Result<Vec<u64>> {
    let queue = context.create_queue()?;
    let mut words = vec![0_u64; len];
    // SAFETY: both sides hold the words, and they are not touched until the wait is over.
    unsafe { memory.read(&queue, words.as_mut_ptr().cast(), len * 8) }?.wait()?;
    clear(memory, &queue)?.wait()?;
    Ok(words)
}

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

#[cfg(test)]
mod tests {
    use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};

    use super::*;
    use crate::context::Hardware;

    /// The CPU runtimes all have fine-grained memory, so no other test takes this path.
    #[test]
    fn a_report_in_a_buffer_is_fetched_only_when_set_and_comes_back_clear() {
        let platforms = opencl3::platform::get_platforms().unwrap_or_default();
        let ids = platforms
            .iter()
            .flat_map(|it| it.get_devices(CL_DEVICE_TYPE_ALL));
        let found = ids
            .flatten()
            .flat_map(|id| crate::listing::hardware(Device::new(id)));
        let found: Vec<Hardware> = found.filter(|it| it.version >= (2, 1)).collect();
        let expected = std::env::var("TERCET_TEST_EXPECT").unwrap_or_default();
        let runtimes = expected
            .split(',')
            .filter(|it| ["pocl", "intel-opencl"].contains(it));
        assert!(found.len() >= runtimes.count(), "expected {expected}");
        for mut hardware in found {
            hardware.has_fine_svm = false;
            let context = Context::open(hardware).unwrap();
            assert_eq!(round_trip(context, &[]), Outcome::Done);
            let words = vec![7, 1, 2, 3];
            assert_eq!(round_trip(context, &words), Outcome::Report(words));
            assert_eq!(round_trip(context, &[]), Outcome::Done);
        }
    }

    /// Writes `words` to a report of four, as a kernel would.
    fn round_trip(context: &'static Context, words: &[u64]) -> Outcome {
        let queue = context.create_queue().unwrap();
        let report = Report::take(context, &queue, Layout::new::<[u64; 4]>()).unwrap();
        let Storage::Private(memory, _) = &report.storage else {
            panic!("the report is in shared memory");
        };
        // SAFETY: the words fit, and everything lives until the last command is over.
        unsafe {
            if !words.is_empty() {
                memory
                    .write(&queue, words.as_ptr().cast(), size_of_val(words))
                    .unwrap();
            }
            report.peek(&queue).unwrap().unwrap().wait().unwrap();
            report.finish(context).unwrap()
        }
    }
}

//! Lending the pool's threads to the host's own writes to a buffer.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tercet_bundle::Block;
use tercet_hal::Outcome;

use crate::Work;
use crate::job::Job;
use crate::load::Load;
use crate::pool::Pool;

/// Fewer bytes than this are not worth waking the workers for.
const MIN_BYTES: usize = 4 << 20;

type Write<'a> = dyn Fn(Range<usize>) + Sync + 'a;

/// Calls `write` with ranges that hold each of `len` elements once, and waits for that.
///
/// If they take many `bytes` and the pool is running and idle, each range goes to the thread that a launch
/// over the elements would give it to. The system puts a page near the thread that first touches it.
///
/// # Safety
/// `write` does not unwind.
pub unsafe fn spread(len: usize, bytes: usize, write: &Write<'_>) {
    let is_large = bytes >= MIN_BYTES && len > 1;
    let pool = is_large.then(Pool::running).flatten();
    let is_done = pool.filter(|pool| pool.threads() > 1).is_some_and(|pool| {
        // SAFETY: only the lifetime changes, and the pointer is followed only until the job is done.
        let work =
            Writes(unsafe { std::mem::transmute::<&Write<'_>, *const Write<'static>>(write) });
        // SAFETY: the work has `len` items, and this call outlasts the job if that is queued.
        let job = unsafe { Job::new(work, &Load::of_memory(len, bytes), pool.threads(), 0) };
        pool.run_if_idle(&(Arc::new(job) as Arc<Job>))
    });
    if !is_done {
        write(0..len);
    }
}

struct Writes(*const Write<'static>);

impl Work for Writes {
    unsafe fn run(&self, block: &Block) -> ControlFlow<()> {
        // SAFETY: the caller guarantees that the closure is alive.
        unsafe { (*self.0)(block.start[0]..block.end[0]) };
        ControlFlow::Continue(())
    }

    fn stack_bytes(&self) -> Option<usize> {
        None
    }

    fn outcome(&self) -> Outcome {
        Outcome::Done
    }
}

// SAFETY: it stands for a reference to a closure that is `Sync`.
unsafe impl Send for Writes {}
// SAFETY: the closure is `Sync`.
unsafe impl Sync for Writes {}

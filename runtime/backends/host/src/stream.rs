//! Streams over the pool.

use std::any::Any;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use tercet_bundle::Block;
use tercet_hal::{Error, Fence, Launch, Memory, Outcome, Progress, Result, Stream, now};
use tercet_triple::Backend;

use crate::device::Loaded;
use crate::fence::{Finished, PoolFence};
use crate::guard::Guarded;
use crate::job::Job;
use crate::load::Load;
use crate::pool::Pool;
use crate::{Program, Work, caller, panic};

pub(crate) struct PoolStream<P> {
    backend: Backend,
    pool: &'static Pool,
    is_timed: bool,
    program: PhantomData<fn() -> P>,
}

impl<P> PoolStream<P> {
    pub(crate) fn new(backend: Backend, pool: &'static Pool, is_timed: bool) -> Self {
        Self {
            backend,
            pool,
            is_timed,
            program: PhantomData,
        }
    }

    /// Queues `work`, or runs it here if the pool is idle and it is brief.
    ///
    /// # Safety
    /// `work` has the items of `load`, and what it points to lives until the fence is signalled.
    unsafe fn submit(&self, work: impl Work, load: &Load<'_>) -> Result<Box<dyn Fence>> {
        if panic::in_kernel() {
            return Err(self.refuse("a kernel cannot launch another kernel"));
        }
        if !(self.suits_caller(load) && self.pool.is_idle()) {
            // SAFETY: the caller's guarantees are those that a job needs, and no item has run.
            return Ok(unsafe { self.enqueue(work, load, 0, None) });
        }
        // SAFETY: the caller vouches for the work, and every earlier job is done.
        let fence = unsafe { self.run_here(work, load) };
        Ok(fence.unwrap_or_else(|| Box::new(Finished(Outcome::Done, None))))
    }

    fn suits_caller(&self, load: &Load<'_>) -> bool {
        load.is_brief || !self.pool.has_workers()
    }

    /// Runs `work` on this thread, and queues the rest if it proves long. There is no fence if it is
    /// complete, and has nothing to report.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit), and all that the work must follow is complete.
    unsafe fn run_here(&self, work: impl Work, load: &Load<'_>) -> Option<Box<dyn Fence>> {
        let start = self.is_timed.then(now);
        let threads = self.pool.has_workers().then(|| self.pool.threads());
        // SAFETY: the caller vouches for the work, which no other thread has.
        if let Some(first) = unsafe { caller::run(&work, load, threads) } {
            // SAFETY: as above, and `first` is the cut at which this thread stopped.
            return Some(unsafe { self.enqueue(work, load, first, start) });
        }
        match (work.outcome(), start) {
            (Outcome::Done, None) => None,
            (outcome, _) => Some(Box::new(Finished(outcome, start.map(|start| start..now())))),
        }
    }

    /// # Safety
    /// As for [`Job::new`], with the pool's threads.
    unsafe fn enqueue(
        &self,
        work: impl Work,
        load: &Load<'_>,
        first: usize,
        start: Option<Duration>,
    ) -> Box<dyn Fence> {
        let pool = self.pool;
        // SAFETY: the caller meets the same conditions.
        let mut job = unsafe { Job::new(work, load, pool.threads(), first) };
        if self.is_timed {
            job.time(start);
        }
        let job: Arc<Job> = Arc::new(job);
        pool.submit(&job);
        Box::new(PoolFence { pool, job })
    }

    fn address(&self, (memory, offset): (&dyn Memory, usize)) -> Result<*mut u8> {
        let address = memory
            .host_address()
            .map(|address| address.as_ptr().wrapping_add(offset));
        address.ok_or_else(|| self.refuse("the memory belongs to another device"))
    }

    fn refuse(&self, reason: &str) -> Error {
        Error::Unsupported {
            backend: self.backend,
            reason: reason.into(),
        }
    }
}

impl<P: Program> Stream for PoolStream<P> {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<Box<dyn Fence>> {
        let kernel = (launch.kernel as &dyn Any).downcast_ref::<Loaded<P>>();
        let kernel = kernel.ok_or_else(|| self.refuse("the kernel belongs to another device"))?;
        let load = Load::of_launch(launch, &kernel.pace, self.pool.threads());
        // SAFETY: the launch is of this kernel, and the caller keeps its arguments alive.
        let work = unsafe { kernel.launch(launch, self.pool.threads()) };
        let Some((table, guard)) = launch.guard else {
            // SAFETY: the caller keeps the arguments and buffers alive until the fence is signalled.
            return unsafe { self.submit(work, &load) };
        };
        let table = self.address((&*table.memory, table.offset))?.cast();
        // SAFETY: the caller keeps the arguments, buffers and status table alive until the fence is
        // signalled.
        unsafe { self.submit(Guarded { work, table, guard }, &load) }
    }

    unsafe fn launch_if_brief(&mut self, launch: &Launch<'_>) -> Progress {
        let Some(kernel) = (launch.kernel as &dyn Any).downcast_ref::<Loaded<P>>() else {
            return Progress::NotStarted;
        };
        let load = Load::of_launch(launch, &kernel.pace, self.pool.threads());
        if !self.suits_caller(&load) || panic::in_kernel() {
            return Progress::NotStarted;
        }
        // SAFETY: the launch is of this kernel, and the caller keeps its arguments alive.
        let work = unsafe { kernel.launch(launch, self.pool.threads()) };
        // SAFETY: the launch follows nothing, and the caller keeps its arguments and buffers until the
        // fence, if there is one.
        unsafe { self.run_here(work, &load) }.map_or(Progress::Done, Progress::Started)
    }

    unsafe fn upload(
        &mut self,
        to: (&dyn Memory, usize),
        from: *const u8,
        len: usize,
    ) -> Result<Box<dyn Fence>> {
        let to = self.address(to)?;
        // SAFETY: the caller keeps `len` bytes alive on both sides until the fence is signalled.
        unsafe { self.submit(Transfer { to, from }, &Load::of_memory(len, len)) }
    }

    unsafe fn download(
        &mut self,
        to: *mut u8,
        from: (&dyn Memory, usize),
        len: usize,
    ) -> Result<Box<dyn Fence>> {
        let from = self.address(from)?;
        // SAFETY: the caller keeps `len` bytes alive on both sides until the fence is signalled.
        unsafe { self.submit(Transfer { to, from }, &Load::of_memory(len, len)) }
    }

    unsafe fn copy(
        &mut self,
        to: (&dyn Memory, usize),
        from: (&dyn Memory, usize),
        len: usize,
    ) -> Result<Box<dyn Fence>> {
        // SAFETY: the source is host memory, which the caller keeps until the fence, as an upload
        // requires.
        unsafe { self.upload(to, self.address(from)?, len) }
    }

    fn mark(&mut self) -> Result<Box<dyn Fence>> {
        // SAFETY: the work points to nothing.
        unsafe { self.submit(Nothing, &Load::of_memory(1, 0)) }
    }

    fn native(&mut self) -> Result<*mut c_void> {
        Ok(ptr::null_mut())
    }

    fn wait_for(&mut self, _: &dyn Fence) -> Result<()> {
        // The fence's job is done, or is in the pool's queue, ahead of any that this stream adds.
        Ok(())
    }
}

struct Nothing;

impl Work for Nothing {
    unsafe fn run(&self, _: &Block) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn stack_bytes(&self) -> Option<usize> {
        None
    }

    fn outcome(&self) -> Outcome {
        Outcome::Done
    }
}

/// A copy, with one item for each byte.
struct Transfer {
    to: *mut u8,
    from: *const u8,
}

impl Work for Transfer {
    unsafe fn run(&self, block: &Block) -> ControlFlow<()> {
        let (start, len) = (block.start[0], block.end[0] - block.start[0]);
        // SAFETY: both sides hold these bytes, and no other block has them.
        unsafe { self.to.add(start).copy_from(self.from.add(start), len) };
        ControlFlow::Continue(())
    }

    fn stack_bytes(&self) -> Option<usize> {
        None
    }

    fn outcome(&self) -> Outcome {
        Outcome::Done
    }
}

// SAFETY: each thread copies bytes of its own.
unsafe impl Send for Transfer {}
// SAFETY: each thread copies different bytes.
unsafe impl Sync for Transfer {}

#[cfg(test)]
mod tests {
    use std::alloc::Layout;

    #[test]
    fn copies_on_different_streams_keep_their_order() {
        let device = crate::devices().unwrap().remove(0);
        let sent: Vec<u8> = (0..100_003_u32).map(|at| (at % 251) as u8).collect();
        let mut received = vec![0; sent.len()];
        let memory = device
            .allocate(Layout::for_value(&*sent), tercet_hal::MemoryKind::Device)
            .unwrap();
        let [mut first, mut second] = [(); 2].map(|()| device.create_stream(false).unwrap());
        // SAFETY: all three sides have this length, and outlive the wait.
        unsafe {
            let uploaded = first
                .upload((&*memory, 0), sent.as_ptr(), sent.len())
                .unwrap();
            second.wait_for(&*uploaded).unwrap();
            let downloaded = second.download(received.as_mut_ptr(), (&*memory, 0), sent.len());
            downloaded.unwrap().wait().unwrap();
            assert!(uploaded.is_signalled());
        }
        assert_eq!(received, sent);
    }
}

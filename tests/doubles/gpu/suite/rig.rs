//! One device with the test kernel and a buffer, driven through the HAL.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use tercet_hal::{
    Device, Fence, Graph, Kernel, Launch, Memory, MemoryKind, Outcome, Region, Result, Stream,
};

use crate::vendor;

/// Returns the kernel's result for `value`, with this `scale` and `addend`.
pub fn apply(value: u64, scale: u64, addend: u64) -> u64 {
    value * scale + addend + 400
}

/// Returns the result of one [`Rig::launch`] for `value`.
pub fn step(value: u64) -> u64 {
    apply(value, 2, 30)
}

/// What a launch borrows.
pub struct Job {
    pub kernel: Arc<dyn Kernel>,
    /// The buffer's index, the scale, and the addend, which is spilled.
    args: [u64; 3],
    buffer: Option<Region>,
    rows: usize,
}

impl Job {
    pub fn launch(&self) -> Launch<'_> {
        Launch {
            kernel: &*self.kernel,
            // SAFETY: they are the bytes of the array.
            args: unsafe {
                slice::from_raw_parts(self.args.as_ptr().cast::<MaybeUninit<u8>>(), 24)
            },
            buffers: slice::from_ref(&self.buffer),
            extent: [1, self.rows, 1],
            group: None,
            guard: None,
            may_wait_for_host: false,
        }
    }

    pub fn run(&self, stream: &mut dyn Stream) -> Result<Outcome> {
        // SAFETY: the job outlives the wait, and the double checks each access.
        unsafe { stream.launch(&self.launch()) }?.wait()
    }
}

/// The fences of a replay, which are waited for before its jobs can go.
pub struct Replay<'a> {
    fences: Vec<Box<dyn Fence>>,
    _jobs: &'a [Job],
}

impl<'a> Replay<'a> {
    pub fn start(
        stream: &mut dyn Stream,
        graph: &mut Option<Graph>,
        jobs: &'a [Job],
    ) -> Result<Self> {
        let launches = Vec::from_iter(jobs.iter().map(Job::launch));
        // SAFETY: each launch has scratch, so its fence waits when dropped, while the jobs are
        // borrowed. The double checks each access, and runs one command at a time.
        let fences = unsafe { stream.replay(graph, &launches) }?;
        assert_eq!(fences.len(), jobs.len());
        Ok(Self {
            fences,
            _jobs: jobs,
        })
    }

    pub fn wait(self) -> Result<Vec<Outcome>> {
        self.fences.iter().map(|fence| fence.wait()).collect()
    }
}

impl Drop for Replay<'_> {
    fn drop(&mut self) {
        self.fences.clear();
    }
}

pub struct Rig {
    pub device: Arc<dyn Device>,
    pub kernel: Arc<dyn Kernel>,
    pub buffer: Arc<dyn Memory>,
    len: usize,
}

impl Rig {
    pub fn new(index: usize, values: &[u64]) -> Result<Self> {
        let device = vendor::devices()?[index].clone();
        let buffer = device.allocate(Layout::for_value(values), MemoryKind::Device)?;
        let mut stream = device.create_stream(false)?;
        // SAFETY: both sides hold the bytes, and live until the wait is over.
        unsafe { stream.upload((&*buffer, 0), values.as_ptr().cast(), size_of_val(values)) }?
            .wait()?;
        Ok(Self {
            kernel: device.load(vendor::kernel(index))?,
            device,
            buffer,
            len: values.len(),
        })
    }

    /// A launch over these rows of the buffer.
    pub fn job(&self, rows: Range<usize>, scale: u64, addend: u64) -> Job {
        self.job_in(&self.buffer, rows, scale, addend)
    }

    pub fn job_in(
        &self,
        memory: &Arc<dyn Memory>,
        rows: Range<usize>,
        scale: u64,
        addend: u64,
    ) -> Job {
        let region = Region {
            memory: memory.clone(),
            offset: rows.start * 8,
            len: rows.len() * 8,
        };
        Job {
            kernel: self.kernel.clone(),
            args: [0, scale, addend],
            buffer: Some(region),
            rows: rows.len(),
        }
    }

    /// # Safety
    /// The rig lives until the fence is signalled.
    pub unsafe fn launch(&self, stream: &mut dyn Stream, rows: usize) -> Result<Box<dyn Fence>> {
        static ARGS: [u64; 3] = [0, 2, 30];
        let job = self.job(0..rows, 2, 30);
        // SAFETY: the caller keeps the rig alive until the fence is signalled, and the arguments are
        // static. The double checks each access.
        unsafe {
            let args = slice::from_raw_parts(ARGS.as_ptr().cast(), size_of_val(&ARGS));
            stream.launch(&Launch {
                args,
                ..job.launch()
            })
        }
    }

    pub fn read(&self, stream: &mut dyn Stream) -> Result<Vec<u64>> {
        let mut values = vec![0; self.len];
        let to = values.as_mut_ptr().cast();
        // SAFETY: both sides hold the bytes, and live until the wait is over.
        unsafe { stream.download(to, (&*self.buffer, 0), self.len * 8) }?.wait()?;
        Ok(values)
    }
}

/// Launches on one stream, and reads the result on another.
pub fn round_trip(device: usize) -> Result<()> {
    let values: Vec<u64> = (100..400).collect();
    let rig = Rig::new(device, &values)?;
    let (mut first, mut second) = (
        rig.device.create_stream(false)?,
        rig.device.create_stream(false)?,
    );
    // SAFETY: the fence is waited for on every path.
    let launched = unsafe { rig.launch(&mut *first, values.len()) }?;
    let found = (second.wait_for(&*launched)).and_then(|()| rig.read(&mut *second));
    launched.is_signalled();
    let outcome = launched.wait();
    let (found, outcome) = (found?, outcome?);
    assert_eq!(outcome, Outcome::Done);
    assert_eq!(found, Vec::from_iter(values.into_iter().map(step)));
    Ok(())
}

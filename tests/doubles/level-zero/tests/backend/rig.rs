//! One device with the test kernel and a buffer, driven through the HAL. The OpenCL back end's
//! tests use this file too.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::sync::Arc;

use tercet_hal::{
    Device, Fence, Group, Kernel, Launch, MemoryKind, Outcome, Region, Result, Stream,
};

use crate::kernel::{Body, code, image, spirv};
use crate::probes::queued_commands;

/// The buffer's index, the scale, and the word that is spilled.
static ARGS: [u64; 3] = [0, 2, 30];

/// Returns the result of one launch of [`Body::Step`] for `value`.
pub fn step(value: u64) -> u64 {
    value * 2 + 30 + 400
}

pub struct Rig {
    pub device: Arc<dyn Device>,
    pub body: Body,
    pub kernel: Arc<dyn Kernel>,
    pub buffer: Region,
}

impl Rig {
    pub fn new(device: Arc<dyn Device>, body: Body, value: u64) -> Result<Self> {
        let rig = Self {
            kernel: device.load(code(image(spirv(body, 2))))?,
            buffer: allocate(&*device, 8, MemoryKind::Device)?,
            device,
            body,
        };
        write(&mut *rig.stream()?, &rig.buffer, value)?;
        Ok(rig)
    }

    pub fn stream(&self) -> Result<Box<dyn Stream>> {
        self.device.create_stream(false)
    }

    /// Returns the value and the outcome after one launch on `value`, which is not zero.
    pub fn expected(&self, value: u64) -> (u64, Outcome) {
        match self.body {
            Body::Step | Body::Linked => (step(value), Outcome::Report(vec![value, step(value)])),
            _ => (value, Outcome::Done),
        }
    }

    /// # Safety
    /// As for [`launch_on`](Self::launch_on).
    pub unsafe fn launch(&self, stream: &mut dyn Stream, groups: usize) -> Result<Box<dyn Fence>> {
        // SAFETY: the caller keeps the rig, and so its buffer, alive until the fence is signalled.
        unsafe { self.launch_on(stream, &self.buffer, groups) }
    }

    /// # Safety
    /// As for [`launch`], and only an empty kernel has several groups.
    pub unsafe fn launch_on(
        &self,
        stream: &mut dyn Stream,
        buffer: &Region,
        groups: usize,
    ) -> Result<Box<dyn Fence>> {
        let buffers = [Some(buffer.clone())];
        // SAFETY: `ARGS` suits the kernel, and the caller keeps the kernel and the buffer alive until
        // the fence is signalled.
        unsafe { launch(stream, &*self.kernel, &ARGS, &buffers, groups) }
    }
}

/// Launches groups of one item.
///
/// # Safety
/// The arguments suit the kernel, which with the buffers lives until the fence is signalled.
pub unsafe fn launch(
    stream: &mut dyn Stream,
    kernel: &dyn Kernel,
    args: &'static [u64; 3],
    buffers: &[Option<Region>],
    groups: usize,
) -> Result<Box<dyn Fence>> {
    let group = Group {
        items: 1,
        is_implicit: false,
        sub_group_size: 1,
        local_bytes: 16,
    };
    // SAFETY: the caller guarantees that the arguments suit the kernel, and that the kernel and buffers
    // outlive the launch. Three words are 24 bytes.
    unsafe {
        stream.launch(&Launch {
            kernel,
            args: &*args.as_ptr().cast::<[MaybeUninit<u8>; 24]>(),
            buffers,
            extent: [groups, 1, 1],
            group: Some(group),
            guard: None,
            may_wait_for_host: false,
        })
    }
}

pub fn allocate(device: &dyn Device, len: usize, kind: MemoryKind) -> Result<Region> {
    let memory = device.allocate(Layout::from_size_align(len, 8).unwrap(), kind)?;
    let offset = 0;
    Ok(Region {
        memory,
        offset,
        len,
    })
}

/// The word at `offset` in a whole allocation.
pub fn word_at(whole: &Region, offset: usize) -> Region {
    assert!(offset + 8 <= whole.len);
    let (memory, len) = (Arc::clone(&whole.memory), 8);
    Region {
        memory,
        offset,
        len,
    }
}

pub fn write(stream: &mut dyn Stream, to: &Region, value: u64) -> Result<()> {
    let to = (&*to.memory, to.offset);
    // SAFETY: both sides hold a word, and live until the wait is over.
    let fence = unsafe { stream.upload(to, (&raw const value).cast(), 8) }?;
    fence.wait().map(drop)
}

pub fn read(stream: &mut dyn Stream, from: &Region) -> Result<u64> {
    let (mut value, from) = (0, (&*from.memory, from.offset));
    // SAFETY: both sides hold a word, and live until the wait is over.
    unsafe { stream.download((&raw mut value).cast(), from, 8) }?.wait()?;
    Ok(value)
}

/// Waits for the only queued work, and asserts that it has finished even if starting or waiting failed.
#[track_caller]
pub fn finish(started: &Result<Box<dyn Fence>>) -> Result<Outcome> {
    let outcome = started.as_ref().map_err(Clone::clone);
    let outcome = outcome.and_then(|fence| fence.wait());
    assert_eq!(queued_commands(), 0, "work outlasted {outcome:?}");
    outcome
}

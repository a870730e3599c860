//! One device with the test kernel and a buffer, driven through the HAL.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::sync::Arc;

use tercet_backend_level_zero::devices;
use tercet_hal::{Device, Fence, Group, Kernel, Launch, Memory, Outcome, Result, Stream};

use crate::kernel::{Body, code, image, spirv};

/// The buffer's index, the scale, and the word that is spilled.
#[repr(align(8))]
struct Args([MaybeUninit<u8>; 24]);

static ARGS: Args = {
    let mut bytes = [MaybeUninit::new(0); 24];
    bytes[8] = MaybeUninit::new(2);
    bytes[16] = MaybeUninit::new(30);
    Args(bytes)
};

/// What one launch of [`Body::Step`] makes of a value.
pub fn step(value: u64) -> u64 {
    value * 2 + 30 + 400
}

pub struct Rig {
    pub device: Arc<dyn Device>,
    pub kernel: Arc<dyn Kernel>,
    pub buffer: Arc<dyn Memory>,
}

impl Rig {
    pub fn new(device: usize, body: Body, value: u64) -> Result<Self> {
        let device = devices()?[device].clone();
        let rig = Self {
            kernel: device.load(code(image(spirv(body, 2))))?,
            buffer: device.allocate(Layout::new::<u64>())?,
            device,
        };
        rig.write(value)?;
        Ok(rig)
    }

    /// Launches groups of one item.
    ///
    /// # Safety
    /// The rig lives until the fence is signalled, and only an empty kernel has several groups.
    pub unsafe fn launch(&self, stream: &mut dyn Stream, groups: usize) -> Result<Box<dyn Fence>> {
        let launch = Launch {
            kernel: &*self.kernel,
            args: &ARGS.0,
            buffers: std::slice::from_ref(&self.buffer),
            extent: [groups, 1, 1],
            group: Some(Group {
                items: 1,
                row_items: 1,
                sub_group_size: 1,
                local_bytes: 16,
            }),
        };
        // SAFETY: the caller's promise. The double runs one command at a time.
        unsafe { stream.launch(&launch) }
    }

    pub fn write(&self, value: u64) -> Result<()> {
        let mut stream = self.device.create_stream()?;
        // SAFETY: both sides hold a word, and live until the wait is over.
        unsafe { stream.upload(&*self.buffer, (&raw const value).cast(), 8) }?
            .wait()
            .map(drop)
    }

    pub fn read(&self, stream: &mut dyn Stream) -> Result<u64> {
        let mut value = 0;
        // SAFETY: both sides hold a word, and live until the wait is over.
        unsafe { stream.download((&raw mut value).cast(), &*self.buffer, 8) }?.wait()?;
        Ok(value)
    }
}

/// Launches on one stream, and reads the result on another. The empty kernel gets more groups
/// than device 1 takes in a grid.
pub fn round_trip(device: usize, body: Body) -> Result<()> {
    let (groups, expected) = match body {
        Body::Step => (1, (step(7), Outcome::Report(vec![7, 0]))),
        _ => (70_000, (7, Outcome::Done)),
    };
    let rig = Rig::new(device, body, 7)?;
    let (mut first, mut second) = (rig.device.create_stream()?, rig.device.create_stream()?);
    // SAFETY: the fence is waited for on every path.
    let launched = unsafe { rig.launch(&mut *first, groups) }?;
    launched.is_signalled();
    let found = (second.wait_for(&*launched)).and_then(|()| rig.read(&mut *second));
    let outcome = launched.wait();
    assert_eq!((found?, outcome?), expected);
    Ok(())
}

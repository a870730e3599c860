//! One device with the test kernel and a buffer, driven through the HAL.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::sync::Arc;

use tercet_hal::{
    Device, Fence, Kernel, Launch, Memory, MemoryKind, Outcome, Region, Result, Stream,
};

use crate::fixture::{code, code_object};

/// The buffer's index, the scale, and the word that is spilled.
#[repr(align(8))]
struct Args([MaybeUninit<u8>; 24]);

static ARGS: Args = {
    let mut bytes = [MaybeUninit::new(0); 24];
    bytes[8] = MaybeUninit::new(2);
    bytes[16] = MaybeUninit::new(30);
    Args(bytes)
};

/// What one launch makes of a value.
pub fn step(value: u64) -> u64 {
    value * 2 + 30 + 400
}

pub struct Rig {
    pub device: Arc<dyn Device>,
    pub kernel: Arc<dyn Kernel>,
    buffer: Arc<dyn Memory>,
    len: usize,
}

impl Rig {
    pub fn new(index: usize, values: &[u64]) -> Result<Self> {
        let device = tercet_backend_hip::devices()?[index].clone();
        let buffer = device.allocate(Layout::for_value(values), MemoryKind::Device)?;
        let mut stream = device.create_stream(false)?;
        // SAFETY: both sides hold the bytes, and live until the wait is over.
        unsafe { stream.upload((&*buffer, 0), values.as_ptr().cast(), size_of_val(values)) }?
            .wait()?;
        Ok(Self {
            kernel: device.load(code(code_object(index, &[])))?,
            device,
            buffer,
            len: values.len(),
        })
    }

    /// # Safety
    /// The rig lives until the fence is signalled.
    pub unsafe fn launch(&self, stream: &mut dyn Stream, rows: usize) -> Result<Box<dyn Fence>> {
        let launch = Launch {
            kernel: &*self.kernel,
            args: &ARGS.0,
            buffers: &[Some(Region {
                memory: self.buffer.clone(),
                offset: 0,
                len: self.len * 8,
            })],
            extent: [1, rows, 1],
            group: None,
        };
        // SAFETY: the caller's promise. The double checks each access.
        unsafe { stream.launch(&launch) }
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

//! What the tests share.

mod double;
mod process;

use std::sync::mpsc;

use tercet::Result;
use tercet::prelude::*;

pub use double::Double;
pub use process::{child, if_child};

/// Runs `test` with a fresh queue on each device.
pub fn on_every_device(test: impl Fn(&Queue) -> Result<()>) {
    for device in Device::all() {
        println!("on {device:?}");
        let queue = Queue::on(&device).unwrap();
        test(&queue).and_then(|()| queue.wait()).unwrap();
    }
}

pub fn host() -> Queue {
    Queue::on(&"host".parse().unwrap()).unwrap()
}

pub fn has_own_memory(device: &Device) -> bool {
    !matches!(device.backend(), Backend::Host | Backend::Cpu)
}

/// The `add` that makes the kernels panic.
pub const PANIC: u32 = u32::MAX;

#[kernel]
pub fn mix(add: u32, from: &u32, to: &mut u32) {
    assert!(add != PANIC, "asked to");
    *to = to.wrapping_mul(3).wrapping_add(*from).wrapping_add(add);
}

#[kernel]
pub fn bump(add: u32, x: &mut u32) {
    assert!(add != PANIC, "asked to");
    *x = x.wrapping_add(add);
}

pub fn mixed(queue: &Queue, add: u32, from: &Span<u32>, to: &mut Span<u32>) -> Result<Event> {
    mix::launch(queue, to.len(), add, from.each(), to.each_mut())
}

pub fn bumped(queue: &Queue, add: u32, x: &mut Span<u32>) -> Result<Event> {
    bump::launch(queue, x.len(), add, x.each_mut())
}

/// A host task that lasts until this is dropped.
pub struct Gate {
    _open: mpsc::Sender<()>,
    pub event: Event,
}

impl Gate {
    pub fn over(queue: &Queue, elements: &mut Span<u32>) -> Result<Self> {
        let (_open, opened) = mpsc::channel();
        let event = queue.host_task(elements, move |_| _ = opened.recv())?;
        Ok(Self { _open, event })
    }
}

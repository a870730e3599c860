//! The commands that a device with memory of its own is given. It logs them and runs nothing.

use std::alloc::Layout;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tercet_hal::{self as hal, Code, DeviceInfo, Fence, Kernel, Launch, Memory, Outcome, Stream};

use crate::{Backend, Buffer, Capabilities, Device, DeviceKind, Error, Event, Queue, lock};

/// A device, and each of its streams.
#[derive(Clone)]
struct Recorder {
    info: DeviceInfo,
    log: Arc<Mutex<Vec<&'static str>>>,
    is_broken: Arc<AtomicBool>,
}

/// Memory and kernels.
struct Handle;

/// A command that ends only when it is waited for.
struct Command(hal::Result<Outcome>);

impl Recorder {
    fn new() -> (Self, Queue) {
        let info = DeviceInfo {
            backend: Backend::Cuda,
            name: "recorder".into(),
            driver: String::new(),
            kind: DeviceKind::Gpu,
            target: None,
            capabilities: Capabilities::IEEE,
            uses_host_memory: false,
            unusable: None,
        };
        let recorder = Self {
            info,
            log: Arc::default(),
            is_broken: Arc::default(),
        };
        let device = Device::new(Arc::new(recorder.clone()), 0);
        (recorder, Queue::on(&device).unwrap())
    }

    /// The commands since the last call.
    fn commands(&self) -> String {
        std::mem::take(&mut *lock(&self.log)).join(" ")
    }

    fn record(&self, command: &'static str) -> hal::Result<Box<dyn Fence>> {
        lock(&self.log).push(command);
        let is_broken = self.is_broken.load(Ordering::Relaxed);
        Ok(Box::new(Command(if is_broken {
            Err(lost())
        } else {
            Ok(Outcome::Done)
        })))
    }
}

impl hal::Device for Recorder {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, _: Layout) -> hal::Result<Arc<dyn Memory>> {
        lock(&self.log).push("allocate");
        Ok(Arc::new(Handle))
    }

    fn load(&self, _: Code) -> hal::Result<Arc<dyn Kernel>> {
        lock(&self.log).push("load");
        Ok(Arc::new(Handle))
    }

    fn create_stream(&self) -> hal::Result<Box<dyn Stream>> {
        Ok(Box::new(self.clone()))
    }
}

impl Stream for Recorder {
    unsafe fn launch(&mut self, _: &Launch<'_>) -> hal::Result<Box<dyn Fence>> {
        self.record("launch")
    }

    unsafe fn upload(
        &mut self,
        _: &dyn Memory,
        _: *const u8,
        _: usize,
    ) -> hal::Result<Box<dyn Fence>> {
        self.record("upload")
    }

    unsafe fn download(
        &mut self,
        _: *mut u8,
        _: &dyn Memory,
        _: usize,
    ) -> hal::Result<Box<dyn Fence>> {
        self.record("download")
    }

    fn wait_for(&mut self, _: &dyn Fence) -> hal::Result<()> {
        self.record("wait_for").map(drop)
    }
}

impl Memory for Handle {}

impl Kernel for Handle {
    fn limits(&self) -> hal::GroupLimits {
        hal::GroupLimits::new(1, 0)
    }
}

impl Fence for Command {
    fn is_signalled(&self) -> bool {
        false
    }

    fn wait(&self) -> hal::Result<Outcome> {
        self.0.clone()
    }
}

fn lost() -> hal::Error {
    hal::Error::Unsupported {
        backend: Backend::Cuda,
        reason: "the device is lost".into(),
    }
}

fn read(queue: &Queue, buffer: &Buffer<u8>) -> Event {
    queue.parallel_for(1, buffer, |_, _| {}).unwrap()
}

fn write(queue: &Queue, buffer: &mut Buffer<u8>) -> Event {
    queue.parallel_for(1, buffer.each_mut(), |_, _| {}).unwrap()
}

#[test]
fn a_buffer_is_copied_only_where_it_is_stale() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(1, 0));
    write(&queue, &mut x);
    write(&queue, &mut x);
    assert_eq!(gpu.commands(), "load allocate upload launch launch");
    x.to_vec().unwrap();
    read(&queue, &x);
    x.to_vec().unwrap();
    assert_eq!(gpu.commands(), "download load launch");
    write(&queue, &mut x);
    x.fill(1);
    write(&queue, &mut x);
    assert_eq!(gpu.commands(), "launch upload launch");
}

#[test]
fn another_queue_waits_on_the_device_and_another_device_on_the_host() {
    let ((gpu, first), (other_gpu, far)) = (Recorder::new(), Recorder::new());
    let (second, mut x) = (Queue::on(first.device()).unwrap(), Buffer::filled(1, 0));
    write(&first, &mut x);
    read(&first, &x);
    gpu.commands();
    read(&first, &x);
    let writer = write(&second, &mut x);
    assert_eq!(gpu.commands(), "launch wait_for wait_for launch");

    let reader = read(&far, &x);
    assert!(writer.is_complete() && !reader.is_complete());
    assert_eq!(other_gpu.commands(), "load allocate upload launch");
    write(&first, &mut x);
    assert!(reader.is_complete());
    assert_eq!(gpu.commands(), "download launch");
}

#[test]
fn a_launch_blocks_only_when_too_many_are_in_flight() {
    let ((_, queue), x) = (Recorder::new(), Buffer::filled(1, 0));
    let events: Vec<Event> = (0..1030).map(|_| read(&queue, &x)).collect();
    assert_eq!(
        events.iter().position(|event| !event.is_complete()),
        Some(6)
    );
}

#[test]
fn data_that_a_driver_lost_can_only_be_overwritten() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(1, 0));
    write(&queue, &mut x);
    gpu.is_broken.store(true, Ordering::Relaxed);
    write(&queue, &mut x);
    gpu.is_broken.store(false, Ordering::Relaxed);
    assert_eq!(write(&queue, &mut x).wait(), Err(Error::Backend(lost())));
    assert_eq!(x.clear_error(), Err(Error::Backend(lost())));
    assert_eq!(x.to_vec(), Err(Error::Backend(lost())));
    x.fill(3);
    assert_eq!(x.to_vec(), Ok(vec![3]));
}

//! A device that runs each launch on a thread of the [model](crate::schedule::sync::model).
//!
//! It keeps only the order that the scheduler asks for, so a missing dependency is a wrong result.

use std::alloc::Layout;
use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::time::Duration;

use tercet_bundle::Block;
use tercet_hal::{self as hal, Code, DeviceInfo, Fence, HostMemory, Launch, Memory, Outcome};

use super::recorder::{device_info, lost};
use crate::schedule::sync::{OnceLock, model};
use crate::{Device, MemoryKind};

/// A launch over this many items is reported to have panicked. Shuttle would stop at a real panic.
pub(super) const PANICS: usize = 2;

struct Simulator(DeviceInfo);

struct Kernel(hal::RustEntry);

/// The commands that the stream's next one follows.
#[derive(Default)]
struct Stream(Vec<Arc<OnceLock<Outcome>>>);

struct Signal {
    outcome: Arc<OnceLock<Outcome>>,
    is_waited_for: AtomicBool,
}

pub(super) fn new_device() -> Device {
    let info = DeviceInfo {
        uses_host_memory: true,
        ..device_info()
    };
    Device::new(Arc::new(Simulator(info)), 0)
}

impl hal::Device for Simulator {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn allocate(&self, layout: Layout, _: MemoryKind) -> hal::Result<Arc<dyn Memory>> {
        Ok(Arc::new(HostMemory::new(layout).unwrap()))
    }

    fn load(&self, code: Code) -> hal::Result<Arc<dyn hal::Kernel>> {
        match code {
            Code::Rust(entry, _) => Ok(Arc::new(Kernel(entry))),
            _ => Err(lost()),
        }
    }

    fn create_stream(&self, _: bool) -> hal::Result<Box<dyn hal::Stream>> {
        Ok(Box::<Stream>::default())
    }

    fn native(&self) -> hal::Result<hal::NativeDevice> {
        Err(lost())
    }

    unsafe fn adopt_memory(&self, _: NonNull<c_void>, _: usize) -> hal::Result<Arc<dyn Memory>> {
        Err(lost())
    }

    unsafe fn adopt_stream(&self, _: *mut c_void) -> hal::Result<Box<dyn hal::Stream>> {
        Err(lost())
    }
}

impl hal::Kernel for Kernel {
    fn limits(&self) -> hal::GroupLimits {
        hal::GroupLimits::new(1, 0)
    }
}

type Offset<'a> = (&'a dyn Memory, usize);
type Started = hal::Result<Box<dyn Fence>>;

impl Stream {
    fn enqueue(&mut self, command: impl FnOnce() -> Outcome + Send + 'static) -> Started {
        let outcome = Arc::new(OnceLock::new());
        let earlier = std::mem::replace(&mut self.0, vec![Arc::clone(&outcome)]);
        let signal = Arc::clone(&outcome);
        model::spawn(move || {
            earlier.iter().for_each(|command| _ = command.wait());
            signal.get_or_init(command);
        });
        let is_waited_for = AtomicBool::new(false);
        Ok(Box::new(Signal {
            outcome,
            is_waited_for,
        }))
    }
}

/// A pointer that may go to the device's thread.
fn address((memory, offset): Offset<'_>) -> AtomicPtr<u8> {
    AtomicPtr::new(memory.host_address().unwrap().as_ptr().wrapping_add(offset))
}

impl hal::Stream for Stream {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Started {
        let &Kernel(entry) = (launch.kernel as &dyn Any).downcast_ref().unwrap();
        let args = AtomicPtr::new(launch.args.as_ptr().cast::<u8>().cast_mut());
        let (table, guard) = launch.guard.unwrap();
        let (table, end) = (address((&*table.memory, 0)), launch.extent);
        self.enqueue(move || {
            let table = table.into_inner().cast::<AtomicU32>();
            // SAFETY: a device never frees its table, which has every slot that a guard names.
            let status = |slot: u16| unsafe { &*table.add(slot.into()) };
            let is_poisoned = (guard.feeders.iter()).any(|&slot| status(slot).load(Relaxed) != 0);
            if is_poisoned || end[0] == PANICS {
                status(guard.own).store(1, Relaxed);
            } else if !guard.is_check_only {
                let start = [0; 3];
                // SAFETY: the scheduler keeps the arguments until the fence, and this is every item.
                unsafe { entry(args.into_inner(), &Block { start, end }, &Cell::new(start)) };
            }
            if is_poisoned || end[0] != PANICS {
                return Outcome::Done;
            }
            Outcome::Panicked(hal::RustPanic {
                item: [0; 3],
                location: None,
                message: "simulated".into(),
            })
        })
    }

    unsafe fn upload(&mut self, to: Offset<'_>, from: *const u8, len: usize) -> Started {
        let (to, from) = (address(to), AtomicPtr::new(from.cast_mut()));
        self.enqueue(move || {
            // SAFETY: the caller keeps `len` bytes on both sides until the fence.
            unsafe { to.into_inner().copy_from(from.into_inner(), len) };
            Outcome::Done
        })
    }

    unsafe fn download(&mut self, _: *mut u8, _: Offset<'_>, _: usize) -> Started {
        Err(lost())
    }

    unsafe fn copy(&mut self, to: Offset<'_>, from: Offset<'_>, len: usize) -> Started {
        // SAFETY: the source is host memory, which the caller keeps as an upload needs.
        unsafe { self.upload(to, address(from).into_inner(), len) }
    }

    fn mark(&mut self) -> Started {
        self.enqueue(|| Outcome::Done)
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> hal::Result<()> {
        let signal: &Signal = (fence as &dyn Any).downcast_ref().unwrap();
        self.0.push(Arc::clone(&signal.outcome));
        Ok(())
    }

    fn native(&mut self) -> hal::Result<*mut c_void> {
        Ok(ptr::null_mut())
    }
}

impl Fence for Signal {
    fn is_signalled(&self) -> bool {
        self.outcome.get().is_some()
    }

    fn wait(&self) -> hal::Result<Outcome> {
        assert!(!self.is_waited_for.swap(true, Relaxed), "a second wait");
        Ok(self.outcome.wait().clone())
    }

    fn times(&self) -> hal::Result<Option<Range<Duration>>> {
        Ok(None)
    }
}

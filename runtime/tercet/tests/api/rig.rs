//! What the tests share.

use std::ffi::{CString, c_char};
use std::process::{self, Command};
use std::sync::mpsc;
use std::{env, ptr, thread};

use libloading::Library;
use tercet::Result;
use tercet::prelude::*;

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

const CASE: &str = "TERCET_TEST_CASE";
/// Tells a child that got to its end from one that ran no test.
const FINISHED: i32 = 42;

/// In a child, runs `body` with the child's case, and exits.
pub fn if_child(body: impl FnOnce(&str) -> Result<()>) {
    if let Ok(case) = env::var(CASE) {
        body(&case).unwrap();
        process::exit(FINISHED);
    }
}

/// Runs the calling test again in a new process, which must finish, and gives its stderr.
#[track_caller]
pub fn child(case: &str, variables: &[(&str, &str)]) -> String {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .env(CASE, case)
        // The cache would change which calls a driver gets.
        .env("TERCET_CACHE_MIB", "0")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(
        output.status.code(),
        Some(FINISHED),
        "{case} with {variables:?}: {}: {errors}",
        output.status
    );
    errors
}

/// A device whose driver is a test double.
pub struct Double {
    pub device: Device,
    library: Library,
}

impl Double {
    /// One for each back end that has one.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::from_iter(Device::all().iter().filter_map(Self::of));
        all.dedup_by_key(|it| it.device.backend());
        let expected = env::var("TERCET_TEST_EXPECT").unwrap_or_default();
        for backend in expected
            .split(',')
            .flat_map(|it| it.strip_suffix("-double"))
        {
            let is_found = all.iter().any(|it| it.device.backend().name() == backend);
            assert!(is_found, "the {backend} double is missing");
        }
        all
    }

    pub fn of(device: &Device) -> Option<Self> {
        let name = match device.backend() {
            _ if !device.name().contains("(test double)") => return None,
            Backend::Cuda => "libcuda.so.1",
            Backend::Hip => "libamdhip64.so.6",
            _ => "libze_loader.so.1",
        };
        // SAFETY: the back end has loaded it already.
        let library = unsafe { Library::new(name) }.unwrap();
        let device = device.clone();
        Some(Self { device, library })
    }

    /// The name of one of its settings.
    pub fn variable(&self, setting: &str) -> String {
        let backend = self.device.backend().name().replace('-', "_");
        format!("TERCET_{}_DOUBLE_{setting}", backend.to_uppercase())
    }

    pub fn live_bytes(&self) -> usize {
        type Probe = extern "C" fn() -> usize;
        // SAFETY: that is its type.
        unsafe { self.library.get::<Probe>(b"tercet_double_live_bytes") }.unwrap()()
    }

    /// How often one function has been called, or else all of them.
    pub fn calls(&self, name: Option<&str>) -> usize {
        type Probe = unsafe extern "C" fn(*const c_char) -> usize;
        let name = name.map(|it| CString::new(it).unwrap());
        let name = name.as_ref().map_or(ptr::null(), |it| it.as_ptr());
        // SAFETY: that is its type, and the name is null or ends with a NUL.
        unsafe { self.library.get::<Probe>(b"tercet_double_calls").unwrap()(name) }
    }
}

//! Letting pending work finish when the process exits.
//!
//! A CPU runtime compiles and runs kernels on threads of its own, and they crash if its static
//! destructors run meanwhile.

use std::sync::{Arc, Mutex, Weak};

use opencl3::command_queue::finish;
use tercet_hal::driver::lock;

use crate::PROCESS;
use crate::handle::Handle;

static QUEUES: Mutex<Vec<Weak<Handle>>> = Mutex::new(Vec::new());

/// Has `queue` drained at exit, if it is still alive then.
pub(crate) fn watch(queue: &Arc<Handle>) {
    let mut queues = lock(&QUEUES);
    queues.retain(|queue| queue.strong_count() > 0);
    queues.push(Arc::downgrade(queue));
}

/// Puts the draining ahead of every destructor that the driver has registered so far.
pub(crate) fn arm() {
    // SAFETY: the handler does not unwind, and may run any number of times.
    unsafe { libc::atexit(drain) };
}

extern "C" fn drain() {
    if PROCESS.check().is_ok() {
        let queues = std::mem::take(&mut *lock(&QUEUES));
        for queue in queues.iter().filter_map(Weak::upgrade) {
            let _ = finish(queue.raw());
        }
    }
}

//! Keeping a forked child away from its parent's drivers, and an exit handler from one that has shut down.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tercet_triple::Backend;

use crate::{Error, Result};

/// How many forks lie between this process and the first that opened a driver.
static GENERATION: AtomicU64 = AtomicU64::new(0);
const UNCLAIMED: u64 = u64::MAX;
const SHUT_DOWN: u64 = u64::MAX - 1;

/// The fork generation: a number that differs between a process and any child that it forks from
/// now on.
#[inline]
pub fn generation() -> u64 {
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    if !IS_COUNTING.load(Ordering::Relaxed) && !IS_COUNTING.swap(true, Ordering::Relaxed) {
        count_forks();
    }
    GENERATION.load(Ordering::Relaxed)
}

/// Records which process opened a driver.
///
/// A child of `fork` has none of the driver's threads, and its locks may be held for ever, so any
/// call can hang there, a release included. After the driver's static destructors, any call can crash.
#[derive(Debug)]
pub struct ForkGuard {
    backend: Backend,
    owner: AtomicU64,
}

impl ForkGuard {
    /// A guard for a driver that is not open yet.
    pub const fn new(backend: Backend) -> Self {
        let owner = AtomicU64::new(UNCLAIMED);
        Self { backend, owner }
    }

    /// Succeeds if this process may call the driver. The first process to ask owns it.
    #[inline]
    pub fn check(&self) -> Result<()> {
        let generation = GENERATION.load(Ordering::Relaxed);
        if self.owner.load(Ordering::Relaxed) == generation {
            return Ok(());
        }
        self.claim(generation)
    }

    /// Makes [`check`](Self::check) fail from just before `exit` runs the destructors that the
    /// driver has added so far. Call it after anything that makes the driver load more of itself.
    pub fn shut_down_at_exit(&'static self) {
        #[cfg(all(unix, not(miri)))]
        {
            use std::ffi::{c_int, c_void};

            unsafe extern "C" {
                fn __cxa_atexit(
                    handler: unsafe extern "C" fn(*const c_void),
                    data: *const c_void,
                    library: *const c_void,
                ) -> c_int;
            }
            /// # Safety
            /// `guard` came from a `&'static ForkGuard`.
            unsafe extern "C" fn shut_down(guard: *const c_void) {
                // SAFETY: the caller passes what was registered, which is such a reference.
                let guard = unsafe { &*guard.cast::<ForkGuard>() };
                if guard.check().is_ok() {
                    crate::exit::stop_background();
                    guard.owner.store(SHUT_DOWN, Ordering::Relaxed);
                }
            }
            // SAFETY: the handler gets this guard back, does not unwind, and may run many times. Its
            // code stays loaded, since the guard has been claimed.
            unsafe { __cxa_atexit(shut_down, std::ptr::from_ref(self).cast(), std::ptr::null()) };
        }
    }

    /// Makes a forked child that calls `exit` end before any destructor that the driver has added
    /// so far, since those may wait for threads that the child lacks.
    pub fn end_children_at_exit(&'static self) {
        // Only glibc tells a handler the exit status.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            use std::ffi::c_int;

            type Handler = extern "C" fn(c_int, &'static ForkGuard);
            #[allow(improper_ctypes, reason = "C only hands the guard's address back")]
            unsafe extern "C" {
                fn on_exit(handler: Handler, data: *const std::ffi::c_void) -> c_int;
            }
            extern "C" fn leave(status: c_int, guard: &'static ForkGuard) {
                if guard.check().is_err() && guard.owner.load(Ordering::Relaxed) != SHUT_DOWN {
                    // SAFETY: null means every stream, and the process is ending anyway.
                    unsafe {
                        libc::fflush(std::ptr::null_mut());
                        libc::_exit(status);
                    }
                }
            }
            // SAFETY: the handler gets this guard back, does not unwind, and may run many times.
            unsafe { on_exit(leave, std::ptr::from_ref(self).cast()) };
        }
    }

    #[cold]
    fn claim(&self, generation: u64) -> Result<()> {
        let order = Ordering::Relaxed;
        match (self.owner).compare_exchange(UNCLAIMED, generation, order, order) {
            Ok(_) => {
                self::generation();
                crate::stay_loaded();
            }
            Err(owner) if owner == generation => {}
            Err(SHUT_DOWN) => {
                return Err(Error::Unsupported {
                    backend: self.backend,
                    reason: "the process is exiting, and the driver has shut down; use the device \
                             before `main` returns, or add the exit handler after its last new kernel"
                        .into(),
                });
            }
            Err(_) => {
                return Err(Error::Unsupported {
                    backend: self.backend,
                    reason: "the driver was opened before `fork` and cannot be used in the \
                             child; fork first, or start a new program with `exec`"
                        .into(),
                });
            }
        }
        Ok(())
    }
}

/// Counts forks in [`GENERATION`]. Asking for the process id instead would put a system call into
/// every launch.
fn count_forks() {
    #[cfg(all(unix, not(miri)))]
    {
        extern "C" fn in_child() {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the handler touches only an atomic, which is allowed after `fork`.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_may_use_only_the_drivers_that_it_opens() {
        let [early, late] = [Backend::Cuda, Backend::OpenCl].map(ForkGuard::new);
        assert_eq!(early.check(), Ok(()));
        let mut status = -1;
        // SAFETY: the child takes no lock but the C library's own, and leaves by `_exit`.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::_exit(i32::from(early.check().is_ok() || late.check().is_err()));
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
        assert_eq!(early.check(), Ok(()));
    }
}

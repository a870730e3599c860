//! Large stacks for kernels and drivers.
//!
//! The runtime works on its callers' threads, whose stacks may be small or nearly full. A driver
//! assumes a C program's, and may compile in any call, so each call first makes sure of its room.

/// The stack for work that is known to be deep: running a kernel, opening a driver or compiling.
/// Only the pages that are touched take memory.
pub const LARGE_STACK_BYTES: usize = 16 << 20;

/// A caller with this much stack left calls a driver in place. Rust's threads start with twice that.
const DRIVER_CALL_BYTES: usize = 1 << 20;

/// Makes a call to a driver, on a large stack if the current one is short.
#[inline]
pub fn with_driver_stack<R>(call: impl FnOnce() -> R) -> R {
    with_stack(DRIVER_CALL_BYTES, call)
}

/// Calls `work` on this thread with at least `bytes` of stack, switching stacks if fewer are left.
#[inline]
pub fn with_stack<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    match switch::has_room(bytes) {
        true => work(),
        false => switch::on_spare_stack(bytes, work),
    }
}

#[cfg(not(any(miri, target_family = "wasm")))]
mod switch {
    use std::alloc::{Layout, handle_alloc_error};
    use std::cell::Cell;

    use corosensei::stack::{DefaultStack, Stack};

    use super::LARGE_STACK_BYTES;

    /// The lowest and highest addresses of a stack.
    type Bounds = (usize, usize);

    /// A stack, and its usable size. It is boxed because every launch moves it.
    type Spare = Box<(DefaultStack, usize)>;

    thread_local! {
        /// The bounds of the stack in use, once they have been looked up.
        static CURRENT: Cell<Option<Bounds>> = const { Cell::new(None) };
        /// The stack that this thread last switched to, unless it is in use.
        static SPARE: Cell<Option<Spare>> = const { Cell::new(None) };
    }

    /// Whether `bytes` are known to be left. On the stack of a program's own coroutine, none are.
    #[inline]
    pub(super) fn has_room(bytes: usize) -> bool {
        let (low, high) = CURRENT.get().unwrap_or_else(look_up_bounds);
        let marker = 0_u8;
        (low.saturating_add(bytes)..high).contains(&(&raw const marker).addr())
    }

    #[inline(never)]
    pub(super) fn on_spare_stack<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
        /// Restores the outer stack's bounds, even if `work` unwinds.
        struct Restore(Option<Bounds>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }

        let mut spare = take_spare(bytes);
        let (stack, size) = (&mut spare.0, spare.1);
        let high = stack.base().get();
        let _restore = Restore(CURRENT.replace(Some((high - size, high))));
        let result = corosensei::on_stack(stack, work);
        // This fails only in a thread that is ending, and then the stack is freed.
        let _ = SPARE.try_with(|slot| slot.set(Some(spare)));
        result
    }

    #[inline]
    fn take_spare(bytes: usize) -> Spare {
        match SPARE.try_with(Cell::take) {
            Ok(Some(spare)) if spare.1 >= bytes => spare,
            _ => allocate(bytes),
        }
    }

    #[cold]
    fn allocate(bytes: usize) -> Spare {
        let size = bytes.max(LARGE_STACK_BYTES).next_multiple_of(1 << 20);
        let layout = Layout::array::<u8>(size).unwrap_or(Layout::new::<u8>());
        let stack = DefaultStack::new(size).unwrap_or_else(|_| handle_alloc_error(layout));
        Box::new((stack, size))
    }

    #[cold]
    fn look_up_bounds() -> Bounds {
        let bounds = thread_bounds().unwrap_or_default();
        CURRENT.set(Some(bounds));
        bounds
    }

    #[cfg(target_os = "linux")]
    fn thread_bounds() -> Option<Bounds> {
        let mut attributes = std::mem::MaybeUninit::uninit();
        let (mut low, mut size) = (std::ptr::null_mut(), 0);
        // SAFETY: the attributes are read and destroyed only after the first call initialised them.
        let status = unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
                return None;
            }
            let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            status
        };
        let high = low.addr() + size;
        // The main thread's stack grows on demand. With no limit set, it is said to reach down to the
        // next mapping, where others may be placed later.
        (status == 0).then(|| (high - size.min(LARGE_STACK_BYTES), high))
    }

    #[cfg(not(target_os = "linux"))]
    fn thread_bounds() -> Option<Bounds> {
        None
    }
}

/// Where a thread cannot switch stacks, its own has to do.
#[cfg(any(miri, target_family = "wasm"))]
mod switch {
    pub(super) fn has_room(_bytes: usize) -> bool {
        true
    }

    pub(super) fn on_spare_stack<R>(_bytes: usize, work: impl FnOnce() -> R) -> R {
        work()
    }
}

#[cfg(all(test, target_os = "linux", not(miri)))]
mod tests {
    use std::hint::black_box;
    use std::thread;

    use super::*;

    fn on_thread(stack_bytes: usize, test: impl FnOnce() + Send + 'static) {
        let thread = thread::Builder::new().stack_size(stack_bytes).spawn(test);
        thread.unwrap().join().unwrap();
    }

    #[inline(never)]
    fn stack_pointer() -> usize {
        let marker = 0_u8;
        black_box(&raw const marker).addr()
    }

    /// Whether a driver call made here would run on another stack.
    fn switches() -> bool {
        stack_pointer().abs_diff(with_driver_stack(stack_pointer)) > 16 << 10
    }

    #[test]
    fn a_small_thread_switches_once_and_again_after_a_panic() {
        #[inline(never)]
        fn deep() -> u8 {
            black_box(&mut [7_u8; 512 << 10])[0]
        }

        on_thread(128 << 10, || {
            assert_eq!(with_driver_stack(deep), 7);
            assert!(switches() && !with_driver_stack(switches));
            let unwind = || with_driver_stack(|| std::panic::resume_unwind(Box::new(())));
            assert!(std::panic::catch_unwind::<_, ()>(unwind).is_err());
            assert!(switches());
        });
    }

    #[test]
    fn a_large_thread_switches_only_when_it_is_nearly_full() {
        #[inline(never)]
        fn switches_when_nearly_full() -> bool {
            let mut ballast = [0_u8; 3 << 20];
            black_box(&mut ballast);
            black_box(switches())
        }

        on_thread(4 << 20, || {
            assert!(!switches() && switches_when_nearly_full())
        });
    }
}

//! Catching a kernel's panic quietly, with its location.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;
use std::thread;

use tercet_hal::panic_message;

type Location = (String, u32, u32);
/// A panic's location and message.
pub(crate) type Fault = (Option<Location>, String);

pub(crate) fn locate(at: &panic::Location<'_>) -> Location {
    (at.file().to_owned(), at.line(), at.column())
}

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<Location>> = const { Cell::new(None) };
}

/// Puts a hook in front of the program's own, which still gets every panic outside a kernel.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // A panic that aborts must be printed, and a panicking thread may not change the hook.
    if cfg!(panic = "abort") || thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if in_kernel() && can_unwind(info) {
                let location = info.location().map(locate);
                // This fails only in a thread that is ending, and then the location is left out.
                let _ = LOCATION.try_with(|slot| slot.set(location));
            } else {
                previous(info);
            }
        }));
    });
}

/// Whether this thread is running a kernel of `host`.
#[inline]
pub fn in_kernel() -> bool {
    IN_KERNEL.get()
}

/// Runs part of a kernel. If it panics, returns the location and message.
pub(crate) fn catch(kernel: impl FnOnce()) -> Result<(), Fault> {
    IN_KERNEL.set(true);
    // The runtime poisons whatever a failed kernel wrote, so no broken state is seen by accident.
    let result = panic::catch_unwind(AssertUnwindSafe(kernel));
    IN_KERNEL.set(false);
    result.map_err(|payload| {
        (
            LOCATION.try_with(Cell::take).ok().flatten(),
            panic_message(payload),
        )
    })
}

/// `PanicHookInfo::can_unwind` is unstable, but its value shows in the debug form.
fn can_unwind(info: &PanicHookInfo<'_>) -> bool {
    !format!("{info:?}").contains("can_unwind: false")
}

//! What plain Rust gives.

use std::cell::Cell;
use std::fmt::Display;
use std::panic;
use std::sync::Once;

use crate::input::Input;
use crate::values::Digest;

/// An item's digest, or where and why it panics.
pub(crate) type Outcome = Result<u64, String>;

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static PANIC: Cell<String> = const { Cell::new(String::new()) };
}

pub(crate) fn run(kernel: fn(Input, &mut Digest), input: Input) -> Outcome {
    record_panics();
    IS_RUNNING.set(true);
    let result = panic::catch_unwind(|| input.run(kernel));
    IS_RUNNING.set(false);
    result.map_err(|_| PANIC.take())
}

fn record_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_RUNNING.get() {
                return previous(info);
            }
            let payload = info.payload();
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            PANIC.set(describe_panic(info.location(), text.unwrap_or_default()));
        }));
    });
}

pub(crate) fn describe_panic(location: Option<impl Display>, message: &str) -> String {
    match location {
        Some(location) => format!("a panic at {location}: {message}"),
        None => format!("a panic: {message}"),
    }
}

//! The exported functions. Their callers keep the contracts in `cuda.h`.

/// Exports functions whose bodies see the locked driver and return a `Result`.
macro_rules! exports {
    ($(fn $name:ident($driver:pat $(, $argument:ident: $type:ty)* $(,)?) $body:block)*) => {
        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $crate::code::Code {
                $crate::driver::enter(stringify!($name), |$driver| $body)
            }
        )*
    };
}

mod device;
mod launch;
mod memory;
mod module;
mod stream;

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::code::{self, Code, Result};

pub(crate) fn exists(call: &str) -> bool {
    let lists = [
        device::NAMES,
        launch::NAMES,
        memory::NAMES,
        module::NAMES,
        stream::NAMES,
    ];
    lists.iter().any(|names| names.contains(&call))
}

/// A pointer through which a call gives a result.
#[repr(transparent)]
struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    fn set(self, value: T) -> Result {
        self.0.ok_or("a pointer for a result is null")?.write(value);
        Ok(())
    }
}

/// Copies as much of `text` as fits, with a NUL after it.
///
/// # Safety
/// `buffer` has room for `capacity` bytes.
unsafe fn write_text(text: &str, buffer: *mut c_char, capacity: usize) {
    if let Some(room) = capacity.checked_sub(1) {
        let len = text.len().min(room);
        // SAFETY: `len` is less than `capacity`.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), len);
            buffer.add(len).write(0);
        }
    }
}

/// It stays outside the driver: it works before `cuInit`, and a test cannot make it fail.
#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: Code, name: Out<'_, *const c_char>) -> Code {
    let found = code::name(code);
    match name.set(found.map_or(std::ptr::null(), |name| name.as_ptr())) {
        Ok(()) if found.is_some() => 0,
        _ => code::INVALID_VALUE,
    }
}

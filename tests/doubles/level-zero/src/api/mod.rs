//! The exported functions. Their callers keep the contracts in `ze_api.h`.

/// The structure behind an optional reference, which must bear its type and have no extension.
macro_rules! typed {
    ($structure:ident, $type:ident) => {{
        let it = $structure.ok_or("a structure is null")?;
        require(
            it.stype == $type,
            concat!("stype must be ", stringify!($type)),
        )?;
        require(
            it.pNext.is_null(),
            "the double knows no extension of this structure",
        )?;
        it
    }};
}

mod device;
mod event;
mod kernel;
mod list;
mod memory;
mod module;
mod start;

use std::slice;

use tercet_double_support::{Handle, Result, require};

pub(crate) fn exists(call: &str) -> bool {
    let lists = [
        device::NAMES,
        event::NAMES,
        kernel::NAMES,
        list::NAMES,
        memory::NAMES,
        module::NAMES,
        start::NAMES,
    ];
    call == module::CREATE || lists.iter().any(|names| names.contains(&call))
}

/// Answers a call that counts `available` items, and gives the places of those that are wanted.
///
/// # Safety
/// `items` is null, or an array of `count`.
unsafe fn places<'a, T>(
    count: Option<&mut u32>,
    items: *mut T,
    available: usize,
) -> Result<&'a mut [T]> {
    let count = count.ok_or("the count is null")?;
    let wanted = available.min(*count as usize);
    *count = if wanted == 0 { available } else { wanted } as u32;
    if items.is_null() {
        return Ok(&mut []);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { slice::from_raw_parts_mut(items, wanted) })
}

/// # Safety
/// `first` is null, or an array of `count`.
unsafe fn handles(count: u32, first: *const Handle) -> Result<Vec<Handle>> {
    require(
        count == 0 || !first.is_null(),
        "an array of handles is null",
    )?;
    // SAFETY: the caller's promise.
    Ok((0..count as usize)
        .map(|at| unsafe { *first.add(at) })
        .collect())
}

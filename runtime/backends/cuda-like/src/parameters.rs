//! A grid's parameters, in both forms that drivers take.

use std::ffi::c_void;
use std::mem::MaybeUninit;

/// The values of a kernel's parameters. A stream keeps one, so that a launch allocates nothing.
#[derive(Default)]
pub struct Parameters {
    pub(crate) values: Vec<MaybeUninit<u64>>,
    pointers: Vec<*mut c_void>,
}

// SAFETY: the pointers are into `values`, and are made anew for each use.
unsafe impl Send for Parameters {}

impl Parameters {
    /// The values, one after another.
    pub fn block(&mut self) -> &mut [MaybeUninit<u64>] {
        &mut self.values
    }

    /// A pointer to each value.
    pub fn pointers(&mut self) -> &mut [*mut c_void] {
        let values = self.values.iter_mut();
        self.pointers.clear();
        (self.pointers).extend(values.map(|value| value.as_mut_ptr().cast::<c_void>()));
        &mut self.pointers
    }
}

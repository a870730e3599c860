//! The driver's return codes.

use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, error_text,
};
use opencl3::types::cl_int;
use tercet_hal::Error;

use crate::BACKEND;

/// Makes an error of the code that `call` returned.
pub(crate) fn failed(call: &'static str) -> impl Fn(cl_int) -> Error {
    move |code| Error::Driver {
        backend: BACKEND,
        call,
        code: code.into(),
        name: error_text(code).into(),
    }
}

/// Likewise, for a call that asked for `bytes` of memory.
pub(crate) fn failed_allocating(call: &'static str, bytes: usize) -> impl Fn(cl_int) -> Error {
    move |code| match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY => {
            out_of_memory(bytes)
        }
        _ => failed(call)(code),
    }
}

/// What `call` returned, in words.
pub(crate) fn describe(call: &str, code: cl_int) -> String {
    format!("{call} failed with {} ({code})", error_text(code))
}

pub(crate) fn out_of_memory(bytes: usize) -> Error {
    let backend = BACKEND;
    Error::OutOfMemory { backend, bytes }
}

pub(crate) fn unsupported(reason: String) -> Error {
    let backend = BACKEND;
    Error::Unsupported { backend, reason }
}

pub(crate) fn no_driver(reason: String) -> Error {
    let backend = BACKEND;
    Error::NoDriver { backend, reason }
}

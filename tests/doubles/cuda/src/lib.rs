//! Stands in for `libcuda.so.1`, so that the real CUDA back end runs without a GPU.
//!
//! - **Misuse aborts the process**, naming the call and the rule. An error code would be lost
//!   where the caller cannot report one, as in `Drop`.
//! - **Work runs as late as it may**, on the thread that waits for it, so a missing wait shows.
//! - **A kernel's fault is sticky**, and is explained on standard error.
//!
//! `tests/doubles/README.md` says how to load it and how to make calls fail.

mod api;
mod code;
mod context;
mod driver;
mod injection;
mod stream;

/// What starts each line that the double prints.
const NAME: &str = "CUDA test double";

//! The tests that the CUDA and HIP back ends share. Each double's tests include this module, and
//! give it a `vendor` module and `DOUBLE`.

mod failures;
mod graphs;
pub mod kernel;
mod memory;
pub mod probes;
mod program;
pub mod rig;
mod streams;

/// Runs `test`, which is the whole of the current test, on the double. It must leave nothing behind.
#[track_caller]
pub fn on_the_double(test: impl FnOnce()) {
    crate::DOUBLE.run(|| {
        crate::vendor::prepare();
        test();
        probes::expect_nothing_left();
    });
}

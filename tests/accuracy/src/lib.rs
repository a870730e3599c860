//! Measures the device math library against correctly rounded results.
//!
//! The library runs here as ordinary host code. It uses only operations that IEEE 754 defines
//! exactly, so what is measured here holds on every compiled device.

mod catalog;
mod float;
mod inputs;
mod measure;
mod reference;

pub use catalog::{FUNCTIONS, Function, Variant};
pub use float::Float;
pub use measure::Measurement;

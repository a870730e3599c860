//! The functions that the compiler binds by name.
//!
//! None is generic or `#[inline]`, so each has a body in this crate's bitcode.

pub mod half;
pub mod math;
pub mod string;
pub mod wide;

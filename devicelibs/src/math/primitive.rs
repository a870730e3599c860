//! The C functions that the library is built on. IEEE 754 fixes each result, and the compiler
//! maps each to an instruction.

// SAFETY: these are the signatures that C gives them, and they accept every value.
unsafe extern "C" {
    pub safe fn fmaf(a: f32, b: f32, c: f32) -> f32;
    pub safe fn fma(a: f64, b: f64, c: f64) -> f64;
    pub safe fn sqrtf(x: f32) -> f32;
    pub safe fn sqrt(x: f64) -> f64;
    pub safe fn truncf(x: f32) -> f32;
    pub safe fn trunc(x: f64) -> f64;
}

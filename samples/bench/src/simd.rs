//! Gives rayon's loops the instructions that `-Ctarget-cpu=native` would, which cannot be used
//! because it would reach Tercet's kernels too.

/// The `f32`s in the widest vector.
pub const LANES: usize = 16;

/// Evaluates an expression in a copy that is compiled for this processor. What it calls should be
/// `#[inline(always)]`.
macro_rules! widest {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use widest;

#[cfg(target_arch = "x86_64")]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    macro_rules! level {
        ($($feature:tt),*) => {
            if $(is_x86_feature_detected!($feature))&&* {
                $(#[target_feature(enable = $feature)])*
                fn version<R>(body: impl FnOnce() -> R) -> R {
                    body()
                }
                // SAFETY: the processor has each of the function's features.
                return unsafe { version(body) };
            }
        };
    }
    level!("avx512f", "avx512bw", "avx512dq", "avx512vl", "bmi2");
    level!("avx2", "fma", "bmi2");
    body()
}

#[cfg(not(target_arch = "x86_64"))]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    body()
}

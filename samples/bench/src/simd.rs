//! Compiles the peers' loops for each SIMD level, and runs them at the level of Tercet's device.
//! `-Ctarget-cpu` cannot do that, because it would reach Tercet's kernels too.

use std::env;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The `f32`s in the widest vector.
pub const LANES: usize = 16;

/// The width of the vectors that a loop may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What plain cargo compiles for.
    Baseline,
    Avx2,
    Avx512,
}

/// The level of the `cpu` device.
pub static CPU_LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let limit = match env::var("TERCET_CPU_LEVEL").as_deref() {
        Ok("x86-64" | "x86-64-v2") => Level::Baseline,
        Ok("x86-64-v3") => Level::Avx2,
        _ => Level::Avx512,
    };
    detect().min(limit)
});

static IS_HELD_TO_BASELINE: AtomicBool = AtomicBool::new(false);

/// Makes loops run at the level of the `host` device, which is the baseline, or again at `cpu`'s.
pub fn hold_to_baseline(is_held: bool) {
    IS_HELD_TO_BASELINE.store(is_held, Ordering::Relaxed);
}

/// Evaluates an expression in a copy that is compiled for the current level. What it calls should
/// be `#[inline(always)]`.
macro_rules! widest {
    ($body:expr) => {
        $crate::simd::widest!(&mut (), |_| $body)
    };
    // The copy gets `$output` as a parameter, so LLVM knows that nothing else aliases it.
    ($output:expr, |$name:pat_param| $body:expr) => {
        $crate::simd::dispatch(
            $output,
            #[inline(always)]
            |$name| $body,
        )
    };
}
pub(crate) use widest;

macro_rules! levels {
    ($($level:ident: $($feature:tt),*;)*) => {
        fn detect() -> Level {
            $(
                #[cfg(target_arch = "x86_64")]
                if $(is_x86_feature_detected!($feature))&&* {
                    return Level::$level;
                }
            )*
            Level::Baseline
        }

        pub fn dispatch<T: ?Sized, R>(output: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
            #[inline(never)]
            fn baseline<T: ?Sized, R>(output: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
                body(output)
            }
            match *CPU_LEVEL {
                _ if IS_HELD_TO_BASELINE.load(Ordering::Relaxed) => baseline(output, body),
                $(
                    #[cfg(target_arch = "x86_64")]
                    Level::$level => {
                        $(#[target_feature(enable = $feature)])*
                        fn copy<T: ?Sized, R>(output: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
                            body(output)
                        }
                        // SAFETY: `CPU_LEVEL` is at most the level whose features were detected, and
                        // each level includes those below it.
                        unsafe { copy(output, body) }
                    }
                )*
                _ => baseline(output, body),
            }
        }
    };
}

levels! {
    Avx512: "avx512f", "avx512bw", "avx512dq", "avx512vl", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt";
    Avx2: "avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt";
}

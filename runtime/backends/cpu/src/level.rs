//! The SIMD level to run at.

use std::env;

use tercet_hal::{Error, Result};
use tercet_triple::{Backend, Target};

const LEVEL_VARIABLE: &str = "TERCET_CPU_LEVEL";

/// The newest target whose code the device may run.
pub(crate) fn target() -> Result<Target> {
    let backend = Backend::Cpu;
    let arch = env::consts::ARCH;
    let levels = supported_levels();
    let best = levels.last().ok_or_else(|| Error::NoDriver {
        backend,
        reason: format!("Tercet compiles no native code for {arch}"),
    })?;
    let asked = env::var_os(LEVEL_VARIABLE).filter(|text| !text.is_empty());
    let level = asked
        .as_ref()
        .map_or((*best).into(), |text| text.to_string_lossy());
    let unsupported = |reason| Error::Unsupported { backend, reason };
    if !levels.contains(&&*level) {
        let levels = levels.join(", ");
        let reason = format!("{LEVEL_VARIABLE} is `{level}`, but this processor has only {levels}");
        return Err(unsupported(reason));
    }
    // Bundles exist only on Linux, and an image's fit depends only on architecture and level.
    let target = format!("{arch}-unknown-linux-gnu:{level}").parse::<Target>();
    target.map_err(|error| unsupported(error.to_string()))
}

/// The levels of the x86-64 psABI, oldest first. LAHF cannot be asked for, and came before SSE4.2.
#[cfg(target_arch = "x86_64")]
fn supported_levels() -> Vec<&'static str> {
    macro_rules! has {
        ($($feature:tt)*) => { true $(&& is_x86_feature_detected!($feature))* };
    }
    let levels = [
        ("x86-64", true),
        (
            "x86-64-v2",
            has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2"),
        ),
        (
            "x86-64-v3",
            has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "xsave"),
        ),
        (
            "x86-64-v4",
            has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
        ),
    ];
    levels
        .into_iter()
        .map_while(|(name, present)| present.then_some(name))
        .collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn supported_levels() -> Vec<&'static str> {
    Vec::from_iter(cfg!(target_arch = "aarch64").then_some("armv8-a"))
}

//! The size of the last-level cache, beyond which kernels stream their outputs.

use std::num::NonZero;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, thread};

const CACHE_VARIABLE: &str = "TERCET_CPU_CACHE_MIB";

/// The size in bytes, or what is wrong with the user's. If it is unknown, nothing counts as larger.
pub(crate) static CACHE_BYTES: LazyLock<Result<usize, String>> = LazyLock::new(|| {
    let Some(text) = env::var_os(CACHE_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(detect().unwrap_or(usize::MAX));
    };
    let text = text.to_string_lossy();
    match text.parse::<usize>() {
        Ok(mebibytes) => Ok(mebibytes.saturating_mul(1 << 20)),
        Err(_) => Err(format!(
            "{CACHE_VARIABLE} is `{text}`, but must be a whole number"
        )),
    }
});

/// The size that Linux reports.
fn detect() -> Option<usize> {
    let cpus = thread::available_parallelism().map_or(1, NonZero::get);
    let size = |cache: &Path| {
        let read = |file| fs::read_to_string(cache.join(file)).ok();
        total_bytes(&read("size")?, &read("shared_cpu_map")?, cpus)
    };
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    caches
        .flatten()
        .filter_map(|cache| size(&cache.path()))
        .max()
}

/// The bytes of all the caches of one kind that `cpus` processors have. `size` is that of one, and
/// `sharers` a hexadecimal mask of its processors.
fn total_bytes(size: &str, sharers: &str, cpus: usize) -> Option<usize> {
    let kibibytes: usize = size.trim().strip_suffix('K')?.parse().ok()?;
    let digits = sharers.chars().filter_map(|digit| digit.to_digit(16));
    let sharers = digits.map(u32::count_ones).sum::<u32>().max(1);
    (kibibytes.checked_mul(1 << 10)?).checked_mul(cpus.div_ceil(sharers as usize))
}

#[cfg(test)]
mod tests {
    use super::total_bytes;

    #[test]
    fn each_cluster_of_cores_adds_its_cache() {
        let total = |cpus| total_bytes("32768K\n", "000000ff,000000ff\n", cpus);
        assert_eq!([2, 16, 64].map(total), [32, 32, 128].map(|n| Some(n << 20)));
        assert_eq!(total_bytes("\n", "3\n", 2), None);
    }
}

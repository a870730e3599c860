//! Random numbers with no shared state: each work-item hashes its own index.

/// Scrambles the bits.
pub fn hash(bits: u32) -> u32 {
    let mix = |bits: u32| (bits ^ bits >> 16).wrapping_mul(0x9E37_79B1);
    mix(mix(mix(bits.wrapping_add(1))))
}

/// A number strictly between 0 and 1.
pub fn uniform(bits: u32) -> f32 {
    ((bits >> 9) as f32 + 0.5) / (1 << 23) as f32
}

//! Inputs that are the same in every run.

/// Random bits: number `i` of the sequence `seed`.
pub fn bits(seed: u32, i: usize) -> u32 {
    let mixed = (i as u64 + 1 + (u64::from(seed) << 40)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// From 0 up to 1.
pub fn fraction(seed: u32, i: usize) -> f32 {
    (bits(seed, i) >> 8) as f32 / (1 << 24) as f32
}

/// A whole number from -4 to 4, but never 0. Sums of them and of their products are exact in any
/// order, and change if a term is lost.
pub fn digit(seed: u32, i: usize) -> f32 {
    [-4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0][bits(seed, i) as usize >> 29]
}

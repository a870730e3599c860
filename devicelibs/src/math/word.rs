//! The integers that hold a float's bits.

use core::num::Wrapping;
use core::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

/// An unsigned integer whose arithmetic wraps, and so cannot panic in any profile.
pub trait Word:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const BITS: usize;

    fn of(value: i32) -> Self;

    /// The low 32 bits.
    fn low(self) -> i32;

    /// The upper half of the full product.
    fn mul_high(self, other: Self) -> Self;

    /// This word shifted left by `shift`, which may be zero, and filled from the top of `next`.
    #[inline]
    fn funnel(self, next: Self, shift: usize) -> Self {
        (self << shift) | (next >> 1 >> !shift)
    }
}

impl Word for Wrapping<u32> {
    const BITS: usize = 32;

    #[inline]
    fn of(value: i32) -> Self {
        Self(value as u32)
    }

    #[inline]
    fn low(self) -> i32 {
        self.0 as i32
    }

    #[inline]
    fn mul_high(self, other: Self) -> Self {
        Self((u64::from(self.0).wrapping_mul(u64::from(other.0)) >> 32) as u32)
    }
}

impl Word for Wrapping<u64> {
    const BITS: usize = 64;

    #[inline]
    fn of(value: i32) -> Self {
        Self(value as u64)
    }

    #[inline]
    fn low(self) -> i32 {
        self.0 as i32
    }

    #[inline]
    fn mul_high(self, other: Self) -> Self {
        let mask = Self(0xffff_ffff);
        let (a1, a0) = (self >> 32, self & mask);
        let (b1, b0) = (other >> 32, other & mask);
        let first = a1 * b0 + ((a0 * b0) >> 32);
        let second = a0 * b1 + (first & mask);
        a1 * b1 + (first >> 32) + (second >> 32)
    }
}

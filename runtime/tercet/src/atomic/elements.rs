//! The relaxed operations on each type that can be atomic.

use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

use tercet_devicelibs::markers;

use crate::Element;

/// `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
pub trait AtomicElement: Element + Operations {}

/// The integers among those.
pub trait AtomicInteger: AtomicElement + BitOperations {}

pub trait Operations: Copy {
    type Cell: Debug + Sync;

    fn cell(value: Self) -> Self::Cell;
    fn load(cell: &Self::Cell) -> Self;
    fn store(cell: &Self::Cell, value: Self);
    fn swap(cell: &Self::Cell, value: Self) -> Self;
    fn exchange(cell: &Self::Cell, current: Self, new: Self) -> Result<Self, Self>;
    fn add(cell: &Self::Cell, value: Self) -> Self;
    fn subtract(cell: &Self::Cell, value: Self) -> Self;
    fn least(cell: &Self::Cell, value: Self) -> Self;
    fn most(cell: &Self::Cell, value: Self) -> Self;

    #[inline]
    fn retry(cell: &Self::Cell, mut update: impl FnMut(Self) -> Self) -> Self {
        let mut old = Self::load(cell);
        while let Err(now) = Self::exchange(cell, old, update(old)) {
            old = now;
        }
        old
    }
}

pub trait BitOperations: Operations {
    fn and(cell: &Self::Cell, value: Self) -> Self;
    fn or(cell: &Self::Cell, value: Self) -> Self;
    fn xor(cell: &Self::Cell, value: Self) -> Self;
}

/// The operations that only move bits, which `$in` and `$out` convert to and from.
macro_rules! transfers {
    ($cell:ty, $in:path, $out:path) => {
        type Cell = $cell;

        fn cell(value: Self) -> $cell {
            <$cell>::new($in(value))
        }

        #[inline]
        fn load(cell: &$cell) -> Self {
            $out(cell.load(Relaxed))
        }

        #[inline]
        fn store(cell: &$cell, value: Self) {
            cell.store($in(value), Relaxed);
        }

        #[inline]
        fn swap(cell: &$cell, value: Self) -> Self {
            $out(cell.swap($in(value), Relaxed))
        }

        #[inline]
        fn exchange(cell: &$cell, current: Self, new: Self) -> Result<Self, Self> {
            let old = cell.compare_exchange($in(current), $in(new), Relaxed, Relaxed);
            old.map($out).map_err($out)
        }
    };
}

macro_rules! forward {
    ($($name:ident $method:ident)+) => {$(
        #[inline]
        fn $name(cell: &Self::Cell, value: Self) -> Self {
            cell.$method(value, Relaxed)
        }
    )+};
}

macro_rules! integers {
    ($($integer:ty: $cell:ty),+) => {$(
        impl AtomicElement for $integer {}
        impl AtomicInteger for $integer {}

        impl Operations for $integer {
            transfers!($cell, std::convert::identity, std::convert::identity);
            forward!(add fetch_add subtract fetch_sub least fetch_min most fetch_max);
        }

        impl BitOperations for $integer {
            forward!(and fetch_and or fetch_or xor fetch_xor);
        }
    )+};
}

integers!(u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64);

macro_rules! floats {
    ($($float:ident: $cell:ty, $add:path;)+) => {$(
        impl AtomicElement for $float {}

        impl Operations for $float {
            transfers!($cell, $float::to_bits, $float::from_bits);

            #[inline]
            fn add(cell: &$cell, value: Self) -> Self {
                $add(cell, value)
            }

            #[inline]
            fn subtract(cell: &$cell, value: Self) -> Self {
                $add(cell, -value)
            }

            #[inline]
            fn least(cell: &$cell, value: Self) -> Self {
                Self::retry(cell, |old| old.min(value))
            }

            #[inline]
            fn most(cell: &$cell, value: Self) -> Self {
                Self::retry(cell, |old| old.max(value))
            }
        }
    )+};
}

floats! {
    f32: AtomicU32, add_keeping_subnormals;
    f64: AtomicU64, markers::add_f64;
}

/// NVIDIA's instruction flushes. From 2^-100 up that cannot show: a subnormal is under half of the
/// addend's last place, and a sum that cancels is zero or normal.
#[inline]
fn add_keeping_subnormals(cell: &AtomicU32, value: f32) -> f32 {
    if value.abs() < const { f32::from_bits((127 - 100) << 23) } {
        return f32::retry(cell, |old| old + value);
    }
    markers::add_f32(cell, value)
}

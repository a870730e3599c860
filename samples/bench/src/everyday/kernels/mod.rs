//! The kernels. Each has a module with its function, and with the inputs and loops that race it.

mod graphs;
mod held_out_floats;
mod held_out_integers;
mod images;
mod inference;
mod linear_algebra;
mod loops;
mod particles;
mod reductions;
mod solvers;
mod stencils;
mod text;

use super::race::{Race, Timed};

pub struct Kernel {
    pub name: &'static str,
    pub race: fn(&Race) -> Timed,
}

/// The kernels that the compiler and the runtime are tuned on.
pub const TUNED: &[&[Kernel]] = &[
    loops::KERNELS,
    reductions::KERNELS,
    linear_algebra::KERNELS,
    stencils::KERNELS,
    images::KERNELS,
    text::KERNELS,
    inference::KERNELS,
    graphs::KERNELS,
    particles::KERNELS,
    solvers::KERNELS,
];

/// The kernels that nothing is tuned on, which show what a new kernel can expect.
pub const HELD_OUT: &[&[Kernel]] = &[held_out_floats::KERNELS, held_out_integers::KERNELS];

pub fn all() -> impl Iterator<Item = &'static Kernel> {
    TUNED.iter().chain(HELD_OUT).copied().flatten()
}

/// Lists a file's kernels, each with the function that races it.
macro_rules! kernels {
    ($($name:literal => $race:expr,)+) => {
        pub const KERNELS: &[super::Kernel] = &[$(super::Kernel { name: $name, race: $race }),+];
    };
}

/// Makes a closure `#[inline(always)]`, and passes it as the last argument of one of a race's loops.
macro_rules! plain {
    ($race:ident . $shape:ident ($($argument:expr),*), |$($name:pat_param),*| $body:expr) => {
        $race.$shape($($argument,)* #[inline(always)] |$($name),*| $body)
    };
}

use {kernels, plain};

/// What each file of kernels needs.
mod prelude {
    pub use std::hint::black_box;

    pub use tercet::prelude::*;

    pub(super) use super::super::race::{Race, Timed};
    pub(super) use super::{kernels, plain};
    pub(crate) use crate::noise::{bits, digit, fraction};

    /// Numbers from 0 up to 1.
    pub fn fractions<T: From<f32> + tercet::Element>(seed: u32, len: usize) -> Buffer<T> {
        Buffer::from_fn(len, |i| fraction(seed, i).into())
    }

    /// Small whole numbers, whose sums are exact in any order.
    pub fn digits<T: From<f32> + tercet::Element>(seed: u32, len: usize) -> Buffer<T> {
        Buffer::from_fn(len, |i| digit(seed, i).into())
    }

    pub fn bytes(seed: u32, len: usize) -> Buffer<u8> {
        Buffer::from_fn(len, |i| bits(seed, i) as u8)
    }

    /// A buffer's elements on the host, as a kernel sees them through `shaped`.
    pub fn grid<T: tercet::Element>(
        buffer: &Buffer<T>,
        shape: [usize; 2],
    ) -> anyhow::Result<Grid<'_, T>> {
        let grid = Grid::new(buffer.as_slice()?, shape);
        grid.ok_or_else(|| anyhow::anyhow!("the buffer does not have the shape {shape:?}"))
    }

    /// Whether two floats differ by no more than two math libraries, or two orders of addition, do.
    pub fn close<T: Into<f64> + Copy>(&a: &T, &b: &T) -> bool {
        let (a, b) = (a.into(), b.into());
        (a - b).abs() <= 1e-5 * b.abs().max(0.1)
    }
}

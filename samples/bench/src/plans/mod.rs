//! What is measured. A plan's folder has its problem and every language's version of it, but for
//! DPC++'s and Taichi's, which are whole programs in `contenders/`.

mod black_scholes;
mod hash;
mod histogram;
mod launch;
pub mod library;
mod mandelbrot;
mod matmul;
mod nbody;
mod spmv;
mod stencil;
mod stream;
mod sums;
mod transpose;

use crate::array::Array;
use crate::contenders::offload::Offload;
use crate::problem::{Problem, Style};

pub const ALL: [&Plan; 17] = [
    &stream::COPY,
    &stream::MUL,
    &stream::ADD,
    &stream::TRIAD,
    &sums::DOT,
    &nbody::EXACT,
    &nbody::FAST,
    &mandelbrot::PLAN,
    &black_scholes::PLAN,
    &stencil::PLAN,
    &matmul::PLAN,
    &transpose::PLAN,
    &sums::REDUCE,
    &histogram::PLAN,
    &spmv::PLAN,
    &hash::PLAN,
    &launch::PLAN,
];

#[derive(clap::Args)]
pub struct Selection {
    /// The plans, where `library` stands for those of `tercet-algorithms` [default: all the others]
    #[arg(value_name = "PLAN", value_parser = Vec::from_iter(every().map(|plan| plan.name).chain([LIBRARY])))]
    names: Vec<String>,
}

const LIBRARY: &str = "library";

fn every() -> impl Iterator<Item = &'static Plan> {
    ALL.into_iter().chain(library::ALL)
}

impl Selection {
    pub fn get(&self) -> impl Iterator<Item = &'static Plan> {
        let has = |name: &str| self.names.iter().any(|chosen| chosen == name);
        every().filter(move |plan| match plan.sources {
            Some(_) => has(plan.name) || self.names.is_empty(),
            None => has(plan.name) || has(LIBRARY),
        })
    }
}

pub struct Plan {
    /// With `_` for `-`, also the name of Tercet's main kernel for a GPU.
    pub name: &'static str,
    /// The peers' main kernel.
    pub entry: &'static str,
    pub unit: Unit,
    pub mode: FloatMode,
    pub sizes: Sizes,
    /// A library plan has none.
    pub sources: Option<Sources>,
    pub problem: fn(usize, Style) -> Problem,
    pub tercet: fn(&Problem) -> tercet::Result<Box<dyn Offload>>,
    /// It takes the inputs, the output and `n`.
    pub rayon: fn(&[Array], &mut Array, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Thousands of millions of these in a second.
    Rate(&'static str),
    /// Microseconds for a call. Such a plan is left out of the means.
    Latency,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FloatMode {
    Exact,
    Contract,
    Fast,
}

/// Values of `n`. Each is a multiple of what the plan's tiles and groups need.
pub struct Sizes {
    pub quick: usize,
    pub cpu: usize,
    pub gpu: usize,
}

pub struct Sources {
    pub ispc: &'static str,
    pub opencl: &'static str,
    pub cuda: &'static str,
}

/// The peers' sources that are beside the calling file.
macro_rules! sources {
    () => {
        Some($crate::plans::Sources {
            ispc: include_str!("peer.ispc"),
            opencl: include_str!("peer.cl"),
            cuda: include_str!("peer.cu"),
        })
    };
}
use sources;

impl Plan {
    pub fn sources(&self) -> anyhow::Result<&Sources> {
        (self.sources.as_ref())
            .ok_or_else(|| anyhow::anyhow!("only libraries have `{}`", self.name))
    }
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rate(name) => name,
            Self::Latency => "us",
        }
    }

    pub fn figure(self, work: f64, seconds: f64) -> f64 {
        match self {
            Self::Rate(_) => work / seconds / 1e9,
            Self::Latency => seconds * 1e6,
        }
    }
}

impl FloatMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Contract => "contract",
            Self::Fast => "fast_math",
        }
    }
}

/// What each plan's file needs.
mod prelude {
    pub use rayon::prelude::*;
    pub use tercet::prelude::*;

    pub(super) use super::sources;
    pub use super::{FloatMode, Plan, Sizes, Unit};
    pub use crate::array::Array;
    pub use crate::contenders::offload::{Offload, offload};
    pub(crate) use crate::noise;
    pub use crate::problem::{Pass, Problem, Style};
    pub use crate::simd::LANES;
    pub(crate) use crate::simd::widest;

    pub type Prepared = tercet::Result<Box<dyn Offload>>;
}

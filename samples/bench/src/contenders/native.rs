//! Peers that are compiled to a shared library: ISPC, and C with OpenMP.

use std::ffi::c_int;
use std::path::Path;

use anyhow::{Context, Result, bail};
use libloading::Library;

use super::{Contender, Peer, repeat};
use crate::array::Array;
use crate::plans::{FloatMode, Plan};
use crate::problem::Problem;
use crate::simd::{CPU_LEVEL, Level};
use crate::tools::{Tool, source_file};

const SHARED: [&str; 5] = ["-O3", "-march=native", "-fopenmp", "-fPIC", "-shared"];

pub struct Ispc {
    ispc: Tool,
    openmp: OpenMp,
}

impl Ispc {
    pub fn find() -> Result<Self> {
        Ok(Self {
            ispc: Tool::find("ispc", "ispc")?,
            openmp: OpenMp::find()?,
        })
    }
}

impl Peer for Ispc {
    fn about(&self) -> String {
        self.ispc.version.clone()
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let floats: &[&str] = match plan.mode {
            FloatMode::Exact => &["--opt=disable-fma"],
            FloatMode::Contract => &[],
            FloatMode::Fast => &["--opt=fast-math", "-DFAST_MATH"],
        };
        let target = match *CPU_LEVEL {
            Level::Baseline if cfg!(target_arch = "x86_64") => "--target=sse4-i32x4",
            Level::Avx2 => "--target=avx2-i32x8",
            _ => "--target=host",
        };
        let options = [&["-O3", "--pic", target], floats].concat();
        let object =
            self.ispc
                .compile(&source_file(plan.sources()?.ispc, "ispc")?, &options, "o")?;
        let object = object.to_str().context("the cache's path is not UTF-8")?;
        let tasks = source_file(include_str!("tasks.c"), "c")?;
        let library = self
            .openmp
            .0
            .compile(&tasks, &[&[object][..], &SHARED].concat(), "so")?;
        Function::load(&library, plan, problem)
    }
}

pub struct OpenMp(Tool);

impl OpenMp {
    pub fn find() -> Result<Self> {
        Tool::find("gcc", "gcc").map(Self)
    }
}

impl Peer for OpenMp {
    fn about(&self) -> String {
        self.0.version.clone()
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let source = source_file(include_str!("../plans/launch/openmp.c"), "c")?;
        Function::load(&self.0.compile(&source, &SHARED, "so")?, plan, problem)
    }
}

struct Function {
    library: &'static Library,
    entry: &'static str,
    arrays: Vec<Array>,
    output: usize,
    n: c_int,
}

impl Function {
    fn load(path: &Path, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        // SAFETY: it was built from our sources, and only OpenMP's runtime has initialisers.
        let library = unsafe { Library::new(path) }?;
        Ok(Box::new(Self {
            // Unloading OpenMP's runtime would pull the code from under its threads.
            library: Box::leak(Box::new(library)),
            entry: plan.entry,
            arrays: problem.arrays(),
            output: problem.inputs.len(),
            n: problem.n.try_into()?,
        }))
    }
}

impl Contender for Function {
    fn time(&mut self, calls: u64) -> Result<f64> {
        let arrays = Vec::from_iter(
            self.arrays
                .iter_mut()
                .map(|array| array.get_mut::<u8>().as_mut_ptr()),
        );
        macro_rules! call {
            ($($array:ident),*) => {{
                type Entry = unsafe extern "C" fn($($array: *mut u8,)* c_int);
                // SAFETY: a plan's entry takes a pointer to each of its problem's arrays, and `n`.
                let entry = *unsafe { self.library.get::<Entry>(self.entry) }?;
                repeat(calls, || {
                    // SAFETY: the arrays have the sizes that the plan gives them for this `n`.
                    unsafe { entry($($array,)* self.n) };
                    Ok(())
                })
            }};
        }
        match arrays[..] {
            [a] => call!(a),
            [a, b] => call!(a, b),
            [a, b, c] => call!(a, b, c),
            [a, b, c, d] => call!(a, b, c, d),
            [a, b, c, d, e] => call!(a, b, c, d, e),
            _ => bail!("a native kernel takes at most five arrays"),
        }
    }

    fn output(&mut self) -> Result<Array> {
        Ok(self.arrays[self.output].clone())
    }
}

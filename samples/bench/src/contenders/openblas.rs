//! OpenBLAS, with its own threads.

use std::ffi::{CStr, c_char, c_int};

use anyhow::{Context, Result};
use libloading::Library;

use super::threads::loops;
use super::{Contender, Peer};
use crate::array::Array;
use crate::plans::Plan;
use crate::problem::Problem;
use crate::tools::peers_folder;

const ROW_MAJOR: c_int = 101;
const AS_IT_IS: c_int = 111;

#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    c_int, c_int, c_int, c_int, c_int, c_int, f32, *const f32, c_int, *const f32, c_int, f32, *mut f32, c_int,
);

pub struct OpenBlas {
    sgemm: Sgemm,
    about: String,
}

impl OpenBlas {
    pub fn find() -> Result<Self> {
        let name = "libopenblas.so.0";
        // SAFETY: a library is trusted to be what its name says, and this one is never unloaded.
        unsafe {
            let library = Library::new(peers_folder().join("openblas/lib").join(name));
            let library = library.or_else(|_| Library::new(name));
            let library = Box::leak(Box::new(library.ok().context("OpenBLAS is not installed")?));
            let config =
                library.get::<unsafe extern "C" fn() -> *const c_char>("openblas_get_config")?;
            Ok(Self {
                sgemm: *library.get("cblas_sgemm")?,
                about: CStr::from_ptr(config()).to_string_lossy().into_owned(),
            })
        }
    }
}

impl Peer for OpenBlas {
    fn about(&self) -> String {
        self.about.clone()
    }

    fn enter(&self, _: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let (sgemm, n) = (self.sgemm, c_int::try_from(problem.n)?);
        Ok(loops(
            problem,
            move |inputs: &[Array], out: &mut Array, _| {
                let ([a, b], c) = (
                    [0, 1].map(|at| inputs[at].get().as_ptr()),
                    out.get_mut().as_mut_ptr(),
                );
                // SAFETY: its one plan has three square matrices of this side.
                unsafe {
                    sgemm(
                        ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1.0, a, n, b, n, 0.0, c, n,
                    )
                };
            },
        ))
    }
}

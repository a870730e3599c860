//! A Python extension whose kernel works on a NumPy array.

use pyo3::pymodule;
use tercet::prelude::*;

/// Replaces `x` with the polynomial's value there. The highest power comes first.
#[kernel]
fn horner(coefficients: &[f64], x: &mut f64) {
    *x = coefficients.iter().fold(0.0, |sum, it| sum * *x + it);
}

#[pymodule]
mod tercet_numpy {
    use numpy::PyReadwriteArrayDyn;
    use pyo3::exceptions::PyRuntimeError;
    use pyo3::prelude::*;
    use tercet::{Device, Queue};

    /// `numpy.polyval`, in place on a contiguous array of `float64`.
    #[pyfunction]
    fn polyval(
        py: Python<'_>,
        coefficients: Vec<f64>,
        mut x: PyReadwriteArrayDyn<'_, f64>,
    ) -> PyResult<()> {
        let x = x.as_slice_mut()?;
        let run = || {
            let queue = Queue::new()?;
            // The CPU works in the array's own memory, and a GPU on a copy.
            tercet::scope(|scope| {
                let (coefficients, mut x) = (scope.lend(&coefficients), scope.lend_mut(x));
                super::horner::launch(&queue, x.len(), &coefficients, x.each_mut()).map(drop)
            })
        };
        py.detach(run).map_err(raise)
    }

    /// The name of the device that kernels run on.
    #[pyfunction]
    fn device() -> PyResult<String> {
        Ok(Device::preferred().map_err(raise)?.to_string())
    }

    fn raise(error: tercet::Error) -> PyErr {
        PyRuntimeError::new_err(error.to_string())
    }
}

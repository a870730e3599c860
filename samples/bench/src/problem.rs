//! A plan at one size: what every contender is given, and what it must answer.

use anyhow::{Result, bail, ensure};

use crate::array::Array;

/// The kind of device that an algorithm is chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Style {
    Cpu,
    Gpu,
}

/// A peer's kernel takes the inputs, the output, the scratch array if there is one, and `n`.
pub struct Problem {
    pub n: usize,
    pub style: Style,
    pub inputs: Vec<Array>,
    pub scratch_bytes: usize,
    pub expected: Array,
    /// For an `f32` output, the error allowed as a share of its largest element. With none, the
    /// bits must match.
    pub tolerance: Option<f32>,
    /// In the plan's unit, times seconds.
    pub work: f64,
    /// The launches of OpenCL C and CUDA C.
    pub passes: Vec<Pass>,
}

/// One launch. The first axis varies fastest, and the group divides the items.
#[derive(Clone, Copy)]
pub struct Pass {
    pub entry: &'static str,
    pub items: [usize; 3],
    pub group: [usize; 3],
    /// Whether a CPU's driver should choose the group instead.
    pub any_group: bool,
}

impl Pass {
    pub fn grouped(entry: &'static str, items: [usize; 3], group: [usize; 3]) -> Self {
        Self {
            entry,
            items,
            group,
            any_group: false,
        }
    }

    pub fn free(entry: &'static str, items: [usize; 3], group: [usize; 3]) -> Self {
        Self {
            entry,
            items,
            group,
            any_group: true,
        }
    }

    pub fn linear(entry: &'static str, items: usize) -> Self {
        Self::free(entry, [items, 1, 1], [256, 1, 1])
    }
}

impl Problem {
    /// A fresh copy of a peer's arrays, in the order of its parameters.
    pub fn arrays(&self) -> Vec<Array> {
        let scratch = (self.scratch_bytes > 0).then_some(self.scratch_bytes);
        let written = [self.expected.bytes().len()].into_iter().chain(scratch);
        let inputs = self.inputs.iter().cloned();
        inputs.chain(written.map(Array::poisoned)).collect()
    }

    /// The output's largest error, if that is allowed.
    pub fn check(&self, output: &Array) -> Result<f32> {
        let (found, expected) = (output.bytes(), self.expected.bytes());
        ensure!(
            found.len() == expected.len(),
            "the result has the wrong length"
        );
        let Some(tolerance) = self.tolerance else {
            if found != expected {
                let same = found.iter().zip(expected).take_while(|(a, b)| a == b);
                bail!("the result is wrong from byte {}", same.count());
            }
            return Ok(0.0);
        };
        let (found, expected) = (output.get::<f32>(), self.expected.get::<f32>());
        let scale = expected.iter().fold(0.0, |most, x| x.abs().max(most));
        let mut worst = 0.0;
        for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
            let error = (found - expected).abs() / scale;
            ensure!(
                error <= tolerance,
                "element {i} of the result is {found}, not {expected}"
            );
            worst = error.max(worst);
        }
        Ok(worst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(tolerance: Option<f32>, found: [f32; 2]) -> Result<f32> {
        let problem = Problem {
            n: 2,
            style: Style::Cpu,
            inputs: Vec::new(),
            scratch_bytes: 0,
            expected: Array::from_slice(&[1.0f32, -4.0]),
            tolerance,
            work: 1.0,
            passes: Vec::new(),
        };
        problem.check(&Array::from_slice(&found))
    }

    #[test]
    fn only_a_right_result_passes() {
        assert_eq!(check(None, [1.0, -4.0]).unwrap(), 0.0);
        assert!(check(None, [1.0f32.next_up(), -4.0]).is_err());
        assert_eq!(check(Some(0.25), [1.5, -4.0]).unwrap(), 0.125);
        assert!(check(Some(0.25), [2.5, -4.0]).is_err());
        assert!(check(Some(0.25), [1.0, f32::NAN]).is_err());
    }
}

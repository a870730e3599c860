//! SYCL, by Intel's DPC++, on the CPU runtime that it comes with.

use std::process::Command;

use anyhow::Result;

use super::worker::Worker;
use super::{Contender, Peer};
use crate::plans::{FloatMode, Plan};
use crate::problem::Problem;
use crate::tools::{Tool, source_file};

pub struct Dpcpp(Tool);

impl Dpcpp {
    pub fn find() -> Result<Self> {
        Tool::find("dpcpp", "icpx").map(Self)
    }
}

impl Peer for Dpcpp {
    fn about(&self) -> String {
        self.0.version.clone()
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let floats: &[&str] = match plan.mode {
            FloatMode::Exact => &["-fp-model=precise", "-ffp-contract=off"],
            FloatMode::Contract => &["-fp-model=precise"],
            // With `-ffast-math`, its `rsqrt` has 100 times the others' error.
            FloatMode::Fast => &["-fp-model=precise", "-ffp-contract=fast", "-DFAST_MATH"],
        };
        let options = [
            &["-fsycl", "-O3", "-fsycl-device-code-split=per_kernel"],
            floats,
        ]
        .concat();
        let source = source_file(include_str!("dpcpp.cpp"), "cpp")?;
        let mut command = Command::new(self.0.compile(&source, &options, "exe")?);
        if let Some(prefix) = self.0.prefix() {
            command.env("LD_LIBRARY_PATH", prefix.join("lib"));
            command.env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors"));
        }
        Worker::start(command, plan, problem)
    }
}

//! NVIDIA's libraries, CUB and cuBLAS, in a process of their own.

use std::process::Command;

use anyhow::{Context, Result};
use tercet::Device;

use super::worker::Worker;
use super::{Contender, Peer};
use crate::plans::Plan;
use crate::problem::Problem;
use crate::tools::{Tool, source_file};

pub struct Nvidia {
    nvcc: Tool,
    ordinal: String,
}

impl Nvidia {
    pub fn on(device: &Device) -> Result<Self> {
        let name = device.to_string();
        let (_, ordinal) = name.split_once(':').context("the device has no index")?;
        let (nvcc, ordinal) = (Tool::find("cuda", "nvcc")?, ordinal.to_owned());
        Ok(Self { nvcc, ordinal })
    }
}

impl Peer for Nvidia {
    fn about(&self) -> String {
        format!("CUB and cuBLAS, with {}", self.nvcc.version)
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let source = source_file(include_str!("nvidia.cu"), "cu")?;
        let options = ["-std=c++17", "-O3", "-arch=native", "-lcublas"];
        let mut command = Command::new(self.nvcc.compile(&source, &options, "exe")?);
        command.env("ORDINAL", &self.ordinal);
        if let Some(prefix) = self.nvcc.prefix() {
            command.env("LD_LIBRARY_PATH", prefix.join("lib"));
        }
        Worker::start(command, plan, problem)
    }
}

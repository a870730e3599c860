//! Taichi, on its CPU back end.

use std::process::Command;

use anyhow::{Context, Result};

use super::worker::Worker;
use super::{Contender, Peer};
use crate::plans::Plan;
use crate::problem::Problem;
use crate::tools::{Tool, output_of, source_file};

pub struct Taichi {
    python: Tool,
    version: String,
}

impl Taichi {
    pub fn find() -> Result<Self> {
        let python = Tool::find("taichi", "python3")?;
        let script = "from importlib.metadata import version; print(version('taichi'))";
        let version = output_of(Command::new(&python.path).args(["-c", script]));
        let version = version.ok().context("Python has no `taichi`")?;
        Ok(Self { python, version })
    }
}

impl Peer for Taichi {
    fn about(&self) -> String {
        format!("Taichi {}, {}", self.version.trim(), self.python.version)
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let mut command = Command::new(&self.python.path);
        command.arg(source_file(include_str!("taichi_plans.py"), "py")?);
        // Otherwise it asks its makers' server for the newest version.
        command.env("TI_SKIP_VERSION_CHECK", "ON");
        Worker::start(command, plan, problem)
    }
}

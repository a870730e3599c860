//! Who is measured beside a device.

use anyhow::{Context, Result};
use tercet::{Backend, Device, DeviceKind};

use super::Peer;
use super::cuda::CudaC;
use super::dpcpp::Dpcpp;
use super::native::{Ispc, OpenMp};
use super::offload::Tercet;
use super::opencl::OpenClC;
use super::taichi::Taichi;
use super::threads::Rayon;
use crate::plans::Plan;

const STREAM_NBODY_LAUNCH: &[&str] = &[
    "copy",
    "mul",
    "add",
    "triad",
    "dot",
    "nbody",
    "nbody-fast",
    "launch",
];

pub struct Entrant {
    pub name: &'static str,
    pub role: Role,
    /// The plans that it has, unless it has them all.
    plans: Option<&'static [&'static str]>,
    /// The error says why it cannot be measured.
    pub peer: Result<Box<dyn Peer>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Peer,
    /// Tercet, compared in everything with this peer.
    Against(&'static str),
    /// Tercet, compared with each plan's fastest peer, and in latency with this one.
    AgainstFastest(&'static str),
}

impl Entrant {
    pub fn has(&self, plan: &Plan) -> bool {
        self.plans.is_none_or(|plans| plans.contains(&plan.name))
    }
}

/// Opens those named in `only`, or all if it is empty.
pub fn entrants(device: &Device, only: &[String]) -> Result<Vec<Entrant>> {
    let mut field = Field {
        only,
        names: Vec::new(),
        entrants: Vec::new(),
    };
    let tercet = || Ok(Tercet(device.clone()));
    match device.backend() {
        Backend::Host | Backend::Cpu => {
            field.add("tercet", Role::AgainstFastest("openmp"), None, tercet);
            field.add("ispc", Role::Peer, None, Ispc::find);
            field.add("rayon", Role::Peer, None, || Ok(Rayon));
            for (platform, ours, theirs) in [
                ("Intel(R) OpenCL", "spirv-intel", "opencl-intel"),
                ("Portable Computing Language", "spirv-pocl", "opencl-pocl"),
            ] {
                field.add(theirs, Role::Peer, None, || {
                    OpenClC::on(&opencl_cpu(platform)?)
                });
                field.add(ours, Role::Against(theirs), None, || {
                    opencl_cpu(platform).map(Tercet)
                });
            }
            field.add("dpcpp", Role::Peer, Some(STREAM_NBODY_LAUNCH), Dpcpp::find);
            field.add(
                "taichi",
                Role::Peer,
                Some(STREAM_NBODY_LAUNCH),
                Taichi::find,
            );
            field.add("openmp", Role::Peer, Some(&["launch"]), OpenMp::find);
        }
        Backend::OpenCl => {
            field.add("tercet", Role::Against("opencl-c"), None, tercet);
            field.add("opencl-c", Role::Peer, None, || OpenClC::on(device));
        }
        Backend::Cuda => {
            field.add("tercet", Role::Against("cuda-c"), None, tercet);
            field.add("cuda-c", Role::Peer, None, || CudaC::on(device));
        }
        _ => field.add("tercet", Role::AgainstFastest("openmp"), None, tercet),
    }
    if let Some(unknown) = only
        .iter()
        .find(|name| !field.names.contains(&name.as_str()))
    {
        anyhow::bail!(
            "`{device}` has no contender `{unknown}`: expected {}",
            field.names.join(", ")
        );
    }
    Ok(field.entrants)
}

struct Field<'a> {
    only: &'a [String],
    names: Vec<&'static str>,
    entrants: Vec<Entrant>,
}

impl Field<'_> {
    fn add<P: Peer + 'static>(
        &mut self,
        name: &'static str,
        role: Role,
        plans: Option<&'static [&'static str]>,
        open: impl FnOnce() -> Result<P>,
    ) {
        self.names.push(name);
        if self.only.is_empty() || self.only.iter().any(|it| it == name) {
            let peer = open().map(|peer| Box::new(peer) as _);
            self.entrants.push(Entrant {
                name,
                role,
                plans,
                peer,
            });
        }
    }
}

fn opencl_cpu(platform: &str) -> Result<Device> {
    let is_wanted = |it: &Device| {
        it.backend() == Backend::OpenCl
            && it.kind() == DeviceKind::Cpu
            && it.driver().starts_with(platform)
    };
    let found = Device::all().into_iter().find(is_wanted);
    found.with_context(|| format!("Tercet lists no CPU of the platform {platform}"))
}

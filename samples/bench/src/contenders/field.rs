//! Who is measured beside a device.

use anyhow::{Context, Result};
use tercet::{Backend, Device, DeviceKind};

use super::Peer;
use super::cuda::CudaC;
use super::dpcpp::Dpcpp;
use super::native::{Ispc, OpenMp};
use super::nvidia::Nvidia;
use super::offload::Tercet;
use super::openblas::OpenBlas;
use super::opencl::OpenClC;
use super::taichi::Taichi;
use super::threads::{RDST, Rayon, VORACIOUS};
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
    plans: Plans,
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

/// The plans that an entrant has.
#[derive(Clone, Copy)]
enum Plans {
    All,
    Kernels,
    Library,
    Only(&'static [&'static str]),
}

impl Plans {
    fn have(self, plan: &Plan) -> bool {
        match self {
            Self::All => true,
            Self::Kernels => plan.sources.is_some(),
            Self::Library => plan.sources.is_none(),
            Self::Only(names) => names.contains(&plan.name),
        }
    }
}

impl Entrant {
    pub fn has(&self, plan: &Plan) -> bool {
        self.plans.have(plan)
    }
}

/// Opens those that have any of `plans` and are named in `only`, unless that is empty.
pub fn entrants(device: &Device, plans: &[&Plan], only: &[String]) -> Result<Vec<Entrant>> {
    let mut field = Field {
        plans,
        only,
        names: Vec::new(),
        entrants: Vec::new(),
    };
    let tercet = || Ok(Tercet(device.clone()));
    match device.backend() {
        Backend::Host | Backend::Cpu => {
            field.add("tercet", Role::AgainstFastest("openmp"), Plans::All, tercet);
            field.add("ispc", Role::Peer, Plans::Kernels, Ispc::find);
            field.add("rayon", Role::Peer, Plans::All, || Ok(Rayon));
            for (platform, ours, theirs) in [
                ("Intel(R) OpenCL", "spirv-intel", "opencl-intel"),
                ("Portable Computing Language", "spirv-pocl", "opencl-pocl"),
            ] {
                field.add(theirs, Role::Peer, Plans::Kernels, || {
                    OpenClC::on(&opencl_cpu(platform)?)
                });
                field.add(ours, Role::Against(theirs), Plans::Kernels, || {
                    opencl_cpu(platform).map(Tercet)
                });
            }
            field.add(
                "dpcpp",
                Role::Peer,
                Plans::Only(STREAM_NBODY_LAUNCH),
                Dpcpp::find,
            );
            field.add(
                "taichi",
                Role::Peer,
                Plans::Only(STREAM_NBODY_LAUNCH),
                Taichi::find,
            );
            field.add("openmp", Role::Peer, Plans::Only(&["launch"]), OpenMp::find);
            field.add("rdst", Role::Peer, Plans::Only(&["sort"]), || Ok(RDST));
            field.add("voracious", Role::Peer, Plans::Only(&["sort"]), || {
                Ok(VORACIOUS)
            });
            field.add(
                "openblas",
                Role::Peer,
                Plans::Only(&["gemm"]),
                OpenBlas::find,
            );
        }
        Backend::OpenCl => {
            field.add("tercet", Role::Against("opencl-c"), Plans::All, tercet);
            field.add("opencl-c", Role::Peer, Plans::Kernels, || {
                OpenClC::on(device)
            });
        }
        Backend::Cuda => {
            field.add("tercet", Role::AgainstFastest("cuda-c"), Plans::All, tercet);
            field.add("cuda-c", Role::Peer, Plans::Kernels, || CudaC::on(device));
            field.add("nvidia", Role::Peer, Plans::Library, || Nvidia::on(device));
        }
        _ => field.add("tercet", Role::AgainstFastest("openmp"), Plans::All, tercet),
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
    plans: &'a [&'a Plan],
    only: &'a [String],
    names: Vec<&'static str>,
    entrants: Vec<Entrant>,
}

impl Field<'_> {
    fn add<P: Peer + 'static>(
        &mut self,
        name: &'static str,
        role: Role,
        plans: Plans,
        open: impl FnOnce() -> Result<P>,
    ) {
        self.names.push(name);
        let is_named = self.only.is_empty() || self.only.iter().any(|chosen| chosen == name);
        if is_named && self.plans.iter().any(|plan| plans.have(plan)) {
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
    let is_wanted = |device: &Device| {
        device.backend() == Backend::OpenCl
            && device.kind() == DeviceKind::Cpu
            && device.driver().starts_with(platform)
    };
    let found = Device::all().into_iter().find(is_wanted);
    found.with_context(|| format!("Tercet lists no CPU of the platform {platform}"))
}

//! What the shared suite needs to know of CUDA.

use std::sync::Arc;

pub use tercet_backend_cuda::devices;
use tercet_bundle::{Image, KernelInfo, KernelKey, Param};
use tercet_hal::Code;
use tercet_triple::Capabilities;

pub const PTX: &str = include_str!("kernel.ptx");
/// The device that has managed memory. The other has none.
pub const WITH_SHARED: usize = 0;
pub const MEMORY_VARIABLE: &str = "TERCET_CUDA_DOUBLE_MEMORY";
pub const LAUNCH: &str = "cuLaunchKernel";
pub const CREATE_EVENT: &str = "cuEventCreate";
pub const QUERY_EVENT: &str = "cuEventQuery";
pub const WAIT_FOR_EVENT: &str = "cuEventSynchronize";
pub const INSTANTIATE: &str = "cuGraphInstantiateWithFlags";
pub const SET_NODE: &str = "cuGraphExecKernelNodeSetParams_v2";
pub const LAUNCH_GRAPH: &str = "cuGraphLaunch";

/// How the names of the calls that list devices start.
pub const LISTING: &[&str] = &["cuInit", "cuDriver", "cuDeviceGet", "cuDeviceTotalMem"];
/// These are made while dropping or polling, which cannot give an error.
pub const UNREPORTED: &[&str] = &[
    "cuCtxSetCurrent",
    "cuEventQuery",
    "cuGraphDestroy",
    "cuGraphExecDestroy",
    "cuMemFreeHost",
    "cuMemFree_v2",
    "cuModuleUnload",
    "cuStreamDestroy_v2",
];

pub fn prepare() {}

pub fn kernel(_device: usize) -> Code {
    code(PTX)
}

/// The kernel with one item to a group, on device 0.
pub fn narrow_kernel() -> Code {
    code(&PTX.replace("end)", "end) .maxntid 1"))
}

pub fn code(ptx: &str) -> Code {
    use Param::*;
    let kernel = KernelInfo {
        key: KernelKey(1),
        name: "rows".into(),
        entry: "rows".into(),
        group: None,
        args_size: 24,
        args_align: 8,
        params: vec![
            Buffer(0),
            Word(8),
            Spilled(16),
            Statics,
            Report,
            Start(1),
            End(1),
        ],
        requires: Capabilities::empty(),
        stack_bytes: 0,
        report_words: 4,
        sites: Vec::new(),
    };
    Code::Image(Arc::new(Image {
        target: "nvptx64:sm_50".parse().unwrap(),
        kernel,
        code: ptx.as_bytes().to_vec().into(),
        statics: 400_u64.to_le_bytes().to_vec().into(),
    }))
}

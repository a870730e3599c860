//! OpenCL C, through the driver's own calls.

use std::ffi::c_void;
use std::ptr;

use anyhow::{Context as _, Result, anyhow, ensure};
use libloading::Library;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use tercet::DeviceKind;

use super::{Contender, Peer, repeat};
use crate::array::Array;
use crate::plans::{FloatMode, Plan};
use crate::problem::{Pass, Problem};

/// `clEnqueueNDRangeKernel`. The crate's wrapper always asks for an event, which a raw launch
/// does not need.
type Enqueue = unsafe extern "C" fn(
    queue: *mut c_void,
    kernel: *mut c_void,
    axes: u32,
    offset: *const usize,
    items: *const usize,
    group: *const usize,
    waits: u32,
    wait_list: *const c_void,
    event: *mut c_void,
) -> i32;

pub struct OpenClC {
    context: Context,
    enqueue: Enqueue,
    about: String,
    is_cpu: bool,
    rounds_correctly: bool,
}

impl OpenClC {
    /// Opens the driver's device that `device` stands for.
    pub fn on(device: &tercet::Device) -> Result<Self> {
        let mut found = None;
        for platform in get_platforms()? {
            if device.driver().starts_with(platform.name()?.trim()) {
                let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
                let is_same =
                    |other: &Device| other.name().is_ok_and(|name| name.trim() == device.name());
                found = found.or(ids.into_iter().map(Device::new).find(is_same));
            }
        }
        let raw = found.with_context(|| format!("OpenCL does not list {device:?}"))?;
        // SAFETY: the loader is already loaded, and so stays loaded; the type is the function's.
        let enqueue = unsafe { *Library::new("libOpenCL.so.1")?.get("clEnqueueNDRangeKernel")? };
        let is_cpu = device.kind() == DeviceKind::Cpu;
        Ok(Self {
            context: Context::from_device(&raw)?,
            enqueue,
            about: device.driver().to_owned(),
            is_cpu,
            // Intel's CPU runtime honours the option without advertising it. The check shows that.
            rounds_correctly: is_cpu
                || raw.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        })
    }

    fn build(&self, plan: &Plan) -> Result<Program> {
        let contraction = if plan.mode == FloatMode::Exact {
            "OFF"
        } else {
            "ON"
        };
        let source = format!(
            "#pragma OPENCL FP_CONTRACT {contraction}\n{}",
            plan.sources()?.opencl
        );
        let options = match plan.mode {
            // With `-cl-fast-relaxed-math`, Intel's `rsqrt` has 100 times the others' error.
            FloatMode::Fast => "-cl-mad-enable -cl-no-signed-zeros -DFAST_MATH",
            _ if self.rounds_correctly => "-cl-fp32-correctly-rounded-divide-sqrt",
            _ => "",
        };
        Program::create_and_build_from_source(&self.context, &source, options)
            .map_err(|log| anyhow!(log))
    }
}

impl Peer for OpenClC {
    fn about(&self) -> String {
        self.about.clone()
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        let program = self.build(plan)?;
        let mut buffers = Vec::new();
        for mut array in problem.arrays() {
            let bytes = array.get_mut::<u8>();
            let (len, host) = (bytes.len(), bytes.as_mut_ptr().cast());
            // SAFETY: the driver copies `len` bytes from `host` before it returns.
            buffers
                .push(unsafe { Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, len, host) }?);
        }
        let mut passes = Vec::new();
        for &(mut pass) in &problem.passes {
            let kernel = Kernel::create(&program, pass.entry)?;
            for (at, buffer) in (0..).zip(&buffers) {
                // SAFETY: each of a plan's kernels takes its problem's arrays first.
                unsafe { kernel.set_arg(at, &buffer.get()) }?;
            }
            // SAFETY: and then an `int`.
            unsafe { kernel.set_arg(buffers.len() as u32, &i32::try_from(problem.n)?) }?;
            pass.any_group &= self.is_cpu;
            passes.push((kernel, pass));
        }
        Ok(Box::new(Launches {
            queue: CommandQueue::create_default_with_properties(&self.context, 0, 0)?,
            enqueue: self.enqueue,
            passes,
            buffers,
            output: problem.inputs.len(),
        }))
    }
}

struct Launches {
    queue: CommandQueue,
    enqueue: Enqueue,
    passes: Vec<(Kernel, Pass)>,
    buffers: Vec<Buffer<u8>>,
    output: usize,
}

impl Contender for Launches {
    fn time(&mut self, calls: u64) -> Result<f64> {
        repeat(calls, || {
            for (kernel, pass) in &self.passes {
                let axes = 1 + pass.items.iter().rposition(|&items| items > 1).unwrap_or(0) as u32;
                let group = if pass.any_group {
                    ptr::null()
                } else {
                    pass.group.as_ptr()
                };
                let (queue, items) = (self.queue.get(), pass.items.as_ptr());
                // SAFETY: the arguments are set, and the plan gives the range that fits its arrays.
                let code = unsafe {
                    (self.enqueue)(
                        queue,
                        kernel.get(),
                        axes,
                        ptr::null(),
                        items,
                        group,
                        0,
                        ptr::null(),
                        ptr::null_mut(),
                    )
                };
                ensure!(code == 0, "clEnqueueNDRangeKernel gave {code}");
            }
            Ok(self.queue.finish()?)
        })
    }

    fn output(&mut self) -> Result<Array> {
        let buffer = &self.buffers[self.output];
        let mut array = Array::poisoned(buffer.size()?);
        // SAFETY: the read is over when the call returns.
        unsafe {
            self.queue
                .enqueue_read_buffer(buffer, CL_BLOCKING, 0, array.get_mut(), &[])
        }?;
        Ok(array)
    }
}

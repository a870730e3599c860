//! Building an image.

use std::alloc::Layout;
use std::ffi::CStr;
use std::ptr;
use std::sync::Mutex;

use tercet_hal::driver::{Program, STATICS_ALIGN, grid_limits, lock};
use tercet_hal::{self as hal, Code, Error, GridLimits, GroupLimits, Result};
use tercet_level_zero_sys::*;
use tercet_triple::Capabilities;

use crate::arguments::Arguments;
use crate::context::{Context, Hardware};
use crate::driver::{Handle, call};
use crate::error::{Failure, unsupported};
use crate::memory::Memory;
use crate::stream::copy_and_wait;
use crate::{BACKEND, PROCESS};

/// Without this, a kernel may address a buffer with 32 bits. Its buffers are not known yet.
const FLAGS: &CStr = c"-ze-opt-greater-than-4GB-buffer-required";
const EXACT_FLAGS: &CStr =
    c"-ze-opt-greater-than-4GB-buffer-required -ze-fp32-correctly-rounded-divide-sqrt";

pub(crate) struct Kernel {
    pub(crate) program: Program,
    pub(crate) limits: GridLimits,
    group_limits: GroupLimits,
    pub(crate) statics: Option<Memory>,
    module: Module,
}

impl Kernel {
    pub(crate) fn load(context: &'static Context, code: Code) -> Result<Self> {
        let hardware = &context.hardware;
        let program = Program::new(BACKEND, code)?;
        check_parameters(hardware, &program)?;
        let module = Module::build(context, &program)?;
        PROCESS.end_children_at_exit();
        let properties = module.kernel_properties()?;
        // A kernel that needs many registers gets narrow sub-groups, and so smaller groups.
        let items = match properties.maxNumSubgroups as usize * properties.maxSubgroupSize as usize
        {
            0 => hardware.group_items,
            items => items.min(hardware.group_items),
        };
        let local_bytes = (hardware.local_bytes).saturating_sub(properties.localMemSize as usize);
        let statics = program.statics().map(|bytes| upload(context, bytes));
        Ok(Self {
            statics: statics.transpose()?,
            program,
            limits: grid_limits(items, hardware.group, hardware.groups),
            group_limits: GroupLimits::new(items.min(hardware.group[0]), local_bytes),
            module,
        })
    }

    /// Starts the argument list of one grid, and keeps other threads out until it is appended.
    pub(crate) fn arguments(&self) -> Arguments<'_> {
        Arguments::new(
            self.module.context.hardware.loader,
            lock(&self.module.kernel),
        )
    }
}

impl hal::Kernel for Kernel {
    fn limits(&self) -> GroupLimits {
        self.group_limits
    }

    fn grid_limits(&self) -> Option<GridLimits> {
        Some(self.limits)
    }
}

/// A module and its one kernel, which is null until it has been made.
struct Module {
    context: &'static Context,
    raw: Handle<ze_module_handle_t>,
    /// The driver keeps the arguments and the group's size in it until they are appended.
    kernel: Mutex<Handle<ze_kernel_handle_t>>,
}

impl Module {
    fn build(context: &'static Context, program: &Program) -> Result<Self> {
        let (loader, image) = (context.enter()?, &program.image);
        let is_exact = (image.kernel.requires).contains(Capabilities::F32_EXACT_DIVIDE);
        let source = ze_module_desc_t {
            stype: ZE_STRUCTURE_TYPE_MODULE_DESC,
            format: ZE_MODULE_FORMAT_IL_SPIRV,
            inputSize: image.code.len(),
            pInputModule: image.code.as_ptr(),
            pBuildFlags: if is_exact { EXACT_FLAGS } else { FLAGS }.as_ptr(),
            ..Default::default()
        };
        let entry = ze_kernel_desc_t {
            stype: ZE_STRUCTURE_TYPE_KERNEL_DESC,
            pKernelName: program.entry.as_ptr(),
            ..Default::default()
        };
        let (owner, device) = (context.raw.0, context.hardware.raw.0);
        let (mut raw, mut log, mut kernel) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: the descriptions point into `program`, and each result is one handle.
        let (built, log) = unsafe {
            let built = call!(
                loader,
                zeModuleCreate(owner, device, &source, &mut raw, &mut log)
            );
            (built, take_log(loader, log))
        };
        let refusal = |failure: Failure| Error::Compile {
            backend: BACKEND,
            kernel: image.kernel.name.clone(),
            log: format!("{failure}\n{log}").trim_end().to_owned(),
        };
        built.map_err(refusal)?;
        let module = Self {
            context,
            raw: Handle(raw),
            kernel: Mutex::new(Handle(ptr::null_mut())),
        };
        // SAFETY: as above.
        unsafe { call!(loader, zeKernelCreate(raw, &entry, &mut kernel)) }.map_err(refusal)?;
        *lock(&module.kernel) = Handle(kernel);
        Ok(module)
    }

    fn kernel_properties(&self) -> Result<ze_kernel_properties_t> {
        let (loader, kernel) = (self.context.enter()?, lock(&self.kernel));
        let mut properties = ze_kernel_properties_t {
            stype: ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES,
            ..Default::default()
        };
        // SAFETY: the call fills in one structure.
        unsafe { call!(loader, zeKernelGetProperties(kernel.0, &mut properties)) }?;
        Ok(properties)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(loader) = self.context.enter() {
            let kernel = lock(&self.kernel).0;
            // SAFETY: both are ours, no launch is pending, and a module outlives its kernel.
            unsafe {
                if kernel.is_null() || call!(loader, zeKernelDestroy(kernel)).is_ok() {
                    let _ = call!(loader, zeModuleDestroy(self.raw.0));
                }
            }
        }
    }
}

/// Destroys a build's log, and gives as much of its text as can be had.
///
/// # Safety
/// `log` is null, or the caller's own.
unsafe fn take_log(loader: &Loader, log: ze_module_build_log_handle_t) -> String {
    if log.is_null() {
        return String::new();
    }
    let mut len = 0;
    // SAFETY: the caller's promise. The first call gives the length that the second fills.
    let text = unsafe {
        let _ = call!(
            loader,
            zeModuleBuildLogGetString(log, &mut len, ptr::null_mut())
        );
        let mut text = vec![0_u8; len + 1];
        if len > 0 {
            let _ = call!(
                loader,
                zeModuleBuildLogGetString(log, &mut len, text.as_mut_ptr().cast())
            );
        }
        let _ = call!(loader, zeModuleBuildLogDestroy(log));
        text
    };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
    text.to_string_lossy().into_owned()
}

fn check_parameters(hardware: &Hardware, program: &Program) -> Result<()> {
    let kernel = &program.image.kernel;
    let (bytes, limit) = (kernel.params.len() * 8, hardware.parameter_bytes);
    if bytes > limit {
        return Err(unsupported(format!(
            "`{}` has {bytes} bytes of parameters, and the device takes {limit}",
            kernel.name
        )));
    }
    Ok(())
}

fn upload(context: &'static Context, bytes: &[u8]) -> Result<Memory> {
    let layout = Layout::for_value(bytes);
    let memory = Memory::new(context, layout.align_to(STATICS_ALIGN).unwrap_or(layout))?;
    if !bytes.is_empty() {
        // SAFETY: both sides hold the bytes, and the memory is new.
        unsafe { copy_and_wait(context, memory.address.0, bytes.as_ptr(), bytes.len()) }?;
    }
    Ok(memory)
}

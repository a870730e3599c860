//! Loading an image.

use std::alloc::Layout;
use std::ffi::CStr;
use std::ptr;

use tercet_hal::driver::{Program, STATICS_ALIGN, grid_limits};
use tercet_hal::{self as hal, Code, Error, GridLimits, GroupLimits, Result, Stream as _};

use crate::context::{Context, Handle};
use crate::driver::{
    ERROR_LOG_OPTIONS, KERNEL_GROUP_ITEMS, KERNEL_LOCAL_BYTES, RawFunction, RawModule,
};
use crate::error::Failure;
use crate::memory::Memory;
use crate::stream::Stream;

const LOG_BYTES: usize = 16 << 10;

pub(crate) struct Kernel {
    pub(crate) program: Program,
    pub(crate) function: Handle<RawFunction>,
    pub(crate) limits: GridLimits,
    group_limits: GroupLimits,
    pub(crate) statics: Option<Memory>,
    _module: Module,
}

impl Kernel {
    pub(crate) fn load(context: &'static Context, code: Code) -> Result<Self> {
        let driver = context.enter()?;
        let program = Program::new(driver.backend, code)?;
        let module = Module::load(context, &program)?;
        let (mut function, mut items) = (ptr::null_mut(), 0);
        // SAFETY: the module is loaded, the name is a C string, and each call writes one value.
        unsafe {
            let found = driver.function(&mut function, module.raw.0, program.entry.as_ptr());
            found.map_err(|failure| refusal(context, &program, failure, c""))?;
            driver.function_attribute(&mut items, KERNEL_GROUP_ITEMS, function)?;
        }
        let statics = program.statics().map(|bytes| upload(context, bytes));
        let hardware = &context.hardware;
        let local_bytes = hardware.local_bytes.max(hardware.most_local_bytes);
        if program.image.kernel.group.is_some() && local_bytes > hardware.local_bytes {
            // SAFETY: the function is loaded, and has no static shared memory to count against this.
            unsafe {
                driver.set_function_attribute(function, KERNEL_LOCAL_BYTES, local_bytes as _)
            }?;
        }
        Ok(Self {
            group_limits: GroupLimits::new(hardware.group[0].min(items as usize), local_bytes),
            statics: statics.transpose()?,
            program,
            function: Handle(function),
            limits: grid_limits(items as usize, hardware.group, hardware.groups),
            _module: module,
        })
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

struct Module {
    context: &'static Context,
    raw: Handle<RawModule>,
}

impl Module {
    fn load(context: &'static Context, program: &Program) -> Result<Self> {
        let driver = context.enter()?;
        // The driver is given no length, so text must end whatever the bundle holds.
        let code = [&program.image.code, &b"\0"[..]].concat();
        let mut log = vec![0_u8; LOG_BYTES + 1];
        let mut options = ERROR_LOG_OPTIONS;
        let mut values = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(LOG_BYTES),
        ];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        let mut raw = ptr::null_mut();
        // SAFETY: there are two options with their values, and the log is as long as they say.
        let loaded =
            unsafe { driver.load_module(&mut raw, code.as_ptr().cast(), 2, options, values) };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        loaded.map_err(|failure| refusal(context, program, failure, log))?;
        let raw = Handle(raw);
        Ok(Self { context, raw })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.enter() {
            // SAFETY: the module is ours, and none of its kernels runs any more.
            let _ = unsafe { driver.unload_module(self.raw.0) };
        }
    }
}

fn refusal(context: &Context, program: &Program, failure: Failure, log: &CStr) -> Error {
    let log = format!("{failure}\n{}", log.to_string_lossy());
    Error::Compile {
        backend: context.hardware.driver.backend,
        kernel: program.image.kernel.name.clone(),
        log: log.trim_end().to_owned(),
    }
}

/// It waits for an event, because a synchronous copy may return before the bytes have landed.
fn upload(context: &'static Context, bytes: &[u8]) -> Result<Memory> {
    let layout = Layout::for_value(bytes);
    let memory = Memory::new(context, layout.align_to(STATICS_ALIGN).unwrap_or(layout))?;
    if !bytes.is_empty() {
        let mut stream = Stream::new(context)?;
        // SAFETY: both sides hold the bytes, and are borrowed until the wait is over.
        unsafe { stream.upload(&memory, bytes.as_ptr(), bytes.len()) }?.wait()?;
    }
    Ok(memory)
}

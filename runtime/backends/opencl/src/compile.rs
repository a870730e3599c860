//! Having the driver compile an image.

use std::ffi::{CStr, CString};
use std::ptr;

use opencl3::kernel::{create_kernel, release_kernel};
use opencl3::program::{
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_PROGRAM_BUILD_LOG, CL_STD_2_0, CL_STD_3_0,
    build_program, create_program_with_il, get_program_build_info, release_program,
};
use opencl3::types::cl_int;
use tercet_hal::driver::Program;
use tercet_hal::{Error, Result};
use tercet_triple::Capabilities;

use crate::context::{Context, Hardware};
use crate::error::failed;
use crate::handle::Handle;

/// The kernel object, which keeps its program alive.
pub(crate) fn compile(context: &Context, program: &Program) -> Result<Handle> {
    let options = options(&context.hardware, program);
    let raw = create_program_with_il(context.handle.raw(), &program.image.code);
    let raw = raw.map_err(|code| refusal(program, "clCreateProgramWithIL", code, String::new()))?;
    // SAFETY: the program was just made.
    let source = unsafe { Handle::new(raw, release_program) };
    build(context, program, &source, &options)
}

fn build(context: &Context, program: &Program, source: &Handle, options: &CStr) -> Result<Handle> {
    let device = context.hardware.raw.id();
    build_program(source.raw(), &[device], options, None, ptr::null_mut()).map_err(|code| {
        let log = get_program_build_info(source.raw(), device, CL_PROGRAM_BUILD_LOG);
        let log = log.map(String::from).unwrap_or_default();
        refusal(program, "clBuildProgram", code, log)
    })?;
    let raw = create_kernel(source.raw(), &program.entry);
    let raw = raw.map_err(|code| refusal(program, "clCreateKernel", code, String::new()))?;
    // SAFETY: the kernel was just made.
    Ok(unsafe { Handle::new(raw, release_kernel) })
}

/// The image is to blame, unless the code says that the device or its memory is.
fn refusal(program: &Program, call: &'static str, code: cl_int, log: String) -> Error {
    match failed(call)(code) {
        Error::Driver { backend, cause } => Error::Compile {
            backend,
            kernel: program.image.kernel.name.clone(),
            cause,
            log,
        },
        error => error,
    }
}

fn options(hardware: &Hardware, program: &Program) -> CString {
    // Without a language version, Intel's runtime refuses atomics on generic pointers.
    let mut options = String::from(match hardware.version {
        (3.., _) => CL_STD_3_0,
        _ => CL_STD_2_0,
    });
    let requires = program.image.kernel.requires;
    if requires.contains(Capabilities::F32_EXACT_DIVIDE) {
        options += CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    }
    CString::new(options.trim_end()).unwrap_or_default()
}

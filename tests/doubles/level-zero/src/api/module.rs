//! Modules and their build logs.

use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::Arc;

use tercet_double_support::{Code, Handle, Out, Result, require, write_text};
use tercet_level_zero_sys::*;

use crate::driver::enter;
use crate::kernel::{Module, Program};
use crate::model::Model;

pub(super) const CREATE: &str = "zeModuleCreate";
const WIDE_ADDRESSES: &str = "-ze-opt-greater-than-4GB-buffer-required";

/// It compiles before it takes the lock, so that other threads go on.
#[unsafe(no_mangle)]
unsafe extern "C" fn zeModuleCreate(
    context: Handle,
    device: Handle,
    description: Option<&ze_module_desc_t>,
    module: Out<'_, Handle>,
    log: Option<&mut Handle>,
) -> Code {
    // SAFETY: the caller's contract.
    let source = unsafe { source(description) };
    let built = source
        .and_then(|(code, is_wide)| Ok((Program::build(Model::of_device(device)?, code), is_wide)));
    enter(CREATE, |it| {
        let (model, (program, has_wide_addresses)) = (it.model(context, device)?, built?);
        if let Some(log) = log {
            *log = it
                .logs
                .insert(program.as_ref().err().cloned().unwrap_or_default());
        }
        let program = program.map_err(|_| ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)?;
        module.set(it.modules.insert(Arc::new(Module {
            context,
            model,
            program,
            has_wide_addresses,
        })))
    })
}

exports! {
    fn zeModuleDestroy(it, module: Handle) {
        let module = it.modules.remove(module)?;
        require(Arc::strong_count(&module) == 1, "the module still has a kernel")
    }

    fn zeModuleBuildLogGetString(it, log: Handle, size: Option<&mut usize>, text: *mut c_char) {
        let (log, size) = (it.logs.get(log)?, size.ok_or("the size is null")?);
        if !text.is_null() {
            require(*size > log.len(), "there is no room for the log and its NUL")?;
            // SAFETY: the caller's contract.
            unsafe { write_text(log, text, *size) };
        }
        *size = log.len() + 1;
        Ok(())
    }

    fn zeModuleBuildLogDestroy(it, log: Handle) {
        it.logs.remove(log).map(drop)
    }
}

/// The code, and whether it is to be built for buffers over 4 GiB.
///
/// # Safety
/// The description's pointers are null, or to what it says.
unsafe fn source(description: Option<&ze_module_desc_t>) -> Result<(&[u8], bool)> {
    let it = typed!(description, ZE_STRUCTURE_TYPE_MODULE_DESC);
    require(
        it.format == ZE_MODULE_FORMAT_IL_SPIRV,
        "the double takes only SPIR-V",
    )?;
    require(!it.pInputModule.is_null(), "the code is null")?;
    // SAFETY: the caller's promise.
    let (code, flags) = unsafe {
        let flags = it
            .pBuildFlags
            .as_ref()
            .map(|_| CStr::from_ptr(it.pBuildFlags));
        (slice::from_raw_parts(it.pInputModule, it.inputSize), flags)
    };
    let flags = flags.unwrap_or_default().to_string_lossy();
    require(
        ["", WIDE_ADDRESSES].contains(&&*flags),
        "the devices have no such build flag",
    )?;
    Ok((code, flags == WIDE_ADDRESSES))
}

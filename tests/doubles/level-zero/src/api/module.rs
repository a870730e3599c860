//! Modules and their build logs.

use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::Arc;

use tercet_double_support::{Code, Handle, Out, Result, exports, require, write_text};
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
    let source = unsafe { Source::read(device, description) };
    let built = source.map(|it| (Program::build(it.model, it.code), it));
    enter(CREATE, |it| {
        let (model, (program, source)) = (it.model(context, device)?, built?);
        if let Some(log) = log {
            *log = it
                .logs
                .insert(program.as_ref().err().cloned().unwrap_or_default());
        }
        let program = program.map_err(|_| ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)?;
        it.compiled_modules += usize::from(!source.is_native);
        module.set(it.modules.insert(Arc::new(Module {
            context,
            model,
            program,
            has_wide_addresses: source.has_wide_addresses,
        })))
    })
}

exports! {
    fn zeModuleDestroy(it, module: Handle) {
        let module = it.modules.remove(module)?;
        require(Arc::strong_count(&module) == 1, "the module still has a kernel")
    }

    fn zeModuleGetNativeBinary(it, module: Handle, size: Option<&mut usize>, bytes: *mut u8) {
        let (binary, size) = (it.modules.get(module)?.binary(), size.ok_or("the size is null")?);
        if !bytes.is_null() {
            require(*size >= binary.len(), "there is no room for the binary")?;
            // SAFETY: the caller's contract.
            unsafe { bytes.copy_from_nonoverlapping(binary.as_ptr(), binary.len()) };
        }
        *size = binary.len();
        Ok(())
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

/// What a module is made from.
struct Source<'a> {
    model: &'static Model,
    code: &'a [u8],
    is_native: bool,
    /// Whether it is for buffers over 4 GiB.
    has_wide_addresses: bool,
}

impl<'a> Source<'a> {
    /// # Safety
    /// The description's pointers are null, or to what it says.
    unsafe fn read(device: Handle, description: Option<&'a ze_module_desc_t>) -> Result<Self> {
        let model = Model::of_device(device)?;
        let it = typed!(description, ZE_STRUCTURE_TYPE_MODULE_DESC);
        require(!it.pInputModule.is_null(), "the code is null")?;
        // SAFETY: the caller's promise.
        let (input, flags) = unsafe {
            let flags = (!it.pBuildFlags.is_null()).then(|| CStr::from_ptr(it.pBuildFlags));
            (slice::from_raw_parts(it.pInputModule, it.inputSize), flags)
        };
        let flags = flags.unwrap_or_default().to_string_lossy();
        require(
            ["", WIDE_ADDRESSES].contains(&&*flags),
            "the devices have no such build flag",
        )?;
        let (code, has_wide_addresses) = match it.format {
            ZE_MODULE_FORMAT_IL_SPIRV => (input, flags == WIDE_ADDRESSES),
            ZE_MODULE_FORMAT_NATIVE => match input.strip_prefix(model.name.as_bytes()) {
                Some([is_wide, code @ ..]) => (code, *is_wide != 0),
                _ => return Err(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY.into()),
            },
            _ => return Err("there is no such format".into()),
        };
        Ok(Self {
            model,
            code,
            is_native: it.format == ZE_MODULE_FORMAT_NATIVE,
            has_wide_addresses,
        })
    }
}

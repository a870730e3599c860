//! Launches.

use std::ffi::{c_uint, c_void};
use std::slice;

use tercet_double_support::{Handle, Result, require};
use tercet_ptx_interpreter::Launch;

exports! {
    fn hipModuleLaunchKernel(
        driver,
        function: Handle,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        dynamic_shared: c_uint,
        stream: Handle,
        params: *const *const c_void,
        extra: *const *const c_void,
    ) {
        let device = driver.device()?;
        let module = &*device.modules.get(*device.functions.get(function)?)?;
        require(params.is_null() && !extra.is_null(), "the double takes only `extra`")?;
        let launch = Launch {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            dynamic_shared: dynamic_shared as usize,
            // SAFETY: the caller gives a list.
            params: unsafe { arguments(extra, module.metadata.arguments_size()) }?,
        };
        module.check_geometry(&launch)?;
        module.check_pointers(&launch, &mut device.gpu.memory)?;
        let (ptx, kernel) = (module.twin.ptx.clone(), module.twin.kernel.clone());
        device.gpu.launch(stream, ptx, kernel, module.translate(&launch)?)
    }
}

/// # Safety
/// `extra` is a list of keys, each but the last followed by a value that is valid for it.
unsafe fn arguments(extra: *const *const c_void, size: usize) -> Result<Vec<u8>> {
    // SAFETY: the caller's promise. Each key is read only if the one before it is not the last.
    unsafe {
        let has_keys = (0..3).all(|at| (*extra.add(2 * at)).addr() == at + 1);
        require(has_keys, "`extra` must be {1, buffer, 2, &size, 3}")?;
        let (buffer, given) = (*extra.add(1), (*extra.add(3)).cast::<usize>());
        require(
            !buffer.is_null() && !given.is_null(),
            "`extra` holds a null pointer",
        )?;
        require(
            *given == size,
            "the size is not that of the explicit arguments",
        )?;
        Ok(slice::from_raw_parts(buffer.cast(), size).to_vec())
    }
}

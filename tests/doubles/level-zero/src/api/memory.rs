//! Allocating and freeing.

use tercet_double_support::{Handle, Out, Result, require};
use tercet_level_zero_sys::*;

use crate::model::{ALLOCATION_BYTES, MEMORY_BYTES};

exports! {
    fn zeMemAllocDevice(
        it,
        context: Handle,
        description: Option<&ze_device_mem_alloc_desc_t>,
        len: usize,
        align: usize,
        device: Handle,
        address: Out<'_, usize>,
    ) {
        let mut description = *description.ok_or("a structure is null")?;
        let extension = std::mem::replace(&mut description.pNext, std::ptr::null());
        let description = Some(description);
        typed!(description, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
        it.model(context, device)?;
        // SAFETY: the caller's contract. An extension starts with its type, which is checked.
        if len > limit(unsafe { extension.cast::<Relaxed>().as_ref() })? {
            return Err(ZE_RESULT_ERROR_UNSUPPORTED_SIZE.into());
        }
        address.set(it.memory.allocate(context, true, len, align)?)
    }

    fn zeMemAllocHost(
        it,
        context: Handle,
        description: Option<&ze_host_mem_alloc_desc_t>,
        len: usize,
        align: usize,
        address: Out<'_, usize>,
    ) {
        typed!(description, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
        it.contexts.get(context)?;
        if len > ALLOCATION_BYTES {
            return Err(ZE_RESULT_ERROR_UNSUPPORTED_SIZE.into());
        }
        address.set(it.memory.allocate(context, false, len, align)?)
    }

    fn zeMemFree(it, context: Handle, address: usize) {
        it.memory.free(context, address)
    }
}

type Relaxed = ze_relaxed_allocation_limits_exp_desc_t;

fn limit(relaxed: Option<&Relaxed>) -> Result<usize> {
    if relaxed.is_none() {
        return Ok(ALLOCATION_BYTES);
    }
    let flags = typed!(
        relaxed,
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC
    )
    .flags;
    require(
        flags == ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
        "no limit is relaxed",
    )?;
    Ok(MEMORY_BYTES)
}

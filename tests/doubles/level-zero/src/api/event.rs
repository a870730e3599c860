//! Events and their pools.

use tercet_double_support::{Handle, Out, require};
use tercet_level_zero_sys::*;

use super::handles;
use crate::driver::Pool;

exports! {
    fn zeEventPoolCreate(
        it,
        context: Handle,
        description: Option<&ze_event_pool_desc_t>,
        count: u32,
        devices: *const Handle,
        pool: Out<'_, Handle>,
    ) {
        let description = typed!(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
        require(description.count > 0, "the pool has no places")?;
        it.contexts.get(context)?;
        // SAFETY: the caller's contract.
        for device in unsafe { handles(count, devices) }? {
            it.model(context, device)?;
        }
        pool.set(it.pools.insert(Pool {
            context,
            is_host_visible: description.flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0,
            free_places: (0..description.count).collect(),
        }))
    }

    fn zeEventCreate(
        it,
        pool: Handle,
        description: Option<&ze_event_desc_t>,
        event: Out<'_, Handle>,
    ) {
        let description = typed!(description, ZE_STRUCTURE_TYPE_EVENT_DESC);
        let pool = it.pools.get(pool)?;
        require(pool.free_places.remove(&description.index), "the pool has no such free place")?;
        let flushes = description.signal & ZE_EVENT_SCOPE_FLAG_HOST != 0;
        event.set(it.events.create(pool.context, pool.is_host_visible && flushes))
    }

    fn zeEventHostReset(it, event: Handle) {
        it.events.reset(event)
    }

    fn zeEventQueryStatus(it, event: Handle) {
        it.events.poll(event)?.then_some(()).ok_or(ZE_RESULT_NOT_READY.into())
    }

    fn zeEventHostSynchronize(it, event: Handle, timeout: u64) {
        require(timeout == u64::MAX, "a command may take longer than any timeout")?;
        it.events.wait(event)
    }
}

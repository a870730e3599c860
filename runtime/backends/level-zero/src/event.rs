//! Events, which are reused because making one costs more than a launch.

use std::ptr;

use tercet_hal::Result;
use tercet_hal::driver::lock;
use tercet_level_zero_sys::*;

use crate::PROCESS;
use crate::context::Context;
use crate::driver::{Handle, call};

const EVENTS_PER_POOL: u32 = 256;

/// A context's events that are not in use. None is ever destroyed.
#[derive(Default)]
pub(crate) struct Events {
    idle: Vec<Handle<ze_event_handle_t>>,
    /// The newest pool, and its first free place.
    pool: Option<(Handle<ze_event_pool_handle_t>, u32)>,
}

/// The end of one command.
///
/// A list reads an event's state only when it comes to the wait, and a reset before that would
/// hang it. So one is dropped only after its command, and every command that waits for it, is over.
pub(crate) struct Event {
    context: &'static Context,
    pub(crate) raw: Handle<ze_event_handle_t>,
}

impl Event {
    /// An event that is not signalled.
    pub(crate) fn take(context: &'static Context) -> Result<Self> {
        let loader = context.enter()?;
        let mut events = lock(&context.events);
        let Some(raw) = events.idle.pop() else {
            let raw = events.create(context)?;
            return Ok(Self { context, raw });
        };
        drop(events);
        // SAFETY: no command uses an idle event.
        unsafe { call!(loader, zeEventHostReset(raw.0)) }?;
        Ok(Self { context, raw })
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub(crate) fn is_over(&self) -> bool {
        let Ok(loader) = self.context.enter() else {
            return true;
        };
        // SAFETY: events are never destroyed.
        !unsafe { call!(loader, zeEventQueryStatus(self.raw.0)) }.is_err_and(|it| it.is_not_ready())
    }

    pub(crate) fn wait(&self) -> Result<()> {
        let loader = self.context.enter()?;
        // SAFETY: events are never destroyed. This timeout means none.
        Ok(unsafe { call!(loader, zeEventHostSynchronize(self.raw.0, u64::MAX)) }?)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if PROCESS.check().is_ok() {
            lock(&self.context.events).idle.push(self.raw);
        }
    }
}

impl Events {
    fn create(&mut self, context: &Context) -> Result<Handle<ze_event_handle_t>> {
        let loader = context.enter()?;
        let (pool, index) = match &mut self.pool {
            Some(pool) if pool.1 < EVENTS_PER_POOL => pool,
            full => full.insert((create_pool(context)?, 0)),
        };
        // These scopes flush and invalidate caches, so that whoever waits sees what was written.
        let description = ze_event_desc_t {
            stype: ZE_STRUCTURE_TYPE_EVENT_DESC,
            pNext: ptr::null(),
            index: *index,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            wait: ZE_EVENT_SCOPE_FLAG_DEVICE,
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the place is free, and `&mut self` keeps other threads from the pool.
        unsafe { call!(loader, zeEventCreate(pool.0, &description, &mut raw)) }?;
        *index += 1;
        Ok(Handle(raw))
    }
}

fn create_pool(context: &Context) -> Result<Handle<ze_event_pool_handle_t>> {
    let loader = context.enter()?;
    let description = ze_event_pool_desc_t {
        stype: ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
        pNext: ptr::null(),
        flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
        count: EVENTS_PER_POOL,
    };
    let (owner, mut device) = (context.raw.0, context.hardware.raw.0);
    let mut raw = ptr::null_mut();
    // SAFETY: there is one device, and the call writes one handle.
    unsafe {
        call!(
            loader,
            zeEventPoolCreate(owner, &description, 1, &mut device, &mut raw)
        )
    }?;
    Ok(Handle(raw))
}

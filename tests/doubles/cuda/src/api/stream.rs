//! Streams and events. There is no default stream.

use std::ffi::c_uint;

use super::Out;
use crate::code::{NOT_READY, Result, require};
use crate::context::{Context, Event, Handle};
use crate::stream::{Command, Point, Stream};

exports! {
    fn cuStreamCreate(driver, stream: Out<'_, Handle>, flags: c_uint) {
        require(flags <= 1, "unknown flags")?;
        stream.set(driver.context()?.streams.insert(Stream::default()))
    }

    fn cuStreamDestroy_v2(driver, stream: Handle) {
        driver.context()?.destroy_stream(stream)
    }

    fn cuStreamSynchronize(driver, stream: Handle) {
        let context = driver.context()?;
        let end = context.end_of(stream)?;
        wait(context, end)
    }

    fn cuStreamWaitEvent(driver, stream: Handle, event: Handle, flags: c_uint) {
        require(flags == 0, "the flags must be 0")?;
        let context = driver.context()?;
        let point = recorded(context, event)?;
        context.enqueue(stream, Command::Wait(point))
    }

    fn cuEventCreate(driver, event: Out<'_, Handle>, flags: c_uint) {
        require(flags <= 3, "unknown flags")?;
        event.set(driver.context()?.events.insert(Event::default()))
    }

    fn cuEventRecord(driver, event: Handle, stream: Handle) {
        let context = driver.context()?;
        let point = Some(context.end_of(stream)?);
        *context.events.get(event)? = Event { point, polled: false };
        Ok(())
    }

    // Pending work is not ready when first asked, and has finished when asked again.
    fn cuEventQuery(driver, event: Handle) {
        let context = driver.context()?;
        let point = recorded(context, event)?;
        let polled = std::mem::replace(&mut context.events.get(event)?.polled, true);
        if polled || context.has_reached(point) {
            wait(context, point)
        } else {
            Err(NOT_READY.into())
        }
    }

    fn cuEventSynchronize(driver, event: Handle) {
        let context = driver.context()?;
        let point = recorded(context, event)?;
        wait(context, point)
    }
}

/// The real driver counts an event that was never recorded as complete, which hides a mistake.
fn recorded(context: &mut Context, event: Handle) -> Result<Point> {
    let point = context.events.get(event)?.point;
    Ok(point.ok_or("the event has never been recorded")?)
}

fn wait(context: &mut Context, point: Point) -> Result {
    context.run_to(point)?;
    context.check()
}

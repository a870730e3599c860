//! Events, and waiting.

use tercet_double_support::{Handle, Point, Result};

use crate::{Gpu, NOT_READY};

#[derive(Default)]
pub(crate) struct Event {
    /// Where it was last recorded.
    point: Option<Point>,
    /// Whether it has since been found not ready.
    polled: bool,
}

impl Gpu {
    /// An event that is yet to be recorded.
    pub fn create_event(&mut self) -> Handle {
        self.events.insert(Event::default())
    }

    /// Moves an event to the end of a stream.
    pub fn record_event(&mut self, event: Handle, stream: Handle) -> Result {
        let (point, polled) = (Some(self.streams.end_of(stream)?), false);
        *self.events.get(event)? = Event { point, polled };
        Ok(())
    }

    /// Pending work is not ready when first asked, and has finished when asked again.
    pub fn query_event(&mut self, event: Handle) -> Result {
        let point = self.recorded(event)?;
        let polled = std::mem::replace(&mut self.events.get(event)?.polled, true);
        if polled || self.streams.has_reached(point) {
            self.wait(point)
        } else {
            Err(NOT_READY.into())
        }
    }

    /// Runs what the event depends on.
    pub fn wait_for_event(&mut self, event: Handle) -> Result {
        let point = self.recorded(event)?;
        self.wait(point)
    }

    /// Runs all that is in the stream, and what that depends on.
    pub fn wait_for_stream(&mut self, stream: Handle) -> Result {
        let end = self.streams.end_of(stream)?;
        self.wait(end)
    }

    /// Makes the stream's later commands depend on the event.
    pub fn hold_stream(&mut self, stream: Handle, event: Handle) -> Result {
        let point = self.recorded(event)?;
        self.streams.hold(stream, point)
    }

    /// A real driver counts an event that was never recorded as complete, which hides a mistake.
    fn recorded(&mut self, event: Handle) -> Result<Point> {
        let point = self.events.get(event)?.point;
        Ok(point.ok_or("the event has never been recorded")?)
    }

    fn wait(&mut self, point: Point) -> Result {
        self.run_to(point)?;
        self.check()
    }
}

//! Streams, and the default stream that a null handle names.

use tercet_double_support::{Handle, Point, Result};

use crate::Gpu;

impl Gpu {
    /// A new stream, which takes turns with the default one if it `is_blocking`.
    pub fn create_stream(&mut self, is_blocking: bool) -> Handle {
        let stream = self.streams.create();
        self.blocking.extend(is_blocking.then_some(stream));
        stream
    }

    /// The stream takes no more work. What it has can still run.
    pub fn destroy_stream(&mut self, stream: Handle) -> Result {
        self.blocking.retain(|&it| it != stream);
        self.streams.destroy(stream)
    }

    /// Runs all that is in the stream, and what that depends on.
    pub fn wait_for_stream(&mut self, stream: Handle) -> Result {
        let stream = self.take_turn(stream)?;
        let end = self.streams.end_of(stream)?;
        self.wait(end)
    }

    /// Runs all queued work.
    pub fn wait_for_all(&mut self) -> Result {
        (self.streams.ends().into_iter()).try_for_each(|end| self.wait(end))
    }

    pub(crate) fn wait(&mut self, point: Point) -> Result {
        self.run_to(point)?;
        self.check()
    }

    /// The stream that a caller's handle names, held behind those that it takes turns with.
    pub(crate) fn take_turn(&mut self, stream: Handle) -> Result<Handle> {
        let (stream, others) = match stream {
            0 => (self.default_stream, self.blocking.clone()),
            _ if self.blocking.contains(&stream) => (stream, vec![self.default_stream]),
            _ => return Ok(stream),
        };
        for other in others {
            let end = self.streams.end_of(other)?;
            if !self.streams.has_reached(end) {
                self.streams.hold(stream, end)?;
            }
        }
        Ok(stream)
    }
}

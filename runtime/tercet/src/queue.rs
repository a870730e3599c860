//! Starting kernels on a device.

use std::fmt;

use tercet_devicelibs::entry::{Args, Frame, Grouping, Kernel};

use crate::launch::{Descriptor, Launch, pack};
use crate::schedule::{Request, Timeline};
use crate::shape::count;
use crate::view::{Binder, Bound};
use crate::{Device, Event, LaunchRange, Result, View};

/// Starts kernels on one device. Threads may share it.
///
/// A launch returns at once, and runs after every earlier launch, on any queue, that it conflicts
/// with over a buffer. It blocks only to bring a buffer from another device or the host, or while
/// about a thousand of the queue's launches are unfinished.
///
/// Dropping a queue waits for its launches, and prints any error that nobody has been given.
pub struct Queue {
    device: Device,
    timeline: Timeline,
}

impl Queue {
    /// A queue on [`Device::preferred`]: the one that `TERCET_DEVICE` names, or else the best.
    pub fn new() -> Result<Self> {
        Self::on(&Device::preferred()?)
    }

    /// A queue on `device`.
    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            timeline: Timeline::new(device)?,
        })
    }

    /// The device that its kernels run on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Starts `kernel` once for each work-item of `range`, with its index and its part of `view`.
    ///
    /// An error here means that nothing was started. A panic comes later: from [`Event::wait`],
    /// from [`wait`](Self::wait), or from reading a buffer that the kernel wrote.
    ///
    /// ```
    /// # use tercet::prelude::*;
    /// let (queue, step) = (Queue::new()?, 10);
    /// let mut table = Buffer::filled(6, 0);
    /// queue.parallel_for([2, 3], table.each_mut(), move |[y, x], cell| *cell = y * step + x)?;
    /// assert_eq!(table.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    ///
    /// The kernel outlives the call, so it captures by `move` and cannot borrow:
    /// ```compile_fail,E0373
    /// # use tercet::prelude::*;
    /// # let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(4, 0u8));
    /// let value = 1;
    /// queue.parallel_for(4, x.each_mut(), |_, x| *x = value);
    /// ```
    /// Work-items share its captures, so none can change them:
    /// ```compile_fail,E0594
    /// # use tercet::prelude::*;
    /// let mut count = 0;
    /// Queue::new().unwrap().parallel_for(4, (), move |_, ()| count += 1);
    /// ```
    /// And a buffer is reached through a view, never captured:
    /// ```compile_fail,E0277
    /// # use tercet::prelude::*;
    /// let x = Buffer::filled(4, 0u8);
    /// Queue::new().unwrap().parallel_for(4, (), move |_, ()| assert!(x.len() == 4));
    /// ```
    pub fn parallel_for<R, V, F>(&self, range: R, view: V, kernel: F) -> Result<Event>
    where
        R: LaunchRange,
        V: View,
        F: for<'a> Fn(R::Index<'a>, V::Item<'a>) + Copy + Send + Sync + 'static,
    {
        let descriptor = Descriptor::of::<Launch<R, V, F>>();
        let (origin, mut geometry) = R::split(range);
        if let Grouping::Groups(Some(size)) = Launch::<R, V, F>::GROUPING {
            geometry.group = Some(size);
        }
        let loaded = self.device.load(&descriptor, false)?;
        let reserved = loaded.fit_group(&self.device, &mut geometry)?;
        let uses_host_memory = self.device.uses_host_memory();
        let mut binder = Binder::new(descriptor.type_name, geometry, reserved, uses_host_memory)?;
        let frame = Frame {
            extent: geometry.extent,
            group_items: count(geometry.group_size()),
            group: geometry.group_size(),
            views: (origin, binder.bind(view)?),
        };
        let Bound {
            bindings,
            local_bytes,
            sequels,
        } = binder.finish();
        let loaded = self
            .device
            .image_for(&descriptor, loaded, &mut geometry, &bindings)?;
        let request = Request {
            group: loaded.group(&self.device, &geometry, local_bytes)?,
            kernel: loaded,
            args: pack(Args::<Launch<R, V, F>> {
                frame,
                captures: kernel,
            }),
            bindings,
            geometry,
        };
        // SAFETY: the arguments are this kernel's, bound for this device and geometry, and the view's
        // borrows of its buffers last until this call returns.
        let task = unsafe { self.timeline.submit(request) }?;
        let sequels = sequels.into_iter().map(|launch| launch(self));
        Ok(Event {
            task,
            sequels: sequels.collect::<Result<_>>()?,
        })
    }

    /// Blocks until every launch so far is over, and returns the first error among them that
    /// nobody has been given yet. The queue stays usable.
    pub fn wait(&self) -> Result<()> {
        self.timeline.wait()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Err(error) = self.wait() {
            let more = match std::iter::from_fn(|| self.wait().err()).count() {
                0 => "",
                _ => " (the first of several)",
            };
            crate::warn(format_args!(
                "a queue was dropped with an unchecked error{more}: {error}"
            ));
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}

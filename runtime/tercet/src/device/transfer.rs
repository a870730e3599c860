//! Copies between the host and a device. They have a stream of their own, so wait for no kernel.

use tercet_backend_host::HostMemory;
use tercet_hal::{self as hal, Fence, Memory, Stream};

use crate::{Device, Result, lock};

impl Device {
    /// # Safety
    /// `to` is this device's and as large as `from`. Nothing uses `to` or writes `from`.
    pub(crate) unsafe fn upload(&self, to: &dyn Memory, from: &HostMemory) -> Result<()> {
        // SAFETY: the caller's promise holds until `transfer` has waited.
        self.transfer(from, |stream, len| unsafe {
            stream.upload(to, from.address(), len)
        })
    }

    /// # Safety
    /// `from` is this device's and as large as `to`. Nothing uses `to` or writes `from`.
    pub(crate) unsafe fn download(&self, to: &HostMemory, from: &dyn Memory) -> Result<()> {
        // SAFETY: the caller's promise holds until `transfer` has waited.
        self.transfer(to, |stream, len| unsafe {
            stream.download(to.address(), from, len)
        })
    }

    fn transfer(
        &self,
        host: &HostMemory,
        start: impl FnOnce(&mut dyn Stream, usize) -> hal::Result<Box<dyn Fence>>,
    ) -> Result<()> {
        let len = host.layout().size();
        if len == 0 {
            return Ok(());
        }
        let fence = match &mut *lock(&self.0.transfers) {
            Some(stream) => start(&mut **stream, len)?,
            slot => start(&mut **slot.insert(self.hal().create_stream()?), len)?,
        };
        fence.wait()?;
        Ok(())
    }
}

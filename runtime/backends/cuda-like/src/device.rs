//! A GPU.

use std::alloc::Layout;
use std::sync::{Arc, Mutex};

use tercet_hal::driver::lock;
use tercet_hal::{self as hal, Code, DeviceInfo, Result};

use crate::context::{Context, Hardware};
use crate::memory::Memory;
use crate::module::Kernel;
use crate::stream::Stream;

/// A GPU, whose context is opened on first use.
pub struct Device {
    info: DeviceInfo,
    hardware: Hardware,
    context: Mutex<Option<&'static Context>>,
}

impl Device {
    /// # Safety
    /// `hardware` describes a device that its driver listed.
    pub unsafe fn new(info: DeviceInfo, hardware: Hardware) -> Self {
        Self {
            info,
            hardware,
            context: Mutex::default(),
        }
    }

    /// A failure is not remembered: the GPU may only be busy or full.
    fn context(&self) -> Result<&'static Context> {
        self.hardware.driver.process().check()?;
        match &mut *lock(&self.context) {
            Some(context) => Ok(context),
            unopened => Ok(unopened.insert(Context::open(self.hardware)?)),
        }
    }
}

impl hal::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, layout: Layout) -> Result<Arc<dyn hal::Memory>> {
        Ok(Arc::new(Memory::new(self.context()?, layout)?))
    }

    fn load(&self, code: Code) -> Result<Arc<dyn hal::Kernel>> {
        Ok(Arc::new(Kernel::load(self.context()?, code)?))
    }

    fn create_stream(&self) -> Result<Box<dyn hal::Stream>> {
        Ok(Box::new(Stream::new(self.context()?)?))
    }
}

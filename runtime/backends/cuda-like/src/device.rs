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

    fn allocate(&self, layout: Layout, _: hal::MemoryKind) -> Result<Arc<dyn hal::Memory>> {
        Ok(Arc::new(Memory::new(self.context()?, layout)?))
    }

    fn load(&self, code: Code) -> Result<Arc<dyn hal::Kernel>> {
        Ok(Arc::new(Kernel::load(self.context()?, code)?))
    }

    fn create_stream(&self, _: bool) -> Result<Box<dyn hal::Stream>> {
        Ok(Box::new(Stream::new(self.context()?)?))
    }

    fn native(&self) -> Result<hal::NativeDevice> {
        Ok(hal::NativeDevice {
            device: self.hardware.raw as usize as _,
            context: self.context()?.raw.raw(),
        })
    }

    unsafe fn adopt_memory(
        &self,
        _: std::ptr::NonNull<std::ffi::c_void>,
        _: usize,
    ) -> Result<Arc<dyn hal::Memory>> {
        Err(hal::Error::Unsupported {
            backend: self.info.backend,
            reason: "it cannot adopt memory".into(),
        })
    }

    unsafe fn adopt_stream(&self, _: *mut std::ffi::c_void) -> Result<Box<dyn hal::Stream>> {
        Err(hal::Error::Unsupported {
            backend: self.info.backend,
            reason: "it cannot adopt a stream".into(),
        })
    }
}

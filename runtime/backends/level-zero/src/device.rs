//! A device of some driver.

use std::alloc::Layout;
use std::sync::{Arc, Mutex};

use tercet_hal::driver::lock;
use tercet_hal::{self as hal, Code, DeviceInfo, Result};

use crate::PROCESS;
use crate::context::{Context, Hardware};
use crate::error::unsupported;
use crate::memory::Memory;
use crate::module::Kernel;
use crate::stream::Stream;

pub(crate) struct Device {
    info: DeviceInfo,
    state: Mutex<State>,
}

enum State {
    Unusable(String),
    Listed(Hardware),
    Open(&'static Context),
}

impl Device {
    pub(crate) fn new(info: DeviceInfo, hardware: Result<Hardware, String>) -> Self {
        let state = Mutex::new(hardware.map_or_else(State::Unusable, State::Listed));
        Self { info, state }
    }

    fn context(&self) -> Result<&'static Context> {
        PROCESS.check()?;
        let mut state = lock(&self.state);
        let context = match &*state {
            State::Open(context) => context,
            State::Listed(hardware) => Context::open(*hardware)?,
            State::Unusable(reason) => {
                let name = &self.info.name;
                return Err(unsupported(format!("{name} cannot be used: {reason}")));
            }
        };
        *state = State::Open(context);
        Ok(context)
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

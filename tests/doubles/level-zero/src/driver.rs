//! The process's one set of objects, and the way into it.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use tercet_double_support::{Code, Handle, Injection, Result, Table, require};
use tercet_level_zero_sys::ZE_RESULT_ERROR_DEVICE_LOST;

use crate::DOUBLE;
use crate::command::{Events, List};
use crate::kernel::{Kernel, Module};
use crate::memory::Allocations;
use crate::model::Model;

/// The two ways to get the drivers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    Init,
    InitDrivers,
}

pub(crate) struct Pool {
    pub context: Handle,
    pub is_host_visible: bool,
    pub free_places: BTreeSet<u32>,
}

pub(crate) struct Driver {
    pub start: Option<Start>,
    pub contexts: Table<&'static Model>,
    pub memory: Allocations,
    pub modules: Table<Arc<Module>>,
    pub logs: Table<String>,
    pub kernels: Table<Kernel>,
    pub lists: Table<Arc<List>>,
    pub pools: Table<Pool>,
    pub events: Events,
    is_lost: bool,
    injection: Option<Injection>,
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    Mutex::new(Driver {
        start: None,
        contexts: Table::new("context"),
        memory: Allocations::default(),
        modules: Table::new("module"),
        logs: Table::new("build log"),
        kernels: Table::new("kernel"),
        lists: Table::new("command list"),
        pools: Table::new("event pool"),
        events: Events(Table::new("event")),
        is_lost: false,
        injection: Injection::from_environment(&DOUBLE),
    })
});

/// Runs the body of the exported function `call`.
pub(crate) fn enter(call: &str, body: impl FnOnce(&mut Driver) -> Result) -> Code {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    DOUBLE.settle(call, driver.admit(call).and_then(|()| body(&mut driver)))
}

impl Driver {
    /// The model of `device`, which must be of the context's driver.
    pub fn model(&mut self, context: Handle, device: Handle) -> Result<&'static Model> {
        let model = *self.contexts.get(context)?;
        require(
            model.device == device,
            "the device is not of the context's driver",
        )?;
        Ok(model)
    }

    fn admit(&mut self, call: &str) -> Result {
        let may_be_first = call.starts_with("zeInit");
        require(
            self.start.is_some() || may_be_first,
            "zeInit or zeInitDrivers must come first",
        )?;
        if self.is_lost {
            return Err(ZE_RESULT_ERROR_DEVICE_LOST.into());
        }
        let Some(code) = self.injection.as_mut().and_then(|it| it.strikes(call)) else {
            return Ok(());
        };
        self.is_lost = code == ZE_RESULT_ERROR_DEVICE_LOST;
        // After one of these fails, a caller has no other way to learn that its work is over.
        if !self.is_lost && matches!(call, "zeEventHostSynchronize" | "zeEventQueryStatus") {
            self.events.finish_all()?;
        }
        // The caller gives up the launch that it was preparing.
        self.kernels.objects.values_mut().for_each(Kernel::release);
        Err(code.into())
    }
}

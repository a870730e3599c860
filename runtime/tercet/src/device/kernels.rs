//! The kernels that a device has loaded.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tercet_bundle::{Image, KernelKey, Site, SiteKind};
use tercet_hal::{self as hal, Code};

use crate::bundle::{Bundle, Wanted};
use crate::launch::Descriptor;
use crate::{Device, Result, lock};

#[derive(Default)]
pub(super) struct Kernels {
    loaded: Mutex<HashMap<KernelKey, Arc<LoadedKernel>>>,
    /// Held while a driver compiles, so that each kernel is compiled once and no launch of a
    /// loaded one has to wait.
    loading: Mutex<()>,
}

pub(crate) struct LoadedKernel {
    pub(crate) name: String,
    pub(crate) hal: Arc<dyn hal::Kernel>,
    pub(super) image: Option<Arc<Image<'static>>>,
}

impl LoadedKernel {
    /// The places that can write to its report.
    pub(crate) fn sites(&self) -> &[Site] {
        self.image.as_ref().map_or(&[], |image| &image.kernel.sites)
    }

    /// Whether its report has a log.
    pub(crate) fn prints(&self) -> bool {
        self.sites().iter().any(|it| it.kind == SiteKind::Print)
    }
}

impl Device {
    /// `kernel`, ready to launch here.
    pub(crate) fn load(&self, kernel: &Descriptor) -> Result<Arc<LoadedKernel>> {
        let Kernels { loaded, loading } = &self.0.kernels;
        let cached = || lock(loaded).get(&kernel.key).cloned();
        if let Some(kernel) = cached() {
            return Ok(kernel);
        }
        let _loading = lock(loading);
        if let Some(kernel) = cached() {
            return Ok(kernel);
        }
        let code = self.code_for(kernel)?;
        let image = match &code {
            Code::Rust(_) => None,
            Code::Native(image, _) | Code::Image(image) => Some(Arc::clone(image)),
        };
        let fresh = Arc::new(LoadedKernel {
            name: kernel.name(),
            hal: self.hal().load(code)?,
            image,
        });
        lock(loaded).insert(kernel.key, Arc::clone(&fresh));
        Ok(fresh)
    }

    fn code_for(&self, kernel: &Descriptor) -> Result<Code> {
        let Some(target) = &self.hal().info().target else {
            return Ok(Code::Rust(kernel.entry));
        };
        let wanted = Wanted {
            device: self.to_string(),
            target,
            capabilities: self.capabilities(),
        };
        Bundle::linked()?.select(kernel, wanted)
    }
}

//! The one allocation of a buffer that never moves.

use std::any::Any;
use std::sync::Arc;

use tercet_hal::{Memory, MemoryKind};

use super::{Home, Place, Storage};
use crate::{Device, Error, Result};

pub(crate) struct Fixed {
    pub(crate) device: Device,
    pub(crate) kind: MemoryKind,
    /// Whether another library allocated it, perhaps as managed memory or on another device.
    pub(crate) is_adopted: bool,
    pub(crate) memory: Arc<dyn Memory>,
    /// Frees the memory, so it is dropped last.
    pub(crate) _owner: Box<dyn Any + Send + Sync>,
}

impl Fixed {
    /// The allocation, if it can be reached from `place`. The rule is the same on every device, even
    /// one whose memory is all the host's.
    pub(super) fn memory(&self, place: Place<'_>) -> Result<&Arc<dyn Memory>> {
        let is_host = place.is_none_or(Device::uses_host_memory);
        if place == Some(&self.device) || is_host && self.kind != MemoryKind::Device {
            return Ok(&self.memory);
        }
        let (kind, device) = (self.kind, &self.device);
        Err(Error::placement(match place {
            Some(other) => format!(
                "a `Usm` of kind `{kind:?}` on `{device}` cannot be used on `{other}`: \
                 copy it into a `Buffer`, which moves"
            ),
            None => format!(
                "the host cannot borrow a `Usm` of kind `{kind:?}` on `{device}`: \
                 use `to_vec` or `copy_from_slice`, or another kind"
            ),
        }))
    }
}

impl Storage {
    /// Whether the buffer never moves, so that the program can know its address while a kernel runs.
    pub(crate) fn is_fixed(&self) -> bool {
        !matches!(self.home, Home::Moving(_))
    }

    /// Whether a kernel may find the buffer elsewhere than in its device's own memory.
    pub(crate) fn may_be_off_device(&self) -> bool {
        matches!(&self.home, Home::Fixed(fixed) | Home::Staged(fixed, _) if fixed.kind != MemoryKind::Device || fixed.is_adopted)
    }
}

//! Collecting and checking the buffers of a launch.

use std::fmt::Display;
use std::ptr;
use std::sync::Arc;

use super::{ReadPtr, WritePtr};
use crate::schedule::{Access, Binding, Storage};
use crate::{Buffer, Element, Error, Result};

/// A launch that is being put together, as [`View::bind`](super::View::bind) sees it.
pub struct Binder {
    kernel_type: &'static str,
    items: usize,
    uses_host_memory: bool,
    bindings: Vec<Binding>,
    /// How many buffers views have asked for, counting repeats.
    asked: usize,
    /// The parameter or field being bound, if it has a name.
    pub(super) label: Option<&'static str>,
}

impl Binder {
    pub(crate) fn new(kernel_type: &'static str, items: usize, uses_host_memory: bool) -> Self {
        Self {
            kernel_type,
            items,
            uses_host_memory,
            bindings: Vec::new(),
            asked: 0,
            label: None,
        }
    }

    /// The number of work-items.
    pub fn items(&self) -> usize {
        self.items
    }

    /// Checks that a view of this `kind`, with `len` parts, has one for each work-item.
    pub fn check_len(&self, kind: impl Display, len: usize) -> Result<()> {
        if len == self.items {
            return Ok(());
        }
        Err(Error::ViewLength {
            view: self.describe(&kind),
            len,
            items: self.items,
        })
    }

    /// The error for a view of this `kind` that cannot be used.
    pub fn invalid(&self, kind: impl Display, reason: impl Display) -> Error {
        Error::InvalidView {
            view: self.describe(&kind),
            reason: reason.to_string(),
        }
    }

    /// Lets the kernel read `buffer`. It is an error if the launch also writes it.
    pub fn read<T: Element>(&mut self, buffer: &Buffer<T>) -> Result<ReadPtr<T>> {
        let slot = self.add(buffer.storage(), Access::Read)?;
        Ok(ReadPtr::new(slot.cast()))
    }

    /// Lets the kernel read and write `buffer`. It is an error if the launch already has it.
    pub fn write<T: Element>(&mut self, buffer: &mut Buffer<T>) -> Result<WritePtr<T>> {
        let slot = self.add(buffer.storage(), Access::Write)?;
        Ok(WritePtr::new(slot.cast()))
    }

    pub(crate) fn into_bindings(self) -> Vec<Binding> {
        self.bindings
    }

    /// Returns the value for the buffer's slot in the argument block.
    fn add(&mut self, storage: &Arc<Storage>, access: Access) -> Result<*mut u8> {
        let known = self
            .bindings
            .iter()
            .position(|it| Arc::ptr_eq(&it.storage, storage));
        let position = match known {
            Some(at) if access == Access::Read && self.bindings[at].access == access => at,
            Some(_) => {
                return Err(
                    self.invalid("custom", "a buffer that is written can be bound only once")
                );
            }
            None => {
                self.bindings.push(Binding {
                    storage: Arc::clone(storage),
                    access,
                });
                self.bindings.len() - 1
            }
        };
        self.asked += 1;
        Ok(if self.uses_host_memory {
            storage.address()
        } else {
            ptr::without_provenance_mut(position)
        })
    }

    fn describe(&self, kind: &dyn Display) -> String {
        let kernel = tercet_bundle::kernel_name(self.kernel_type);
        let which = self
            .label
            .map_or((self.asked + 1).to_string(), |label| format!("`{label}`"));
        format!("view {which} ({kind}) of kernel `{kernel}`")
    }
}

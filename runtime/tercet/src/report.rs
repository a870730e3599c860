//! What the outcome of a launch means to the user.

use tercet_hal::Outcome;

use crate::device::LoadedKernel;
use crate::range::Shape;
use crate::{Error, KernelPanic, Location, Result};

/// Turns the outcome of launching `kernel` over `shape` into its result.
pub(crate) fn interpret(outcome: Outcome, kernel: &LoadedKernel, shape: &Shape) -> Result<()> {
    let (id, location, message) = match outcome {
        Outcome::Done => return Ok(()),
        Outcome::Panicked(panic) => (panic.item, panic.location, panic.message),
        Outcome::Report(words) => {
            let Some(panic) = tercet_bundle::report::panic(&words, kernel.sites())? else {
                return Ok(());
            };
            let location = (panic.site.file.clone(), panic.site.line, panic.site.column);
            (
                panic.item.map(|id| id as usize),
                Some(location),
                panic.message,
            )
        }
    };
    Err(Error::Panic(Box::new(KernelPanic {
        kernel: kernel.name.clone(),
        item: shape.index_of(id),
        location: location.map(|(file, line, column)| Location { file, line, column }),
        message,
        inherited: false,
    })))
}

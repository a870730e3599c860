//! Kernels that run as the host compile's own code.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Mutex;

use tercet_bundle::{Block, Table};
use tercet_hal::driver::lock;
use tercet_hal::{Code, Group, GroupLimits, Kernel, Outcome, RustEntry, RustPanic};

use crate::checker::{self, Shadow};
use crate::{Arguments, LOCAL_BYTES, Program, Work, group, panic};

pub(crate) struct RustKernel(RustEntry, Vec<Table>);

impl Kernel for RustKernel {
    fn limits(&self) -> GroupLimits {
        GroupLimits::new(usize::MAX, LOCAL_BYTES)
    }

    fn has_barriers(&self) -> bool {
        group::Runner::HAS_BARRIERS
    }
}

impl Program for RustKernel {
    type Launch = RustLaunch;

    fn load(code: Code) -> Option<Self> {
        let Code::Rust(entry, tables) = code else {
            return None;
        };
        panic::install_hook();
        group::install();
        Some(Self(entry, tables))
    }

    fn tables(&self) -> &[Table] {
        &self.1
    }

    fn launch(&self, args: Arguments, group: Option<Group>) -> RustLaunch {
        RustLaunch {
            entry: self.0,
            args,
            group,
            shadow: checker::ENABLED.then(Shadow::default),
            first_panic: Mutex::new(None),
        }
    }
}

pub(crate) struct RustLaunch {
    entry: RustEntry,
    args: Arguments,
    group: Option<Group>,
    shadow: Option<Shadow>,
    /// The panic of the lowest item. Every block before one that fails is run, so every run
    /// ends with the same one.
    first_panic: Mutex<Option<RustPanic>>,
}

impl RustLaunch {
    /// # Safety
    /// As for [`Work::run`], with this thread's argument block.
    unsafe fn run_with(&self, args: *const u8, block: &Block) -> ControlFlow<()> {
        let (entry, failed) = (self.entry, Cell::new(block.start));
        let kernel = group::Kernel {
            entry,
            args,
            shadow: self.shadow.as_ref(),
        };
        // SAFETY: the caller keeps the argument block alive, and has `block` to itself.
        let result = unsafe {
            match self.group.filter(|group| !group.is_implicit) {
                Some(group) => kernel.run_groups(block, group),
                None if self.shadow.is_some() => kernel.run_checked(block),
                None => panic::catch(|| entry(args, block, &failed))
                    .map_err(|fault| (failed.get(), fault)),
            }
        };
        let Err((item, (location, message))) = result else {
            return ControlFlow::Continue(());
        };
        let is_later = |other: &RustPanic| other.item.iter().rev().gt(item.iter().rev());
        let mut first = lock(&self.first_panic);
        if first.as_ref().is_none_or(is_later) {
            *first = Some(RustPanic {
                item,
                location,
                message,
            });
        }
        ControlFlow::Break(())
    }
}

impl Work for RustLaunch {
    unsafe fn run(&self, block: &Block) -> ControlFlow<()> {
        // SAFETY: the caller vouches for the block, and calls `leave`.
        unsafe { self.args.with(|args| self.run_with(args, block)) }
    }

    unsafe fn leave(&self) {
        // SAFETY: the launch is not done.
        unsafe { self.args.leave() }
    }

    fn stack_bytes(&self) -> Option<usize> {
        Some(0)
    }

    fn outcome(&self) -> Outcome {
        lock(&self.first_panic)
            .take()
            .map_or(Outcome::Done, Outcome::Panicked)
    }
}

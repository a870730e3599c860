//! Kernels that run as native code from the bundle.

use std::ops::ControlFlow;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tercet_backend_host::{Arguments, LOCAL_BYTES, Program, Work, with_local_memory};
use tercet_bundle::{Block, NativeEntry, Table};
use tercet_hal::{Code, Group, GroupLimits, Kernel, Outcome, now};

use crate::cache::CACHE_BYTES;
use crate::tuner::Tuner;

pub(crate) struct NativeKernel {
    entry: NativeEntry,
    /// Chooses the form, if the code has several.
    tuner: Option<Arc<Tuner>>,
    tables: Vec<Table>,
    report_words: usize,
    stack_bytes: usize,
    /// The part of local memory that holds variables across barriers.
    frame_bytes: usize,
}

impl Kernel for NativeKernel {
    fn limits(&self) -> GroupLimits {
        GroupLimits {
            frame_bytes: self.frame_bytes,
            ..GroupLimits::new(usize::MAX, LOCAL_BYTES)
        }
    }
}

impl Program for NativeKernel {
    type Launch = NativeLaunch;

    fn load(code: Code) -> Option<Self> {
        let Code::Native(image, entry) = code else {
            return None;
        };
        Some(Self {
            entry,
            tuner: (image.kernel.forms > 1).then(|| Arc::new(Tuner::new(image.kernel.forms))),
            tables: image.kernel.tables.clone(),
            report_words: image.kernel.report_words,
            stack_bytes: image.kernel.stack_bytes,
            frame_bytes: image.kernel.group.map_or(0, |group| group.fixed_bytes),
        })
    }

    fn tables(&self) -> &[Table] {
        &self.tables
    }

    fn launch(&self, args: Arguments, group: Option<Group>) -> NativeLaunch {
        let report = (0..self.report_words).map(|_| AtomicU64::new(0)).collect();
        NativeLaunch {
            entry: self.entry,
            tuner: self.tuner.clone(),
            args,
            report,
            stack_bytes: self.stack_bytes,
            local_bytes: group.map_or(0, |group| group.local_bytes),
        }
    }
}

pub(crate) struct NativeLaunch {
    entry: NativeEntry,
    tuner: Option<Arc<Tuner>>,
    args: Arguments,
    report: Box<[AtomicU64]>,
    stack_bytes: usize,
    local_bytes: usize,
}

impl NativeLaunch {
    fn status(&self) -> u64 {
        self.report
            .first()
            .map_or(0, |word| word.load(Ordering::Relaxed))
    }

    /// # Safety
    /// As for [`Work::run`].
    unsafe fn run_form(&self, args: *const u8, block: &Block, form: usize) -> ControlFlow<()> {
        let report = match &*self.report {
            [] => ptr::null_mut(),
            words => words.as_ptr().cast::<u64>().cast_mut(),
        };
        let cache_bytes = *CACHE_BYTES.as_ref().unwrap_or(&usize::MAX);
        with_local_memory(self.local_bytes, |local| {
            // SAFETY: the image suits this processor, the report and local memory have the lengths
            // that it asks for, and the caller vouches for the arguments and the block.
            unsafe { (self.entry)(args, report, block, local, cache_bytes, form) }
        });
        let panicked_site = self.status() as u32;
        if panicked_site == 0 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }
}

impl Work for NativeLaunch {
    unsafe fn run(&self, block: &Block) -> ControlFlow<()> {
        let run_with = |args| {
            // SAFETY: the caller vouches for the block, and a tuner runs each of its items once.
            let run = |piece: &Block, form| unsafe { self.run_form(args, piece, form) };
            match &self.tuner {
                Some(tuner) => tuner.run(block, now, run),
                None => run(block, 0),
            }
        };
        // SAFETY: the caller vouches for the block, and calls `leave`.
        unsafe { self.args.with(run_with) }
    }

    unsafe fn leave(&self) {
        // SAFETY: the launch is not done.
        unsafe { self.args.leave() }
    }

    fn stack_bytes(&self) -> Option<usize> {
        Some(self.stack_bytes)
    }

    fn outcome(&self) -> Outcome {
        if self.status() == 0 {
            return Outcome::Done;
        }
        let words = self.report.iter().map(|word| word.load(Ordering::Relaxed));
        Outcome::Report(words.collect())
    }
}

//! Launches that do not run once one that feeds them has failed.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering};

use tercet_bundle::Block;
use tercet_bundle::status::Guard;
use tercet_hal::Outcome;

use crate::Work;

/// A launch that obeys the [status table](tercet_bundle::status), as a GPU's entry point does.
pub(crate) struct Guarded<W> {
    pub(crate) work: W,
    /// The whole table, which is among what the work points to.
    pub(crate) table: *const AtomicU32,
    pub(crate) guard: Guard,
}

impl<W: Work> Work for Guarded<W> {
    unsafe fn run(&self, block: &Block) -> ControlFlow<()> {
        // SAFETY: the table is alive, as the caller promises, and has every slot that a guard names.
        let status = |slot: u16| unsafe { &*self.table.add(slot.into()) };
        // The pool orders one job after another.
        let has_failed = |&slot: &u16| status(slot).load(Ordering::Relaxed) != 0;
        let flow = match self.guard.feeders.iter().any(has_failed) {
            true => ControlFlow::Break(()),
            false if self.guard.is_check_only => ControlFlow::Continue(()),
            // SAFETY: the caller keeps what the inner work points to alive, and has `block` to
            // itself.
            false => unsafe { self.work.run(block) },
        };
        if flow.is_break() {
            status(self.guard.own).store(1, Ordering::Relaxed);
        }
        flow
    }

    unsafe fn leave(&self) {
        // SAFETY: the launch is not done.
        unsafe { self.work.leave() }
    }

    fn stack_bytes(&self) -> Option<usize> {
        self.work.stack_bytes()
    }

    fn outcome(&self) -> Outcome {
        self.work.outcome()
    }
}

// SAFETY: the table is reached only through atomics.
unsafe impl<W: Send> Send for Guarded<W> {}
// SAFETY: the table is accessed only through atomics.
unsafe impl<W: Sync> Sync for Guarded<W> {}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use tercet_bundle::status::{FEEDERS, NEVER_READ, NEVER_SET, SLOTS};

    use super::*;
    use crate::job::{Job, WAITER};
    use crate::load::Load;

    /// More than any stack that was not sized for it.
    const BYTES: usize = 40 << 20;

    struct Deep(AtomicU32);

    impl Work for &'static Deep {
        unsafe fn run(&self, _: &Block) -> ControlFlow<()> {
            let mut array = [7_u8; BYTES];
            self.0
                .store(black_box(&mut array)[0].into(), Ordering::Relaxed);
            ControlFlow::Continue(())
        }

        fn stack_bytes(&self) -> Option<usize> {
            Some(BYTES)
        }

        fn outcome(&self) -> Outcome {
            Outcome::Done
        }
    }

    #[test]
    fn a_guarded_launch_gets_the_stack_that_it_declares() {
        static DEEP: Deep = Deep(AtomicU32::new(0));
        let table = [const { AtomicU32::new(0) }; SLOTS];
        let guarded = Guarded {
            work: &DEEP,
            table: table.as_ptr(),
            guard: Guard {
                own: NEVER_READ,
                feeders: [NEVER_SET; FEEDERS],
                is_check_only: false,
            },
        };
        // SAFETY: the table outlives the job.
        let job: &Job = &unsafe { Job::new(guarded, &Load::unknown([1; 3]), 1, 0) };
        assert!(job.help(WAITER));
        assert_eq!(DEEP.0.load(Ordering::Relaxed), 7);
    }
}

//! Launches that `host` and `cpu` may run within the call, because earlier ones were brief.

use std::sync::atomic::{AtomicU32, Ordering};

use tercet::prelude::*;
use tercet::{Error, MemoryKind, Result, Usm};

use crate::rig::{Gate, PANIC, bumped, child, has_own_memory, if_child, mixed};

/// More launches than it takes for a kernel's first, slow one to be forgotten.
const WARM_UP: u32 = 40;

fn on_pool_devices(test: impl Fn(&Queue) -> Result<()>) -> Result<()> {
    let mut devices = Device::all().into_iter().filter(|one| !has_own_memory(one));
    devices.try_for_each(|device| test(&Queue::on(&device)?))
}

/// With one thread the caller runs every launch, however slow the machine is.
#[test]
fn they_keep_their_order_and_their_poison() {
    if_child(|_| {
        on_pool_devices(|queue| {
            let other = Queue::on(queue.device())?;
            let [mut x, mut y, mut z] = [(); 3].map(|()| Buffer::filled(3, 0));
            for _ in 0..WARM_UP {
                mixed(queue, 0, &x, &mut y)?;
                bumped(queue, 1, &mut z)?.wait()?;
            }
            assert_eq!(bumped(queue, 1, &mut x)?.times(), Err(Error::NotTimed));

            let gate = Gate::over(&other, &mut x)?;
            let same_queue = bumped(&other, 1, &mut y)?;
            let third = Queue::on(queue.device())?;
            let after = bumped(&third.after([&gate.event]), 1, &mut z)?;
            let same_buffer = bumped(queue, 1, &mut x)?;
            assert!(
                ![same_queue, after, same_buffer]
                    .iter()
                    .any(Event::is_complete)
            );
            drop(gate);
            queue.wait().and(other.wait()).and(third.wait())?;

            let failed = bumped(queue, PANIC, &mut x)?;
            let (fed, copied) = (mixed(queue, 5, &x, &mut y)?, other.copy(&x, &mut z)?);
            let is_inherited =
                |event: Event| event.wait().unwrap_err().as_panic().unwrap().inherited;
            assert_eq!([failed, fed, copied].map(is_inherited), [false, true, true]);
            assert!(x.as_slice().is_err() && z.as_slice().is_err());
            y.clear_error()?;
            queue.copy(&y, &mut x)?;
            bumped(queue, 1, &mut x)?;
            assert_eq!(x.as_slice()?, [2; 3]);
            Ok(())
        })
    });
    for threads in ["1", "3"] {
        child("", &[("TERCET_CPU_THREADS", threads)]);
    }
}

#[test]
fn one_that_becomes_long_runs_each_item_once_and_still_poisons() {
    #[kernel]
    fn churn(#[index] i: usize, steps: u32, bad: usize, x: &mut u32) {
        assert!(i != bad);
        *x = (0..steps).fold(*x, |x, step| x.rotate_left(5).wrapping_mul(31) ^ step);
    }

    on_pool_devices(|queue| {
        for bad in [usize::MAX, 7] {
            let (mut x, mut y) = (Buffer::from_fn(8, |i| i as u32), Buffer::filled(8, 0));
            let mut expected = x.to_vec()?;
            (expected.iter_mut()).for_each(|x| churn(0, 20_000, 1, x));
            for _ in 0..WARM_UP {
                churn::launch(queue, 8, 0, usize::MAX, x.each_mut())?.wait()?;
            }
            churn::launch(queue, 8, 20_000, bad, x.each_mut())?;
            mixed(queue, 0, &x, &mut y)?;
            if bad == 7 {
                assert_eq!(y.to_vec().unwrap_err().as_panic().unwrap().item, [7]);
                y.clear_error()?;
                expected.fill(0);
            }
            assert_eq!(y.to_vec()?, expected);
        }
        Ok(())
    })
    .unwrap();
}

/// It holds the whole pool, so it has a process to itself.
#[test]
fn one_that_may_wait_for_the_host_is_never_run_by_the_caller() {
    if_child(|_| {
        on_pool_devices(|queue| {
            let mut flag = Usm::from_slice(queue.device(), MemoryKind::Shared, &[1_u32])?;
            // SAFETY: the allocation outlives the reference, and is only ever accessed atomically.
            let raised = unsafe { AtomicU32::from_ptr(flag.native()?.as_ptr()) };
            for launch in 0..=WARM_UP {
                raised.store(u32::from(launch < WARM_UP), Ordering::Relaxed);
                let event = queue.parallel_for(1, flag.atomic(), |_, flag| {
                    while flag[0].load(tercet::atomic::Ordering::Relaxed) == 0 {}
                })?;
                raised.store(1, Ordering::Relaxed);
                event.wait()?;
            }
            Ok(())
        })
    });
    child("", &[("TERCET_CPU_THREADS", "2")]);
}

/// The kernel never reads its counter, but must not keep the updates to itself.
#[test]
fn the_host_sees_the_updates_of_a_kernel_that_waits_for_it() {
    if_child(|_| {
        on_pool_devices(|queue| {
            let zero = || Usm::from_slice(queue.device(), MemoryKind::Shared, &[0_u32]);
            let (mut count, mut flag) = (zero()?, zero()?);
            // SAFETY: the allocations outlive the references, and are only ever accessed atomically.
            let [arrived, raised] = [count.native()?, flag.native()?]
                .map(|cell| unsafe { AtomicU32::from_ptr(cell.as_ptr()) });
            let views = (count.atomic(), flag.atomic());
            let event = queue.parallel_for(1000, views, |_, (count, flag)| {
                count[0].fetch_add(1, Ordering::Relaxed);
                while flag[0].load(Ordering::Relaxed) == 0 {}
            })?;
            while arrived.load(Ordering::Relaxed) == 0 {
                std::thread::yield_now();
            }
            raised.store(1, Ordering::Relaxed);
            event.wait()?;
            assert_eq!(arrived.load(Ordering::Relaxed), 1000);
            Ok(())
        })
    });
    child("", &[("TERCET_CPU_THREADS", "2")]);
}

#[test]
fn large_buffers_are_written_whole_by_several_threads() {
    if_child(|_| {
        let (_queue, len) = (crate::rig::host(), (1 << 13) + 37);
        let element = |at: usize| [at as u8; 515];
        let elements = Vec::from_iter((0..len).map(element));
        assert!(Buffer::from_fn(len, element).as_slice()? == elements);
        assert!(Buffer::from_slice(&elements).as_slice()? == elements);
        let mut x = Buffer::filled(len, element(1));
        assert!(x.as_slice()? == vec![element(1); len]);
        x.copy_from_slice(&elements)?;
        x.part_mut(1..len - 1)?.fill(element(2))?;
        let (first, rest) = x.as_slice()?.split_at(1);
        assert!(first == [element(0)] && rest[len - 2] == element(len - 1));
        assert!(rest[..len - 2] == vec![element(2); len - 2]);
        Ok(())
    });
    child("", &[("TERCET_CPU_THREADS", "8")]);
}

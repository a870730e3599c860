//! The back end, with a driver that works.

use std::alloc::Layout;
use std::thread;

use tercet_backend_level_zero::devices;
use tercet_hal::{Error, Outcome};
use tercet_triple::Capabilities;

use crate::kernel::{Body, code, image, spirv};
use crate::rig::{Rig, round_trip, step};
use crate::{DOUBLE, has_runtime};

#[test]
fn two_devices_are_listed_with_their_own_limits() {
    DOUBLE.run(|| {
        let facts = [0, 1].map(|device| {
            let Rig { device, kernel, .. } = Rig::new(device, Body::Empty, 0).unwrap();
            assert!(device.info().name.contains("test double"));
            let shuffles = device.info().capabilities.contains(Capabilities::SHUFFLES);
            let (group, grid) = (kernel.limits(), kernel.grid_limits().unwrap());
            (
                shuffles,
                group.items,
                group.local_bytes >> 10,
                grid.groups[1],
            )
        });
        assert_eq!(
            facts,
            [
                (true, 1024, 128, u32::MAX as usize),
                (false, 512, 64, 65_535)
            ]
        );
        assert_eq!(devices().unwrap().len(), 2);
    });
}

#[test]
fn threads_share_a_kernel_and_reuse_events() {
    DOUBLE.run(|| {
        let rig = Rig::new(1, Body::Empty, 0).unwrap();
        let launch_many = || {
            let mut stream = rig.device.create_stream().unwrap();
            for _ in 0..3 {
                // SAFETY: the rig outlives the fences, which wait when they are dropped.
                let launch = |_| unsafe { rig.launch(&mut *stream, 1) }.unwrap();
                drop(Vec::from_iter((0..300).map(launch)));
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(launch_many)));
    });
}

#[test]
fn an_event_is_not_reused_while_another_stream_waits_for_it() {
    DOUBLE.run(|| {
        let rig = Rig::new(0, Body::Empty, 5).unwrap();
        let [mut first, mut second] = [(); 2].map(|()| rig.device.create_stream().unwrap());
        // SAFETY: the rig outlives the waits.
        unsafe {
            let early = rig.launch(&mut *first, 1).unwrap();
            second.wait_for(&*early).unwrap();
            let late = rig.launch(&mut *second, 1).unwrap();
            early.wait().unwrap();
            drop((early, first));
            round_trip(0, Body::Empty).unwrap();
            assert!(!late.is_signalled());
            late.wait().unwrap();
        }
    });
}

#[test]
fn work_runs_only_when_something_depends_on_it() {
    if !has_runtime() {
        return;
    }
    DOUBLE.run(|| {
        let rig = Rig::new(0, Body::Step, 5).unwrap();
        let [mut first, mut second] = [(); 2].map(|()| rig.device.create_stream().unwrap());
        // SAFETY: the rig outlives the fence, which waits when it is dropped.
        let launched = unsafe { rig.launch(&mut *first, 1) }.unwrap();
        assert_eq!(rig.read(&mut *second), Ok(5));
        assert!(!launched.is_signalled());
        assert!(launched.is_signalled());
        assert_eq!(rig.read(&mut *second), Ok(step(5)));
    });
}

#[test]
fn a_report_comes_back_once_from_either_memory() {
    if !has_runtime() {
        return;
    }
    DOUBLE.run(|| {
        for device in [1, 0] {
            round_trip(device, Body::Step).unwrap();
            round_trip(device, Body::Empty).unwrap();
        }
    });
}

#[test]
fn a_refused_image_gives_the_reason() {
    DOUBLE.run(|| {
        let good = || image(spirv(Body::Empty, 2));
        let (mut misnamed, mut wide) = (good(), good());
        misnamed.kernel.entry = "stop".into();
        wide.kernel.params = vec![wide.kernel.params[1]; 257];
        for (image, reason) in [
            (image(b"text".to_vec()), "the input is not SPIR-V"),
            (image(spirv(Body::Empty, 3)), "1.3 is newer than the driver"),
            (misnamed, "INVALID_KERNEL_NAME"),
            (wide, "2056 bytes of parameters, and the device takes 2048"),
        ] {
            let error = devices().unwrap()[1].load(code(image)).err().unwrap();
            assert!(error.to_string().contains(reason), "{error}");
        }
    });
}

#[test]
fn a_buffer_may_be_empty_or_over_4_gib_but_not_over_the_memory() {
    DOUBLE.run(|| {
        let mut rig = Rig::new(0, Body::Empty, 0).unwrap();
        let mut stream = rig.device.create_stream().unwrap();
        for (size, align) in [(0, 1), (0, 4096), (1 << 20, 1 << 20), (5 << 30, 8)] {
            let layout = Layout::from_size_align(size, align).unwrap();
            rig.buffer = rig.device.allocate(layout).unwrap();
            // SAFETY: the rig outlives the wait.
            let launched = unsafe { rig.launch(&mut *stream, 1) }.unwrap();
            assert_eq!(launched.wait(), Ok(Outcome::Done));
        }
        let huge = rig.device.allocate(Layout::array::<u8>(1 << 40).unwrap());
        assert!(matches!(huge, Err(Error::OutOfMemory { .. })));
    });
}

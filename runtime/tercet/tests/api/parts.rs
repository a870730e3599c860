use std::thread;

use tercet::Error;
use tercet::prelude::*;

use crate::rig::{Gate, PANIC, bumped, host, mixed, on_every_device};

#[test]
fn a_part_of_bytes_at_any_offset_leaves_its_neighbours() {
    on_every_device(|queue| {
        let mut expected = Vec::from_iter((0..700).map(|i| i as u8));
        let mut x = Buffer::from_slice(&expected);
        for part in [0..1, 1..2, 3..70, 16..17, 128..700, 255..513, 700..700] {
            let mut elements = x.part_mut(part.clone())?;
            queue.parallel_for(part.len(), elements.each_mut(), |i, x| *x ^= i as u8 | 64)?;
            (expected[part].iter_mut().enumerate()).for_each(|(i, x)| *x ^= i as u8 | 64);
        }
        assert_eq!(x.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn a_kernel_cannot_index_past_its_part() {
    on_every_device(|queue| {
        let (x, mut y) = (Buffer::from_fn(9, |i| i), Buffer::filled(1, 0));
        let mut look_up = |at: usize| {
            let part = x.part(2..8)?;
            let views = (&part.part(1..3)?, y.each_mut());
            queue.parallel_for(1, views, move |_, (x, y)| *y = x[at])?;
            y.to_vec()
        };
        assert_eq!(look_up(1)?, [4]);
        assert!(look_up(2).unwrap_err().as_panic().is_some());
        Ok(())
    });
}

#[test]
fn only_a_task_that_overlaps_waits() {
    on_every_device(|queue| {
        let queue = Queue::builder().device(queue.device()).out_of_order();
        let (queue, mut x) = (queue.build()?, Buffer::filled(200, 0));
        let gate = Gate::over(&queue, &mut x.part_mut(..100)?)?;
        let behind = bumped(&queue, 1, &mut x.part_mut(99..101)?)?;
        bumped(&queue, 2, &mut x.part_mut(101..)?)?.wait()?;
        assert_eq!(x.part(101..)?.to_vec()?, [2; 99]);
        assert!(!behind.is_complete());
        drop(gate);
        assert_eq!(x.part(98..102)?.to_vec()?, [0, 1, 1, 2]);
        queue.wait()
    });
}

#[test]
fn a_panic_poisons_only_its_part() {
    on_every_device(|queue| {
        let mut x = Buffer::filled(10, 1);
        bumped(queue, PANIC, &mut x.part_mut(3..5)?)?;
        bumped(queue, 1, &mut x.part_mut(5..)?)?;
        assert_eq!(x.part(..3)?.to_vec()?, [1; 3]);
        assert_eq!(x.part(5..)?.as_slice()?, [2; 5]);
        x.part_mut(3..4)?.fill(7)?;
        assert!(x.to_vec().is_err());
        queue.fill(&mut x.part_mut(4..5)?, 8)?;
        assert_eq!(x.part(2..6)?.to_vec()?, [1, 7, 8, 2]);
        Ok(())
    });
}

#[test]
fn two_devices_write_the_halves_at_once() {
    on_every_device(|queue| {
        let mut x = Buffer::filled(101, 0);
        let (mut front, mut back) = x.split_at_mut(37)?;
        thread::scope(|scope| {
            scope.spawn(|| (0..20).for_each(|_| drop(bumped(queue, 1, &mut front).unwrap())));
            let host = host();
            (0..20).for_each(|_| drop(bumped(&host, 2, &mut back).unwrap()));
        });
        mixed(queue, 0, &front, &mut back.part_mut(..37)?)?;
        assert_eq!(x.to_vec()?, [&[20; 37][..], &[140; 37], &[40; 27]].concat());
        Ok(())
    });
}

#[test]
fn absurd_ranges_are_refused() {
    let mut x = Buffer::filled(4, 0_u8);
    let refused = |range: &str| Error::PartRange {
        range: range.into(),
        len: 4,
    };
    let (start, end) = (3, 2);
    assert_eq!(x.part(start..end).unwrap_err(), refused("3..2"));
    assert_eq!(x.part(5..).unwrap_err(), refused("5..4"));
    assert_eq!(x.split_at_mut(5).unwrap_err(), refused("0..5"));
    assert_eq!(
        x.part_mut(..=usize::MAX).unwrap_err(),
        refused(&format!("0..{}", usize::MAX as u128 + 1))
    );
}

//! What `host` finds at run time, where no compiler has looked.

use std::sync::LazyLock;

use tercet::prelude::*;
use tercet::view::{Permutation, Segments};
use tercet::{Event, KernelPanic, Result};

static QUEUE: LazyLock<Queue> = LazyLock::new(|| {
    // SAFETY: each test comes here before it starts a thread or calls C.
    unsafe { std::env::set_var("TERCET_CHECK", "1") };
    Queue::on(&"host".parse().unwrap()).unwrap()
});

#[track_caller]
fn fails(launch: Result<Event>, line: u32, words: &str) -> KernelPanic {
    let error = launch.unwrap().wait().unwrap_err();
    let panic = error.as_panic().unwrap().clone();
    let place = panic.location.as_ref().unwrap();
    assert!(
        place.file == file!() && place.line == line && panic.message.contains(words),
        "{error}"
    );
    panic
}

fn at(line: u32) -> String {
    format!("at {}:{line}:", file!())
}

#[test]
#[rustfmt::skip]
fn divergent_collectives_name_both_lines() {
    let line = line!();
    let launch = QUEUE.parallel_for(8.groups(4), (), |group, ()| match group.global_id() {
        6 => _ = group.any(true),
        // SAFETY: it is not, which the host must find.
        _ => unsafe { group.barrier_unchecked() },
    });
    let panic = fails(launch, line + 4, &format!("item 2 of its group at another, {}", at(line + 2)));
    assert_eq!(panic.item, [4]);

    let launch = QUEUE.parallel_for(4.groups(4), (), |group, ()| if group.local_id() != 3 { group.barrier() });
    fails(launch, line!() - 1, "item 3 of its group ends without");
    let launch = QUEUE.parallel_for(2.sub_groups::<4>(), (), |row, ()| if row.lane() > 0 { row.ballot(true); });
    fails(launch, line!() - 1, "item 0 of its group ends without");

    let launch = QUEUE.parallel_for([8, 16].groups([8, 16]), (), |group, ()| {
        let mut sums = tercet::matrix::Fragment::<f32, 4, 2>::new(group);
        if group.local_index() > 0 { sums.multiply_add(group.sub_group(), |_| 1.0_f32, |_| 1.0) }
    });
    fails(launch, line!() - 2, "item 0 of its group ends without");
}

#[test]
#[rustfmt::skip]
fn items_must_agree_on_arrays_partitions_sources_and_types() {
    let arrays = [local::filled(4, 0), local::filled(4, 0)];
    let launch = QUEUE.parallel_for(4.groups(4), arrays, |group, [mut a, mut b]| {
        if group.local_id() % 2 == 1 { std::mem::swap(&mut a, &mut b) }
        group.write(a.each(), |own| *own.unwrap() = b[0]);
    });
    fails(launch, line!() - 2, "must agree on a collective's array, but item 1");

    let launch = QUEUE.parallel_for(4.groups(4), arrays[0], |group, mut a| group.write(a.split(group.local_id()), |_| {}));
    fails(launch, line!() - 1, "partition");
    let launch = QUEUE.parallel_for(4.groups(4), (), |group, ()| _ = group.broadcast(1, group.local_id() / 2));
    fails(launch, line!() - 1, "source, but item 2");

    fn share<T: Element>(group: &mut Group, value: T) { group.broadcast(value, 0); }
    let launch = QUEUE.parallel_for(2.groups(2), (), |group, ()| if group.local_id() == 0 { share(group, !0_u32) } else { share(group, 'x') });
    fails(launch, line!() - 2, "divergent barrier");
}

#[test]
#[rustfmt::skip]
#[allow(clippy::undocumented_unsafe_blocks, reason = "they are wrong on purpose")]
fn the_checker_finds_races_and_stray_accesses() {
    let exchange = |barriers: [bool; 2], reach: usize| QUEUE.parallel_for(8.groups(4), local::unchecked(4), move |group, tile| unsafe {
        for iteration in 0..2 {
            tile.set(group.local_id(), iteration);
            if barriers[0] { group.barrier_unchecked() }
            tile.get(group.local_id().saturating_sub(1) + reach);
            if barriers[1] { group.barrier_unchecked() }
        }
    });
    let (write, read) = (line!() - 6, line!() - 4);
    exchange([true; 2], 0).unwrap().wait().unwrap();
    fails(exchange([false, true], 0), read, &format!("reads element 0, which item 0 of its group wrote {}", at(write)));
    fails(exchange([true, false], 0), read, &format!("reads element 0, which item 0 of its group wrote {}", at(write)));
    fails(exchange([true; 2], 2), read, "out of bounds: it reads element 4 of 4");
    fails(exchange([false; 2], 1), read, "before any item has written it");

    let mut x = Buffer::filled(100, 0);
    QUEUE.parallel_for(100, x.unchecked(), |i, x| unsafe { x.set(99 - i, x.get(99 - i) + 1) }).unwrap().wait().unwrap();
    let launch = QUEUE.parallel_for(100, x.unchecked(), |i, x| unsafe { x.set(i / 2, 1) });
    fails(launch, line!() - 1, &format!("which another work-item wrote {}", at(line!() - 1)));
    // The items of a reduction race too, though one thread runs them in turn.
    x.fill(0).unwrap();
    let mut sum = Buffer::filled(1, 0.0);
    let launch = QUEUE.parallel_for(2000, (x.unchecked(), sum.sum()), |i, (x, _)| if i / 2 == 700 { unsafe { x.set(0, 1) } });
    assert_eq!(fails(launch, line!() - 1, "which another work-item wrote").item, [1401]);
    let mut count = Buffer::filled(1, 9_usize);
    x.fill(0).unwrap();
    QUEUE.parallel_for(100, (x.unchecked(), count.sum()), |i, (x, count)| { unsafe { x.set(i, 1) }; *count += i }).unwrap();
    assert_eq!(count.to_vec().unwrap(), [4950]);
    // A barrier orders nothing between groups.
    x.fill(0).unwrap();
    let launch = QUEUE.parallel_for(4.groups(2), x.unchecked(), |group, x| unsafe {
        x.get(0); group.barrier(); if group.global_id() == 3 { x.set(0, 1) }
    });
    fails(launch, line!() - 2, "which another work-item");
}

#[test]
fn no_item_goes_on_after_one_has_caught_its_way_out_of_a_write() {
    let launch = QUEUE.parallel_for(2.groups(2), local::filled(2, 0), |group, mut a| {
        let id = group.local_id();
        let write = || group.write(a.each(), |_| assert!(id != 0));
        let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(write));
        assert!(caught.is_err(), "another item went on");
    });
    let error = launch.unwrap().wait().unwrap_err();
    assert!(
        error.to_string().contains("caught a panic from inside"),
        "{error}"
    );
}

#[test]
fn views_that_do_not_fit_are_refused_by_name() {
    let refused = |launch: Result<Event>, words: &str| {
        let message = launch.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    };
    macro_rules! refuse {
        ($($range:expr, $view:expr => $words:expr;)+) => {$(refused(QUEUE.parallel_for($range, $view, |_, _| {}), $words);)+};
    }
    let mut x = Buffer::filled(12, 0);
    let rows = Segments::new(Buffer::from_slice(&[0_u32, 5, 13])).unwrap();
    let order = Permutation::new(Buffer::from_slice(&[12_u32, 1])).unwrap();
    refuse! {
        12.groups(5), (&Buffer::filled(1, 0), x.each_mut()) => "view 2 (with a part for each work-item)";
        12.groups(5), x.each() => "groups of [5] do not divide the range of [12]; add `.padded()`";
        12, local::filled(1, 0) => "it needs work-groups";
        12.sub_groups::<4>(), x.per_group_mut() => "it needs work-groups";
        1.groups(1), local::filled([usize::MAX, 2], 0_u8) => "its size overflows";
        12.groups(4), x.per_group_mut() => "it has 12 parts, but the range has 3 groups";
        12.groups(4), x.group_chunks_mut(0) => "the chunk size is zero";
        12.groups(4), x.group_chunks_mut(3) => "it has 4 parts";
        12.groups(1), x.per_sub_group_mut() => "`.sub_groups::<N>()`";
        11.sub_groups::<2>(), x.per_sub_group_mut() => "the range has 11 sub-groups";
        usize::MAX.sub_groups::<2>(), () => "more work-items than";
        (usize::MAX - 1).groups(4), () => "more work-items than";
        1, x.shaped([5, 2]) => "a buffer of 12 elements cannot have the shape [5, 2]";
        1, x.shaped([3, 4]).slice([0..3, 2..5]) => "a slice up to [3, 5] is outside the shape [3, 4]";
        [4, 3], x.shaped_mut([3, 4]).each_mut() => "it needs a range of [3, 4], not [4, 3]";
        [1, 2], x.shaped_mut([3, 4]).tiles_mut([2, 2]) => "it needs a range of [2, 2]";
        [1, 2], x.shaped_mut([3, 4]).tiles_mut([0, 2]) => "a tile is empty";
        [3, 4], x.shaped_mut([3, 4]).checkerboard(0) => "it needs a range of [3, 2]";
        2, x.segments_mut(&rows) => "it needs 13 elements, and the buffer has 12";
        3, x.segments(&rows) => "has length 2";
        2, x.scatter_mut(&order) => "it needs 13 elements";
        2, x.sum() => "a buffer of 1 element, not 12";
    }
    let error = |result: Result<()>| result.unwrap_err().to_string();
    assert_eq!(
        error(Segments::new(Buffer::from_slice(&[0_u32, 5, 4])).map(drop)),
        "invalid segments: offset 2 falls from 5 to 4"
    );
    assert!(
        error(Segments::<u32>::new(Buffer::from_slice(&[])).map(drop))
            .contains("at least one offset")
    );
    assert_eq!(
        error(Permutation::new(Buffer::from_slice(&[2_u32, 0, 2])).map(drop)),
        "invalid permutation: the index 2 comes twice"
    );
}

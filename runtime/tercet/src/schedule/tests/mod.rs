//! The commands that a device is given.

mod interleavings;
mod recorder;
mod simulator;

use std::sync::atomic::Ordering;

use crate::{Buffer, Error, Event, Graph, Queue, Span, lock};
use recorder::{Recorder, lost};

fn read(queue: &Queue, buffer: &Span<u8>) -> Event {
    started(queue.parallel_for(1, buffer, |_, _| {}).unwrap())
}

fn write(queue: &Queue, buffer: &mut Span<u8>) -> Event {
    started(submit(queue, buffer))
}

fn submit(queue: &Queue, buffer: &mut Span<u8>) -> Event {
    queue
        .parallel_for(buffer.len(), buffer.each_mut(), |_, _| {})
        .unwrap()
}

fn started(event: Event) -> Event {
    event.tasks().for_each(|task| _ = task.await_start());
    event
}

#[test]
fn a_buffer_is_copied_only_where_it_is_stale() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(1, 0));
    write(&queue, &mut x);
    write(&queue, &mut x);
    assert_eq!(gpu.commands(), "load allocate upload(0..1) launch launch");
    x.to_vec().unwrap();
    read(&queue, &x);
    x.to_vec().unwrap();
    assert_eq!(gpu.commands(), "download(0..1) load launch");
    write(&queue, &mut x);
    x.fill(1).unwrap();
    write(&queue, &mut x);
    assert_eq!(gpu.commands(), "launch upload(0..1) launch");
}

#[test]
fn only_the_stale_elements_of_a_part_move() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(64, 0));
    write(&queue, &mut x.part_mut(16..32).unwrap());
    write(&queue, &mut x.part_mut(..48).unwrap());
    assert_eq!(
        gpu.commands(),
        "load allocate upload(16..32) launch upload(0..16) upload(32..48) launch"
    );
    x.part(40..).unwrap().to_vec().unwrap();
    x.part_mut(3..5).unwrap().fill(1).unwrap();
    queue.prefetch(&x).unwrap();
    assert_eq!(
        gpu.commands(),
        "download(40..48) upload(3..5) upload(48..64) mark"
    );
    write(&queue, &mut x.part_mut(1..4).unwrap());
    assert_eq!(gpu.commands(), "allocate copy(3) launch copy(3)");
}

#[test]
fn what_is_overwritten_or_grows_is_not_brought_through_the_host() {
    let (gpu, queue) = Recorder::new();
    let mut x = Buffer::filled_on(&queue, 32, 0_u8).unwrap();
    queue.copy(&x, &mut Buffer::filled(32, 1)).unwrap();
    assert_eq!(gpu.commands(), "allocate load launch allocate copy(32)");
    x.extend_from_slice(&[1, 2]).unwrap();
    queue.prefetch(&x).unwrap();
    assert_eq!(gpu.commands(), "allocate copy(32) upload(32..34) mark");
}

#[test]
fn a_large_transfer_is_staged_in_pieces() {
    let ((gpu, queue), x) = (Recorder::new(), Buffer::filled(5 << 20, 0_u8));
    queue.prefetch(&x).unwrap().wait().unwrap();
    let pieces = "upload(0..2097152) upload(2097152..4194304) upload(4194304..5242880)";
    assert_eq!(gpu.commands(), format!("allocate pin pin {pieces} mark"));
}

#[test]
fn another_queue_waits_on_the_device_and_another_device_on_the_host() {
    let ((gpu, first), (other_gpu, far)) = (Recorder::new(), Recorder::new());
    let (second, mut x) = (Queue::on(first.device()).unwrap(), Buffer::filled(1, 0));
    write(&first, &mut x);
    read(&first, &x);
    gpu.commands();
    read(&first, &x);
    let writer = write(&second, &mut x);
    assert_eq!(gpu.commands(), "launch wait_for wait_for launch");

    let reader = read(&far, &x);
    assert!(writer.is_complete() && !reader.is_complete());
    assert_eq!(other_gpu.commands(), "load allocate upload(0..1) launch");
    write(&first, &mut x);
    assert!(reader.is_complete());
    assert_eq!(gpu.commands(), "download(0..1) launch");
}

#[test]
fn out_of_order_gives_each_chain_a_stream() {
    let ((gpu, first), mut x) = (Recorder::new(), Buffer::filled(32, 0));
    let queue = Queue::builder()
        .device(first.device())
        .out_of_order()
        .build()
        .unwrap();
    queue.prefetch(&x).unwrap().wait().unwrap();
    let streams = *lock(&gpu.streams);
    for range in [0..16, 16..32, 0..16, 16..32] {
        write(&queue, &mut x.part_mut(range).unwrap());
    }
    assert_eq!(*lock(&gpu.streams), streams + 1);
    write(&queue, &mut x);
    assert_eq!(
        gpu.commands(),
        "allocate upload(0..32) mark load launch launch launch launch wait_for launch"
    );
}

#[test]
fn a_graph_starts_at_its_end_unless_something_waits() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(1, 0));
    let mut graph = Graph::new(&queue);
    let twice = |queue: &Queue| Ok([(); 2].map(|()| submit(queue, &mut x)));
    graph.run(twice).unwrap();
    assert_eq!(gpu.commands(), "load allocate upload(0..1) node node");
    graph.run(|queue| submit(queue, &mut x).wait()).unwrap();
    assert_eq!(gpu.commands(), "launch");
}

#[test]
fn memory_is_reused_and_a_full_device_first_lets_its_launches_end() {
    let (gpu, queue) = Recorder::new();
    for len in [100, 100, 90] {
        queue.prefetch(&Buffer::filled(len, 0_u8)).unwrap();
        queue.wait().unwrap();
    }
    assert_eq!(gpu.commands().matches("allocate").count(), 1);

    // Each is too large for the last one's block, and is dropped under its launch.
    (1..20).for_each(|size| _ = write(&queue, &mut Buffer::filled(size * 200, 0)));
    let mut kept = [(); 5].map(|()| Buffer::filled(1, 7_u8));
    let results = kept.each_mut().map(|x| queue.fill(x, 0).map(drop));
    assert_eq!(results.iter().position(Result::is_err), Some(4));
    assert!(results[4].as_ref().unwrap_err().is_out_of_memory());
    assert_eq!(kept[4].to_vec(), Ok(vec![7]));
}

#[test]
fn a_launch_blocks_only_when_too_many_are_in_flight() {
    let ((_, queue), x) = (Recorder::new(), Buffer::filled(1, 0));
    let events: Vec<Event> = (0..1030).map(|_| read(&queue, &x)).collect();
    assert_eq!(
        events.iter().position(|event| !event.is_complete()),
        Some(6)
    );
}

#[test]
fn data_that_a_driver_lost_can_only_be_overwritten() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(1, 0));
    write(&queue, &mut x);
    gpu.is_broken.store(true, Ordering::Relaxed);
    write(&queue, &mut x);
    gpu.is_broken.store(false, Ordering::Relaxed);
    assert_eq!(write(&queue, &mut x).wait(), Err(Error::Backend(lost())));
    gpu.commands();
    assert_eq!(write(&queue, &mut x).wait(), Err(Error::Backend(lost())));
    assert_eq!(gpu.commands(), "");
    assert_eq!(x.clear_error(), Err(Error::Backend(lost())));
    assert_eq!(x.to_vec(), Err(Error::Backend(lost())));
    x.fill(3).unwrap();
    assert_eq!(x.to_vec(), Ok(vec![3]));
}

#[test]
fn a_failed_download_leaves_a_slice_whole() {
    let ((gpu, queue), mut x) = (Recorder::new(), [1, 2]);
    let result = crate::scope(|scope| {
        write(&queue, &mut scope.lend_mut(&mut x));
        gpu.is_broken.store(true, Ordering::Relaxed);
        Ok(())
    });
    assert_eq!((result, x), (Err(Error::Backend(lost())), [1, 2]));
}

#[test]
fn a_launch_checks_any_number_of_feeders_without_waiting_for_them() {
    let ((gpu, queue), mut x) = (Recorder::new(), Buffer::filled(12 * 16, 0));
    for (parts, expected) in [(4, 1), (7, 2), (12, 4)] {
        let part = |at: usize| write(&queue, &mut x.part_mut(16 * at..16 * (at + 1)).unwrap());
        let feeders = Vec::from_iter((0..parts).map(part));
        gpu.commands();
        write(&queue, &mut x.part_mut(..16 * parts).unwrap());
        assert_eq!(gpu.commands(), vec!["launch"; expected].join(" "));
        assert!(!feeders.iter().any(Event::is_complete));
        queue.wait().unwrap();
    }
}

#[test]
fn a_launch_with_no_slot_left_waits_for_its_feeder_and_is_waited_for() {
    let ((_, queue), mut x) = (Recorder::new(), Buffer::filled(1, 0));
    let (busy, y) = (
        [(); 5].map(|()| Queue::on(queue.device())),
        Buffer::filled(1, 0),
    );
    let first = write(&queue, &mut x);
    for other in busy.iter().flatten() {
        (0..1000).for_each(|_| _ = read(other, &y));
    }
    assert!(!first.is_complete());
    let second = write(&queue, &mut x);
    assert!(first.is_complete() && !second.is_complete());
    drop(busy);
    let third = write(&queue, &mut x);
    write(&queue, &mut x);
    assert!(second.is_complete() && !third.is_complete());
}

//! No safe program frees memory under a task. The doubles abort if one does, and valgrind sees it
//! on the host.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tercet::prelude::*;
use tercet::{Graph, Usm};

use crate::rig::{Gate, bumped, mixed, on_every_device};

#[test]
fn memory_that_is_dropped_or_outgrown_is_not_reused_before_its_task() {
    on_every_device(|queue| {
        let (device, mut sum) = (queue.device(), Buffer::filled(500, 0));
        let other = Queue::on(device)?;
        let gate = Gate::over(queue, &mut sum)?;
        let mut grown = Buffer::filled(500, 1);
        mixed(queue, 0, &grown, &mut sum)?;
        grown.resize(5000, 99)?;
        mixed(queue, 0, &Buffer::filled_on(&other, 500, 1)?, &mut sum)?;
        let mut expected = 4;
        for &kind in device.memory_kinds() {
            mixed(queue, 0, &Usm::filled(&other, kind, 500, 1)?, &mut sum)?;
            expected = 3 * expected + 1;
            Usm::filled(&other, kind, 500, 99_u32)?;
        }
        other.wait()?;
        device.release_memory();
        drop(gate);
        assert_eq!(sum.to_vec()?, [expected; 500]);
        Ok(())
    });
}

#[test]
fn a_scope_waits_though_all_in_it_is_forgotten_or_it_unwinds() {
    on_every_device(|queue| {
        for unwinds in [false, true] {
            let mut x = vec![0; 3000];
            let ended = catch_unwind(AssertUnwindSafe(|| {
                tercet::scope(|scope| {
                    let (own, mut x) = (Queue::on(queue.device())?, scope.lend_mut(&mut x));
                    let gate = Gate::over(&own, &mut x)?;
                    let events = Vec::from_iter((0..10).map(|_| bumped(&own, 1, &mut x)));
                    mem::forget((own, x, events));
                    assert!(!unwinds && !gate.event.is_complete());
                    Ok(())
                })
            }));
            assert_eq!(ended.ok(), (!unwinds).then_some(Ok(())));
            assert_eq!(x, [10; 3000]);
        }
        Ok(())
    });
}

#[test]
fn a_forgotten_part_future_or_graph_holds_nothing_up() {
    on_every_device(|queue| {
        let (mut graph, mut x) = (Graph::new(queue), Buffer::filled(64, 0));
        let mut part = x.part_mut(..)?;
        let event = graph.run(|queue| bumped(queue, 1, &mut part))?;
        mem::forget((graph, part, event.into_future()));
        x.as_mut_slice()?[0] += 1;
        assert_eq!(x.part(..2)?.to_vec()?, [2, 1]);
        Ok(())
    });
}

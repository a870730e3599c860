use std::sync::Barrier;
use std::thread;

use tercet_bundle::Updates;
use tercet_hal::{GroupLimits, Kernel};

use super::*;

const ITEMS: usize = 64;

struct Any;

impl Kernel for Any {
    fn limits(&self) -> GroupLimits {
        GroupLimits::new(1, 0)
    }
}

/// Lets `helpers` threads hold a block at the same time, in a pool of `threads`. Each whose table is
/// private calls `update` with its number and that table. Returns how many did.
fn run<T: Combine + Send>(
    cells: &mut [T],
    operation: Option<Operation>,
    counts: [usize; 2],
    update: impl Fn(usize, &mut [T]) + Sync,
) -> usize {
    run_beside_host(false, cells, operation, counts, update)
}

/// [`run`], for a launch that may share memory with the host.
fn run_beside_host<T: Combine + Send>(
    may_wait_for_host: bool,
    cells: &mut [T],
    operation: Option<Operation>,
    [threads, helpers]: [usize; 2],
    update: impl Fn(usize, &mut [T]) + Sync,
) -> usize {
    let args = AtomicSlice {
        start: SharedPtr::new(cells.as_mut_ptr()),
        len: cells.len(),
        element_bytes: size_of::<T>() as u32,
        is_private: false,
    };
    let launch = Launch {
        kernel: &Any,
        // SAFETY: any bytes are `MaybeUninit`s.
        args: unsafe { slice::from_raw_parts((&raw const args).cast(), size_of_val(&args)) },
        buffers: &[],
        extent: [ITEMS, 1, 1],
        group: None,
        guard: None,
        may_wait_for_host,
    };
    let table = Table {
        offset: 0,
        number: T::NUMBER,
        updates: operation.map(|operation| Updates {
            operation,
            per_item: 1,
        }),
    };
    // SAFETY: the block is that one table, and outlives the threads.
    let arguments = unsafe { Arguments::new(&launch, &[table], threads) };
    let all_have_run = Barrier::new(helpers);
    // SAFETY: each thread leaves after its block, and writes only to a private table.
    let help = |number: usize| unsafe {
        let is_private = arguments.with(|args| {
            let table = *args.cast::<AtomicSlice<T>>();
            if table.is_private {
                update(
                    number,
                    slice::from_raw_parts_mut(table.start.get(), table.len),
                );
            }
            table.is_private
        });
        all_have_run.wait();
        arguments.leave();
        usize::from(is_private)
    };
    thread::scope(|scope| {
        let helpers = Vec::from_iter((0..helpers).map(|number| scope.spawn(move || help(number))));
        helpers
            .into_iter()
            .map(|helper| helper.join().unwrap())
            .sum()
    })
}

#[test]
fn the_copies_of_all_threads_are_merged() {
    for &operation in Operation::ALL {
        let value = |number: usize| 0x1234_5678_i32.wrapping_mul(number as i32 + 3);
        let mut cells = [-77, 0x7ff0];
        let update =
            |number, table: &mut [i32]| table[1] = table[1].combine(operation, value(number));
        assert_eq!(run(&mut cells, Some(operation), [5, 5], update), 5);
        let expected = (0..5).fold(0x7ff0, |total, number| {
            total.combine(operation, value(number))
        });
        assert_eq!(cells, [-77, expected], "{operation:?}");
    }
}

#[test]
fn a_merge_keeps_zeros_and_nans() {
    let signalling = f32::from_bits(0x7f80_0001);
    let cases = [
        (Operation::Add, [signalling, -0.0, -0.0, 0.0, f32::NAN]),
        (Operation::Min, [signalling, -0.0, -0.0, -0.0, 1.0]),
        (Operation::Max, [signalling, -0.0, -0.0, 0.0, 1.0]),
    ];
    for (operation, expected) in cases {
        let mut cells = [signalling, -0.0, -0.0, -0.0, f32::NAN];
        run(&mut cells, Some(operation), [3, 3], |_, table| {
            for (cell, value) in table[2..].iter_mut().zip([-0.0, 0.0, 1.0]) {
                *cell = cell.combine(operation, value);
            }
        });
        assert_eq!(
            cells.map(f32::to_bits),
            expected.map(f32::to_bits),
            "{operation:?}"
        );
    }
}

#[test]
fn a_table_that_is_large_or_read_is_private_only_to_a_serial_launch() {
    for (len, operation) in [(SMALL_BYTES, Some(Operation::Add)), (1, None)] {
        let mut cells = vec![0_u64; len];
        assert_eq!(
            run(&mut cells, operation, [2, 2], |_, table| table[0] += 1),
            0
        );
        assert_eq!(
            run(&mut cells, operation, [1, 3], |_, table| table[0] += 1),
            3
        );
        assert_eq!(cells[0], 3);
    }
}

#[test]
fn a_table_that_the_host_can_reach_is_never_private() {
    for operation in [Some(Operation::Add), None] {
        for threads in [1, 2] {
            let private = run_beside_host(true, &mut [0_u32], operation, [threads, 2], |_, _| {});
            assert_eq!(private, 0, "{operation:?} on {threads}");
        }
    }
}

use tercet::prelude::*;
use tercet::{KernelPanic, Result};

use crate::on_every_device;

const LOOKUP_LINE: u32 = line!() + 3;
#[kernel]
fn look_up(table: &[u8], at: &usize, out: &mut u8) {
    *out = table[*at];
}

/// A buffer that a panic in work-item 2 has poisoned, and the launch's event.
fn poisoned(queue: &Queue) -> Result<(Buffer<u8>, Event)> {
    let (table, at) = (Buffer::filled(2, 5), Buffer::from_slice(&[0, 1, 9, 1]));
    let mut out = Buffer::filled(4, 0);
    let event = look_up::launch(queue, 4, &table, at.each(), out.each_mut())?;
    Ok((out, event))
}

#[track_caller]
fn panic_of<T>(result: Result<T>) -> KernelPanic {
    result.err().unwrap().as_panic().unwrap().clone()
}

#[test]
fn a_panic_names_its_kernel_item_and_line() {
    on_every_device(|queue| {
        let (out, event) = poisoned(queue)?;
        let start = format!(
            "kernel `api::panics::look_up` panicked at {}:{LOOKUP_LINE}:12 in work-item 2: \
             index out of bounds",
            file!()
        );
        let message = event.wait().unwrap_err().to_string();
        assert!(
            message.starts_with(&start) && !message.contains("note"),
            "{message}"
        );
        let message = out.to_vec().unwrap_err().to_string();
        assert!(
            message.starts_with(&start) && message.contains("`clear_error`"),
            "{message}"
        );
        Ok(())
    });
}

#[test]
fn the_item_is_the_users_index() {
    on_every_device(|queue| {
        let event = queue.parallel_for([3..90, 10..200], (), |[y, x], ()| {
            assert!(y != 70 || x != 150)
        })?;
        assert_eq!(panic_of(event.wait()).item, [70, 150]);
        Ok(())
    });
}

#[test]
fn poison_spreads_to_outputs_but_not_to_inputs() {
    on_every_device(|queue| {
        let other = Queue::on(&"host".parse()?)?;
        let (bad, _) = poisoned(queue)?;
        let (good, mut sum) = (Buffer::filled(4, 1), Buffer::filled(4, 0));
        let views = (bad.each(), good.each(), sum.each_mut());
        let event = other.parallel_for(4, views, |_, (a, b, sum)| *sum = a + b)?;
        let empty = queue.parallel_for(0, &sum, |_, _| {})?;
        for panic in [
            panic_of(event.wait()),
            panic_of(empty.wait()),
            panic_of(sum.to_vec()),
        ] {
            assert!(
                panic.inherited && panic.kernel.ends_with("look_up"),
                "{panic}"
            );
        }
        assert_eq!(good.to_vec()?, [1; 4]);
        other.wait()
    });
}

#[test]
fn overwriting_or_clearing_cures_poison() {
    on_every_device(|queue| {
        let [mut filled, mut copied, mut cleared] = [(); 3].map(|()| poisoned(queue).unwrap().0);
        filled.fill(1)?;
        copied.copy_from_slice(&[1, 2, 3, 4])?;
        cleared.clear_error()?;
        let views = (filled.each(), copied.each_mut(), &cleared);
        queue.parallel_for(4, views, |_, (a, b, cleared)| *b += a + cleared[2])?;
        assert_eq!(copied.to_vec()?, [2, 3, 4, 5]);

        for _ in 0..3 {
            assert!(!panic_of(queue.wait()).inherited);
        }
        Ok(())
    });
}

#[test]
fn a_queue_reports_each_mistake_once() {
    on_every_device(|queue| {
        let (mut bad, _) = poisoned(queue)?;
        let mut reuse = || queue.parallel_for(4, bad.each_mut(), |_, x| *x = 0);
        reuse()?;
        assert!(!panic_of(queue.wait()).inherited);
        queue.wait()?;
        reuse()?;
        assert!(panic_of(queue.wait()).inherited);
        Ok(())
    });
}

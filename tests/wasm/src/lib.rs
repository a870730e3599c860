//! The `host` device with no threads, no coroutines and 32-bit addresses.

use tercet::atomic::Ordering::Relaxed;
use tercet::prelude::*;
use tercet::{Backend, Error, Result};

#[link(wasm_import_module = "runner")]
unsafe extern "C" {
    /// Tells the runner why the instance is about to trap.
    safe fn panicked(text: *const u8, len: usize);
}

/// Exports each function under a name that the runner calls.
macro_rules! export {
    ($($prefix:literal: $($name:ident)+;)+) => {$($(
        const _: () = {
            // SAFETY: no other symbol has the name.
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn run() {
                run_on_host($name);
            }
        };
    )+)+};
}

export! {
    "test_": only_host plain_kernels views reductions ordered_reductions atomics no_groups;
    "": panic_in_a_kernel;
}

fn run_on_host(test: fn(&Queue) -> Result<()>) {
    std::panic::set_hook(Box::new(|info| {
        let text = info.to_string();
        panicked(text.as_ptr(), text.len());
    }));
    let queue = Queue::new().unwrap();
    test(&queue).and_then(|()| queue.wait()).unwrap();
}

fn only_host(queue: &Queue) -> Result<()> {
    assert_eq!(queue.device().backend(), Backend::Host);
    assert_eq!(Device::all().len(), 1);
    let error = "cpu".parse::<Device>().unwrap_err().to_string();
    assert!(error.contains("this platform has only `host`"), "{error}");
    Ok(())
}

#[kernel]
fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * x;
}

fn plain_kernels(queue: &Queue) -> Result<()> {
    let x = Buffer::from_fn(1000, |i| i as f32);
    let mut y = Buffer::filled(1000, 1.0f32);
    // More launches than a queue keeps in flight.
    for _ in 0..1100 {
        saxpy::launch(queue, 1000, 2.0, x.each(), y.each_mut())?;
    }
    let other = Queue::new()?;
    other.parallel_for(1000, (&x, y.each_mut()), |i, (x, y)| *y += x[999 - i])?;
    let expected = Vec::from_iter((0..1000).map(|i| (1 + 2200 * i + 999 - i) as f32));
    assert_eq!(y.to_vec()?, expected);

    let too_many = queue.parallel_for([1 << 16, 1 << 16], (), |_, ()| {});
    assert!(matches!(too_many, Err(Error::RangeOverflow { .. })));
    Ok(())
}

fn views(queue: &Queue) -> Result<()> {
    let old = Buffer::from_fn(12, |i| i * i);
    let mut new = Buffer::filled(12, 0);
    let inside = || [1..2, 1..3];
    let cells = new.shaped_mut([3, 4]).slice(inside()).each_mut();
    let views = (old.shaped([3, 4]), cells);
    queue.parallel_for(inside(), views, |[y, x], (old, new)| {
        *new = old[[y - 1, x]] + old[[y + 1, x]];
    })?;
    queue.parallel_for(3, new.chunks_mut(5), |i, run| run[0] += i + run.len())?;
    assert_eq!(new.to_vec()?, [5, 0, 0, 0, 0, 88, 104, 0, 0, 0, 4, 0]);
    Ok(())
}

fn tree(values: &[f32]) -> f32 {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], only) => only.first().copied().unwrap_or(0.0),
        (left, right) => tree(left) + tree(right),
    }
}

/// Two reductions of one size must not share memory, and the tree is every other device's.
fn reductions(queue: &Queue) -> Result<()> {
    let all = Vec::from_iter((0..66_000).map(|i| (i * 7919 % 10_007) as f32 / 977.0));
    let [mut sum, mut most] = [(); 2].map(|()| Buffer::filled(1, f32::NAN));
    for len in [1, 0, 256, 257, 66_000] {
        let x = Buffer::from_slice(&all[..len]);
        let views = (x.each(), sum.sum(), most.reduce(-1.0, f32::max));
        queue.parallel_for(len, views, |_, (&x, sum, most)| (*sum, *most) = (x, x))?;
        let largest = all[..len].iter().copied().fold(-1.0, f32::max);
        let place = |at: usize| match len {
            ..1024 => at,
            _ => at / 256 * 256 + at % 16 * 16 + at / 16 % 16,
        };
        let term = |at| all[..len].get(place(at)).copied().unwrap_or(0.0);
        let terms = Vec::from_iter((0..len.next_multiple_of(256)).map(term));
        assert_eq!(sum.to_vec()?, [tree(&terms)], "{len}");
        assert_eq!(most.to_vec()?, [largest], "{len}");
    }
    queue.parallel_for([5, 7, 19], sum.sum(), |[z, _, _], sum| *sum = z as f32)?;
    assert_eq!(sum.to_vec()?, [(10 * 7 * 19) as f32]);
    Ok(())
}

/// An operation that does not commute shows the order of the operands.
fn ordered_reductions(queue: &Queue) -> Result<()> {
    let step = |i: usize| (2 * i as u64 + 3, i as u64);
    let compose = |(a, b): (u64, u64), (c, d): (u64, u64)| {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    };
    let mut all = Buffer::filled(1, (0, 0));
    let view = all.reduce((1, 0), compose);
    queue.parallel_for(700, view, move |i, own| *own = step(i))?;
    assert_eq!(all.to_vec()?, [(0..700).map(step).fold((1, 0), compose)]);
    Ok(())
}

fn atomics(queue: &Queue) -> Result<()> {
    let (mut bins, mut total) = (Buffer::filled(3, 0_u64), Buffer::filled(1, 0.0_f64));
    queue.parallel_for(100, (bins.atomic(), total.atomic()), |i, (bins, total)| {
        bins[i % 3].fetch_add(1 << 32, Relaxed);
        total[0].fetch_add(0.5, Relaxed);
    })?;
    assert_eq!(bins.to_vec()?, [34 << 32, 33 << 32, 33 << 32]);
    assert_eq!(total.to_vec()?, [50.0]);
    Ok(())
}

fn no_groups(queue: &Queue) -> Result<()> {
    let mut sum = Buffer::filled(1, 7);
    for launch in [
        queue.parallel_for(64.groups(8), (), |_, ()| unreachable!()),
        queue.parallel_for(64.groups(8), sum.sum(), |_, _| unreachable!()),
        queue.parallel_for(64.sub_groups::<4>(), (), |_, ()| unreachable!()),
    ] {
        let error = launch.unwrap_err();
        let says_why = error
            .to_string()
            .contains("cannot have groups or sub-groups");
        assert!(
            says_why && matches!(error, Error::GroupLimit { .. }),
            "{error}"
        );
    }
    assert_eq!(sum.to_vec()?, [7]);
    Ok(())
}

fn panic_in_a_kernel(queue: &Queue) -> Result<()> {
    queue.parallel_for(8, (), |i, ()| assert!(i != 3, "item {i} fails"))?;
    Ok(())
}

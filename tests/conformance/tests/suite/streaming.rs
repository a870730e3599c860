//! Outputs that `cpu` writes with non-temporal stores.

use std::process::Command;
use std::{env, thread};

use tercet::prelude::*;
use tercet_tests::on_each_device;

const CACHE: &str = "TERCET_CPU_CACHE_MIB";

#[kernel]
fn number(#[index] [y, x]: [usize; 2], out: &mut u32) {
    *out = (y << 16 | x) as u32;
}

/// It runs in a process whose `cpu` device has no cache, and so streams all that it can. Only some of the
/// rows are aligned.
#[test]
fn streamed_outputs_get_their_values_and_their_neighbours_keep_theirs() {
    if env::var_os(CACHE).is_none() {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .envs([(CACHE, "0"), ("TERCET_DEVICE", "cpu")])
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        return assert!(text.contains(" 1 passed"), "{text}");
    }
    on_each_device(|queue| {
        let (shape @ [height, width], inside) = ([40, 1501], || [1..39, 2..1500]);
        let mut numbers = Buffer::filled(height * width, 7);
        let own = numbers.shaped_mut(shape).slice(inside()).each_mut();
        number::launch(queue, inside(), own)?;
        for (at, found) in numbers.to_vec()?.into_iter().enumerate() {
            let (y, x) = (at / width, at % width);
            let is_inside = inside()[0].contains(&y) && inside()[1].contains(&x);
            assert_eq!(found as usize, if is_inside { y << 16 | x } else { 7 });
        }
        Ok(())
    });
}

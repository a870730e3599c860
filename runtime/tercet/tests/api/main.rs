//! The public API, on every device that the build can use: `host` alone under plain `cargo test`.

mod devices;
mod kernels;
mod ordering;
mod panics;
mod ranges;
mod views;

use tercet::prelude::*;

/// Runs `test` with a fresh queue on each device.
fn on_every_device(test: impl Fn(&Queue) -> tercet::Result<()>) {
    for device in Device::all() {
        println!("on {device:?}");
        let queue = Queue::on(&device).unwrap();
        test(&queue).and_then(|()| queue.wait()).unwrap();
    }
}

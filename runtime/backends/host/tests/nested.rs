//! A kernel that uses a queue, which only plain cargo can build.

use std::sync::LazyLock;

use tercet::prelude::*;
use tercet::{Graph, Result};

static QUEUE: LazyLock<Queue> = LazyLock::new(|| {
    // With one thread the caller runs every launch, however slow the machine is.
    // SAFETY: the one test comes here before it starts a thread or calls C.
    unsafe { std::env::set_var("TERCET_CPU_THREADS", "1") };
    Queue::on(&"host".parse().unwrap()).unwrap()
});

#[test]
fn a_kernel_cannot_launch_on_its_own_queue() -> Result<()> {
    let outer = QUEUE.parallel_for(1, (), |_, ()| {
        let launch = |queue: &Queue| queue.parallel_for(1, (), |_, ()| {}).map(drop);
        let results = [
            launch(&QUEUE),
            Graph::new(&QUEUE).run(launch),
            QUEUE.host_task((), |()| {}).map(drop),
            QUEUE.native((), |_, _| {}).map(drop),
        ];
        for result in results {
            let error = result.unwrap_err().to_string();
            assert_eq!(error, "host: a kernel cannot launch another kernel");
        }
    })?;
    outer.wait()?;
    QUEUE.parallel_for(1, (), |_, ()| {})?.wait()
}

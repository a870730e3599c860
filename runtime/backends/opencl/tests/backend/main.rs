//! The back end on each real driver that is installed, mostly through the [proxy](../../proxy).

#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]

mod cache;
mod child;
mod failures;
mod foreign;
#[path = "../../../../../tests/doubles/level-zero/tests/backend/fork.rs"]
mod fork;
mod hal;
#[allow(dead_code, reason = "one body is only for the double")]
#[path = "../../../../../tests/doubles/level-zero/tests/backend/kernel.rs"]
mod kernel;
mod probes;
mod process;
#[path = "../../../../../tests/doubles/level-zero/tests/backend/rig.rs"]
mod rig;
#[path = "../../../../../tests/doubles/level-zero/tests/backend/scenes.rs"]
mod scenes;

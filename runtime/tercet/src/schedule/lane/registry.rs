//! The lanes of one device.

use std::sync::{Arc, Mutex, Weak};

use super::Lane;
use crate::lock;
use crate::schedule::background;
use crate::schedule::failure::tick;

#[derive(Default)]
pub(crate) struct Lanes(Mutex<Vec<Weak<Lane>>>);

impl Lanes {
    pub(super) fn add(&self, lane: &Arc<Lane>) {
        let mut lanes = lock(&self.0);
        if lanes.len() == lanes.capacity() {
            lanes.retain(|it| it.strong_count() > 0);
        }
        lanes.push(Arc::downgrade(lane));
    }

    /// Settles the tasks so far, but none that may be waiting for the caller.
    pub(crate) fn drain(&self) {
        let lanes = Vec::from_iter(lock(&self.0).iter().filter_map(Weak::upgrade));
        let (now, is_inside) = (tick(), background::current_timeline().is_some());
        for lane in lanes.iter().filter(|it| it.check_process().is_ok()) {
            drop(lane.wait_until(|all| all[0].time > now || is_inside && !all[0].has_started()));
        }
    }
}

//! Tercet, on any of its devices.

use anyhow::Result;
use bytemuck::Pod;
use tercet::prelude::*;

use super::{Contender, Peer, repeat};
use crate::array::{Array, POISON};
use crate::plans::Plan;
use crate::problem::Problem;

/// A plan's buffers and launches.
pub trait Offload {
    fn launch(&mut self, queue: &Queue) -> tercet::Result<Event>;
    fn output(&self) -> tercet::Result<Array>;
}

/// Pairs a plan's launches with the buffer that they write.
pub fn offload<T: Pod + Element>(
    problem: &Problem,
    launch: impl FnMut(&Queue, &mut Buffer<T>) -> tercet::Result<Event> + 'static,
) -> tercet::Result<Box<dyn Offload>> {
    let poison = bytemuck::pod_read_unaligned(&vec![POISON; size_of::<T>()]);
    let output = Buffer::try_from_fn(problem.expected.get::<T>().len(), |_| poison)?;
    Ok(Box::new((launch, output)))
}

impl<T: Pod + Element, F: FnMut(&Queue, &mut Buffer<T>) -> tercet::Result<Event>> Offload
    for (F, Buffer<T>)
{
    fn launch(&mut self, queue: &Queue) -> tercet::Result<Event> {
        self.0(queue, &mut self.1)
    }

    fn output(&self) -> tercet::Result<Array> {
        self.1.as_slice().map(Array::from_slice)
    }
}

pub struct Tercet(pub Device);

impl Peer for Tercet {
    fn about(&self) -> String {
        format!("{:?}", self.0)
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        Ok(Box::new(Launches(
            (plan.tercet)(problem)?,
            Queue::on(&self.0)?,
        )))
    }
}

struct Launches(Box<dyn Offload>, Queue);

impl Contender for Launches {
    fn time(&mut self, calls: u64) -> Result<f64> {
        repeat(calls, || {
            self.0.launch(&self.1)?;
            Ok(self.1.wait()?)
        })
    }

    fn output(&mut self) -> Result<Array> {
        Ok(self.0.output()?)
    }
}

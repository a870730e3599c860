//! The bodies, and the launches that move them.

use tercet::Result;
use tercet::prelude::*;

use super::kernels::{Body, drift, energy, gravitate, kick, seed_disc};
use super::vector::Vector;

pub struct System {
    pub bodies: Buffer<Body>,
    pub velocities: Buffer<Vector>,
    pub accelerations: Buffer<Vector>,
    fast_math: bool,
}

impl System {
    pub fn disc(queue: &Queue, count: usize, seed: u32, fast_math: bool) -> Result<Self> {
        let mut bodies = Buffer::try_from_fn(count, |_| Body::default())?;
        let mut velocities = Buffer::try_from_fn(count, |_| Vector::default())?;
        let accelerations = Buffer::try_from_fn(count, |_| Vector::default())?;
        seed_disc::launch(
            queue,
            count,
            count,
            seed,
            bodies.each_mut(),
            velocities.each_mut(),
        )?;
        let mut system = Self {
            bodies,
            velocities,
            accelerations,
            fast_math,
        };
        system.update_accelerations(queue)?;
        Ok(system)
    }

    /// One leapfrog step: kick, drift, kick.
    pub fn step(&mut self, queue: &Queue, dt: f32) -> Result<Event> {
        let count = self.bodies.len();
        kick::launch(
            queue,
            count,
            dt / 2.0,
            self.accelerations.each(),
            self.velocities.each_mut(),
        )?;
        drift::launch(
            queue,
            count,
            dt,
            self.velocities.each(),
            self.bodies.each_mut(),
        )?;
        self.update_accelerations(queue)?;
        kick::launch(
            queue,
            count,
            dt / 2.0,
            self.accelerations.each(),
            self.velocities.each_mut(),
        )
    }

    fn update_accelerations(&mut self, queue: &Queue) -> Result<Event> {
        let (bodies, out) = (&self.bodies, self.accelerations.each_mut());
        // The float mode is part of the range's type, so each branch is a kernel of its own.
        if self.fast_math {
            gravitate::launch(queue, bodies.len().fast_math(), bodies, bodies.each(), out)
        } else {
            gravitate::launch(queue, bodies.len(), bodies, bodies.each(), out)
        }
    }

    pub fn energy(&self, queue: &Queue) -> Result<f64> {
        let Self {
            bodies, velocities, ..
        } = self;
        let mut shares = Buffer::filled(bodies.len(), 0.0);
        energy::launch(
            queue,
            bodies.len(),
            bodies,
            bodies.each(),
            velocities.each(),
            shares.each_mut(),
        )?;
        Ok(shares.as_slice()?.iter().copied().map(f64::from).sum())
    }
}

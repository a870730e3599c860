//! Particles, in an array of structs.

use tercet::atomic::Ordering::Relaxed;

use super::prelude::*;

kernels! {
    "bounce" => race_bounce,
    "deposit" => race_deposit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    charge: f32,
}

/// Particles in the unit cube.
fn particles(count: usize) -> Vec<Particle> {
    let particle = |i| Particle {
        position: [0, 1, 2].map(|seed| fraction(seed, i)),
        velocity: [3, 4, 5].map(|seed| fraction(seed, i) - 0.5),
        charge: digit(6, i),
    };
    (0..count).map(particle).collect()
}

/// Moves a particle, and turns it round at the walls.
#[kernel]
#[inline(always)]
fn bounce(dt: f32, particle: &mut Particle) {
    for axis in 0..3 {
        particle.position[axis] += dt * particle.velocity[axis];
        if !(0.0..1.0).contains(&particle.position[axis]) {
            particle.velocity[axis] = -particle.velocity[axis];
        }
    }
}

fn race_bounce(race: &Race) -> Timed {
    let (n, dt) = (race.size(1 << 16, 100), black_box(0.03));
    race.run(
        particles(n),
        |queue, particles| bounce::launch(queue, n, dt, particles.each_mut()),
        |particles| plain!(race.each(particles), |_, particle| bounce(dt, particle)),
    )
}

/// The four corners of a particle's cell in a square mesh, and the charge that each gets.
#[inline(always)]
fn corners(side: usize, particle: &Particle) -> [(usize, f32); 4] {
    let [x, y] = [0, 1].map(|axis| particle.position[axis] * (side - 1) as f32);
    let (at, dx, dy) = (y as usize * side + x as usize, x.fract(), y.fract());
    [
        (at, particle.charge.abs() * (1.0 - dx) * (1.0 - dy)),
        (at + 1, particle.charge.abs() * dx * (1.0 - dy)),
        (at + side, particle.charge.abs() * (1.0 - dx) * dy),
        (at + side + 1, particle.charge.abs() * dx * dy),
    ]
}

#[kernel]
fn deposit(side: usize, particle: &Particle, mesh: &[Atomic<f32>]) {
    for (at, charge) in corners(side, particle) {
        mesh[at].fetch_add(charge, Relaxed);
    }
}

/// The peers need no atomics: each task has a mesh of its own.
fn race_deposit(race: &Race) -> Timed {
    let (n, side) = race.size((1 << 17, 64), (300, 5));
    let cloud = Buffer::from_slice(&particles(n));
    let particles = cloud.as_slice()?;
    race.run_with(
        vec![0.0; side * side],
        close,
        |queue, mesh| deposit::launch(queue, n, side, cloud.each(), mesh.atomic()),
        |mesh| {
            plain!(race.accumulate(n, mesh), |range, mesh| {
                for particle in &particles[range] {
                    for (at, charge) in corners(side, particle) {
                        mesh[at] += charge;
                    }
                }
            });
        },
    )
}

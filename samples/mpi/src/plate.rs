//! A square plate with cold edges, whose temperature is known in closed form.

use std::f64::consts::PI;

pub const DIFFUSIVITY: f64 = 0.2;
/// The half-waves down and across the plate, of each wave in its first temperature.
const WAVES: [[f64; 2]; 3] = [[1.0, 1.0], [2.0, 5.0], [19.0, 4.0]];

/// Its rows and columns are `1..=size`, and the edges lie just outside them.
#[derive(Clone, Copy)]
pub struct Plate {
    pub size: usize,
}

impl Plate {
    /// Each wave is an eigenvector of the stencil, so a step only scales it.
    pub fn exact(self, steps: u32, y: usize, x: usize) -> f64 {
        let angle = PI / (self.size + 1) as f64;
        let wave = |[down, across]: [f64; 2]| {
            let (down, across) = (down * angle, across * angle);
            let decay = 1.0 - 2.0 * DIFFUSIVITY * (2.0 - down.cos() - across.cos());
            decay.powf(steps.into()) * (down * y as f64).sin() * (across * x as f64).sin()
        };
        WAVES.into_iter().map(wave).sum()
    }
}

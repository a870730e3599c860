//! Drawing the disc from above.

use image::{Rgb, RgbImage};

use super::kernels::Body;

const PIXELS: u32 = 768;
/// How far the picture reaches from the central body.
const REACH: f32 = 7.0;
/// How many pixels a star's glow reaches.
const GLOW: u32 = 3;

pub fn draw(bodies: &[Body]) -> RgbImage {
    let mut light = vec![0.0; (PIXELS * PIXELS) as usize];
    for body in bodies {
        let offset = body.position - bodies[0].position;
        let [x, y] = [offset.x, -offset.y].map(|part| (part / REACH + 1.0) * PIXELS as f32 / 2.0);
        let near = |at: f32| {
            (at as u32).saturating_sub(GLOW)..(at as u32).saturating_add(GLOW + 1).min(PIXELS)
        };
        for row in near(y) {
            for column in near(x) {
                let squared = (column as f32 - x).powi(2) + (row as f32 - y).powi(2);
                light[(row * PIXELS + column) as usize] += (-squared / 2.0).exp();
            }
        }
    }
    // Blue saturates first, so lone stars are blue and crowds are white.
    let exposure = (4096.0 / bodies.len() as f32).sqrt();
    RgbImage::from_fn(PIXELS, PIXELS, |column, row| {
        let light = exposure * light[(row * PIXELS + column) as usize];
        Rgb([0.7, 1.0, 2.0].map(|speed: f32| (255.0 * (1.0 - (-speed * light).exp())) as u8))
    })
}

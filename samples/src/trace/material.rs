//! What a surface does to light.

use glam::Vec3;

use super::sampler::Sampler;
use super::scene::{LAMP, LAMP_COSINE};

const REFRACTIVE_INDEX: f32 = 1.5;
/// The share of paths from a matt surface that are sent towards the lamp.
const AIMED: f32 = 0.45;

#[derive(Clone, Copy)]
pub enum Material {
    /// Matt squares of two colours, which blend in the distance.
    Tiles(Vec3, Vec3),
    /// A matt colour under a clear coat.
    Lacquer(Vec3),
    Metal {
        colour: Vec3,
        roughness: f32,
    },
    Glass,
}

impl Material {
    /// The direction in which a path goes on, and the share of each colour that it keeps.
    pub fn scatter(
        self,
        point: Vec3,
        normal: Vec3,
        incoming: Vec3,
        sampler: &mut Sampler,
    ) -> (Vec3, Vec3) {
        let (facing, ratio) = match incoming.dot(normal) < 0.0 {
            true => (normal, 1.0 / REFRACTIVE_INDEX),
            false => (-normal, REFRACTIVE_INDEX),
        };
        let mirrored = incoming.reflect(facing);
        let is_mirrored = sampler.number() < reflectance(-incoming.dot(facing));
        match self {
            Self::Tiles(even, odd) => {
                let is_even = (point.x.floor() as i32 ^ point.z.floor() as i32) & 1 == 0;
                let contrast = 0.5 / (1.0 + (point.length_squared() / 60.0).powi(2));
                let blend = 0.5 + if is_even { -contrast } else { contrast };
                matt(even.lerp(odd, blend), facing, sampler)
            }
            Self::Lacquer(_) | Self::Glass if is_mirrored => (mirrored, Vec3::ONE),
            Self::Lacquer(colour) => matt(colour, facing, sampler),
            Self::Metal { colour, roughness } => {
                (mirrored + roughness * sampler.direction(), colour)
            }
            Self::Glass => {
                // It is zero where the light cannot get out.
                let bent = incoming.refract(facing, ratio);
                (bent.normalize_or(mirrored), Vec3::splat(0.98))
            }
        }
    }
}

/// Most light comes from the lamp, so more paths go that way than nature sends, and each counts for less.
fn matt(colour: Vec3, normal: Vec3, sampler: &mut Sampler) -> (Vec3, Vec3) {
    let onward = match sampler.number() < AIMED {
        true => sampler.in_cone(LAMP, LAMP_COSINE),
        false => (normal + sampler.direction()).normalize_or(normal),
    };
    // Both are probability densities, times π.
    let natural = onward.dot(normal);
    let aimed = f32::from(onward.dot(LAMP) >= LAMP_COSINE) / (2.0 - 2.0 * LAMP_COSINE);
    match natural > 0.0 {
        true => (
            onward,
            colour * natural / (AIMED * aimed + (1.0 - AIMED) * natural),
        ),
        false => (onward, Vec3::ZERO),
    }
}

/// Schlick's approximation to the share of light that glass reflects.
fn reflectance(cosine: f32) -> f32 {
    let head_on = ((REFRACTIVE_INDEX - 1.0) / (REFRACTIVE_INDEX + 1.0)).powi(2);
    head_on + (1.0 - head_on) * (1.0 - cosine).powi(5)
}

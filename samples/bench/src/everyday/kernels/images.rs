//! Image filters.

use super::prelude::*;

kernels! {
    "grey" => race_grey,
    "blur" => race_blur,
    "tone-curve" => race_tone_curve,
    "blend" => race_blend,
}

#[kernel]
#[inline(always)]
fn grey(pixel: &[u8; 3], grey: &mut u8) {
    let [red, green, blue] = pixel.map(f32::from);
    *grey = (0.299 * red + 0.587 * green + 0.114 * blue) as u8;
}

fn race_grey(race: &Race) -> Timed {
    let n = race.size(640 * 480, 100);
    let image = Buffer::from_fn(n, |i| [0, 1, 2].map(|channel| bits(channel, i) as u8));
    let pixels = image.as_slice()?;
    race.run(
        vec![0; n],
        |queue, out| grey::launch(queue, n, image.each(), out.each_mut()),
        |out| plain!(race.zip(pixels, out), |pixel, out| grey(pixel, out)),
    )
}

/// The mean of 3 × 3 pixels, where the edges repeat.
#[kernel]
#[inline(always)]
fn blur(#[index] [y, x]: [usize; 2], image: Grid<'_, u8>, out: &mut u8) {
    let [height, width] = image.shape();
    let mut sum = 0;
    for y in [y.saturating_sub(1), y, (y + 1).min(height - 1)] {
        for x in [x.saturating_sub(1), x, (x + 1).min(width - 1)] {
            sum += u32::from(image[[y, x]]);
        }
    }
    *out = (sum / 9) as u8;
}

fn race_blur(race: &Race) -> Timed {
    let shape @ [height, width] = race.size([480, 640], [9, 37]);
    let pixels = bytes(0, height * width);
    let image = grid(&pixels, shape)?;
    race.run(
        vec![0; height * width],
        |queue, out| blur::launch(queue, shape, pixels.shaped(shape), out.each_mut()),
        |out| plain!(race.cells(out, shape, 0), |at, out| blur(at, image, out)),
    )
}

/// Looks each sample up in a table.
#[kernel]
#[inline(always)]
fn tone_curve(table: &[u8], sample: &u8, out: &mut u8) {
    *out = table[usize::from(*sample)];
}

fn race_tone_curve(race: &Race) -> Timed {
    let n = race.size(640 * 480, 100);
    let (curve, image) = (bytes(0, 256), bytes(1, n));
    let (table, samples) = (curve.as_slice()?, image.as_slice()?);
    race.run(
        vec![0; n],
        |queue, out| tone_curve::launch(queue, n, &curve, image.each(), out.each_mut()),
        |out| {
            plain!(race.zip(samples, out), |sample, out| tone_curve(
                table, sample, out
            ))
        },
    )
}

/// Draws an RGBA pixel over another.
#[kernel]
#[inline(always)]
fn blend(top: &[u8; 4], bottom: &mut [u8; 4]) {
    let alpha = u32::from(top[3]);
    for channel in 0..3 {
        let mixed = u32::from(top[channel]) * alpha + u32::from(bottom[channel]) * (255 - alpha);
        bottom[channel] = (mixed / 255) as u8;
    }
}

fn race_blend(race: &Race) -> Timed {
    let n = race.size(640 * 480, 100);
    let layer = Buffer::from_fn(n, |i| bits(0, i).to_le_bytes());
    let pixels = layer.as_slice()?;
    race.run(
        Vec::from_iter((0..n).map(|i| bits(1, i).to_le_bytes())),
        |queue, image| blend::launch(queue, n, layer.each(), image.each_mut()),
        |image| plain!(race.zip(pixels, image), |top, bottom| blend(top, bottom)),
    )
}

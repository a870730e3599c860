//! The layers of a neural network, in floats and quantised.

use super::prelude::*;

kernels! {
    "gemv-i8" => race_gemv_i8,
    "gemv-blocks" => race_gemv_blocks,
    "gemv-sub-group" => race_gemv_sub_group,
    "softmax" => race_softmax,
    "gelu" => race_gelu,
}

#[inline(always)]
fn dot_i8(a: &[i8], b: &[i8]) -> i32 {
    a.iter()
        .zip(b)
        .map(|(&a, &b)| i32::from(a) * i32::from(b))
        .sum()
}

#[kernel]
#[inline(always)]
fn gemv_i8(#[index] row: usize, weights: &[i8], x: &[i8], y: &mut i32) {
    *y = dot_i8(&weights[row * x.len()..][..x.len()], x);
}

fn race_gemv_i8(race: &Race) -> Timed {
    let [height, width] = race.size([3072, 768], [37, 70]);
    let [w, x] =
        [height * width, width].map(|len| Buffer::from_fn(len, |i| bits(len as u32, i) as i8));
    let (weights, xs) = (w.as_slice()?, x.as_slice()?);
    race.run(
        vec![0; height],
        |queue, y| gemv_i8::launch(queue, height, &w, &x, y.each_mut()),
        |y| plain!(race.each(y), |row, y| gemv_i8(row, weights, xs, y)),
    )
}

/// Weights that share a scale.
#[derive(Clone, Copy)]
struct Block {
    scale: f32,
    weights: [i8; 32],
}

#[kernel]
#[inline(always)]
fn gemv_blocks(#[index] row: usize, weights: &[Block], x: &[Block], y: &mut f32) {
    *y = 0.0;
    for (w, x) in weights[row * x.len()..].iter().zip(x) {
        *y += dot_i8(&w.weights, &x.weights) as f32 * w.scale * x.scale;
    }
}

fn race_gemv_blocks(race: &Race) -> Timed {
    let [height, width] = race.size([3072, 24], [37, 3]);
    let [w, x] = [height * width, width].map(|len| {
        Buffer::from_fn(len, |i| Block {
            scale: fraction(len as u32, i),
            weights: std::array::from_fn(|k| bits(len as u32, 32 * i + k) as i8),
        })
    });
    let (weights, xs) = (w.as_slice()?, x.as_slice()?);
    race.run(
        vec![0.0; height],
        |queue, y| gemv_blocks::launch(queue, height, &w, &x, y.each_mut()),
        |y| plain!(race.each(y), |row, y| gemv_blocks(row, weights, xs, y)),
    )
}

/// A row for each sub-group, as one writes for a GPU.
#[kernel(sub_group = 16)]
fn gemv_sub_group(#[index] team: &mut SubGroup, weights: &[f32], x: &[f32], y: Option<&mut f32>) {
    let row = &weights[team.id() * x.len()..][..x.len()];
    let mut own = 0.0;
    for k in (team.lane()..x.len()).step_by(16) {
        own += row[k] * x[k];
    }
    let sum = team.reduce(own, |a, b| a + b);
    if let Some(y) = y {
        *y = sum;
    }
}

/// The peers have no sub-groups, so they add each row from left to right.
fn race_gemv_sub_group(race: &Race) -> Timed {
    let [height, width] = race.size([1000, 768], [37, 70]);
    let (w, x) = (digits(0, height * width), digits(1, width));
    let (weights, xs): (&[f32], &[f32]) = (w.as_slice()?, x.as_slice()?);
    race.run(
        vec![0.5; height],
        |queue, y| gemv_sub_group::launch(queue, height, &w, &x, y.per_sub_group_mut()),
        |y| {
            plain!(race.each(y), |row, y| {
                *y = weights[row * width..]
                    .iter()
                    .zip(xs)
                    .map(|(w, x)| w * x)
                    .sum();
            });
        },
    )
}

#[kernel]
#[inline(always)]
fn softmax(#[index] row: usize, logits: &[f32], out: &mut [f32]) {
    let logits = &logits[row * out.len()..][..out.len()];
    let most = logits.iter().copied().fold(f32::MIN, f32::max);
    let mut sum = 0.0;
    for (out, logit) in out.iter_mut().zip(logits) {
        *out = (logit - most).exp();
        sum += *out;
    }
    for out in out {
        *out /= sum;
    }
}

fn race_softmax(race: &Race) -> Timed {
    let [height, width] = race.size([256, 300], [37, 21]);
    let x = digits(0, height * width);
    let logits = x.as_slice()?;
    race.run_with(
        vec![0.0; height * width],
        close,
        |queue, out| softmax::launch(queue, height, &x, out.chunks_mut(width)),
        |out| plain!(race.rows(out, width), |row, out| softmax(row, logits, out)),
    )
}

#[kernel]
#[inline(always)]
fn gelu(x: &f32, y: &mut f32) {
    *y = 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
}

fn race_gelu(race: &Race) -> Timed {
    let n = race.size(1 << 16, 100);
    let x = Buffer::from_fn(n, |i| 6.0 * fraction(0, i) - 3.0);
    let xs = x.as_slice()?;
    race.run_with(
        vec![0.0; n],
        close,
        |queue, y| gelu::launch(queue, n, x.each(), y.each_mut()),
        |y| plain!(race.zip(xs, y), |x, y| gelu(x, y)),
    )
}

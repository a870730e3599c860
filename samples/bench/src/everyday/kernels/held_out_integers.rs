//! Held-out kernels on bytes and indices: images, text, quantised inference and graphs.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::prelude::*;

kernels! {
    "resize" => race_resize,
    "base64" => race_base64,
    "edit-distance" => race_edit_distance,
    "quantise" => race_quantise,
    "triangles" => race_triangles,
}

/// Resizes an RGB image by bilinear interpolation.
#[kernel]
#[inline(always)]
fn resize(#[index] [y, x]: [usize; 2], scale: f32, image: Grid<'_, [u8; 3]>, out: &mut [u8; 3]) {
    let [height, width] = image.shape();
    let (from_y, from_x) = (y as f32 * scale, x as f32 * scale);
    let (y0, x0) = (from_y as usize, from_x as usize);
    let (y1, x1) = ((y0 + 1).min(height - 1), (x0 + 1).min(width - 1));
    let (dy, dx) = (from_y - y0 as f32, from_x - x0 as f32);
    for (channel, out) in out.iter_mut().enumerate() {
        let at = |y: usize, x: usize| f32::from(image[[y, x]][channel]);
        let top = at(y0, x0) * (1.0 - dx) + at(y0, x1) * dx;
        let bottom = at(y1, x0) * (1.0 - dx) + at(y1, x1) * dx;
        *out = (top * (1.0 - dy) + bottom * dy).round() as u8;
    }
}

fn race_resize(race: &Race) -> Timed {
    let (from, to) = race.size(([360, 480], [225, 300]), ([15, 57], [10, 38]));
    let scale = from[0] as f32 / to[0] as f32;
    let pixels = Buffer::from_fn(from[0] * from[1], |i| {
        [0, 1, 2].map(|channel| bits(channel, i) as u8)
    });
    let image = grid(&pixels, from)?;
    race.run(
        vec![[0; 3]; to[0] * to[1]],
        |queue, out| resize::launch(queue, to, scale, pixels.shaped(from), out.each_mut()),
        |out| {
            plain!(race.cells(out, to, 0), |at, out| {
                resize(at, scale, image, out);
            });
        },
    )
}

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Encodes three bytes as four letters, with padding at the end of the data.
#[kernel]
#[inline(always)]
fn base64(#[index] i: usize, data: &[u8], out: &mut [u8; 4]) {
    let byte = |k: usize| data.get(3 * i + k).copied().unwrap_or(0);
    let word = u32::from_be_bytes([0, byte(0), byte(1), byte(2)]);
    for (k, letter) in out.iter_mut().enumerate() {
        *letter = if 3 * i + k <= data.len() {
            ALPHABET[(word >> (18 - 6 * k)) as usize & 63]
        } else {
            b'='
        };
    }
}

fn race_base64(race: &Race) -> Timed {
    let len: usize = race.size(500_000, 301);
    let (n, file) = (len.div_ceil(3), bytes(0, len));
    let data = file.as_slice()?;
    race.run(
        vec![[0; 4]; n],
        |queue, out| base64::launch(queue, n, &file, out.each_mut()),
        |out| plain!(race.each(out), |i, out| base64(i, data, out)),
    )
}

const MAX_QUERY: usize = 31;

/// The Levenshtein distance from a query to each word of a dictionary.
#[kernel]
#[inline(always)]
fn edit_distance(#[index] i: usize, starts: &[u32], text: &[u8], query: &[u8], distance: &mut u32) {
    let word = &text[starts[i] as usize..starts[i + 1] as usize];
    let mut row: [u32; MAX_QUERY + 1] = std::array::from_fn(|k| k as u32);
    for letter in word {
        let mut diagonal = row[0];
        row[0] += 1;
        for (k, wanted) in query.iter().enumerate() {
            let replaced = diagonal + u32::from(letter != wanted);
            diagonal = row[k + 1];
            row[k + 1] = replaced.min(row[k] + 1).min(row[k + 1] + 1);
        }
    }
    *distance = row[query.len()];
}

fn race_edit_distance(race: &Race) -> Timed {
    let n = race.size(5000, 101);
    let mut offsets = vec![0];
    for i in 0..n {
        offsets.push(offsets[i] + 3 + bits(0, i) % 10);
    }
    let letters = Buffer::from_fn(offsets[n] as usize, |i| b'a' + (bits(1, i) % 26) as u8);
    let (offsets, typo) = (Buffer::from_slice(&offsets), Buffer::from_slice(b"kernals"));
    let (starts, text, query) = (offsets.as_slice()?, letters.as_slice()?, typo.as_slice()?);
    race.run(
        vec![0; n],
        |queue, out| edit_distance::launch(queue, n, &offsets, &letters, &typo, out.each_mut()),
        |out| {
            plain!(race.each(out), |i, distance| {
                edit_distance(i, starts, text, query, distance);
            });
        },
    )
}

/// Signed weights of four bits, two in a byte, that share a scale.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Nibbles {
    scale: f32,
    pairs: [u8; 16],
}

/// Quantises a block of weights, in the manner of ggml's Q4_0.
#[kernel]
#[inline(always)]
fn quantise(weights: &[f32; 32], block: &mut Nibbles) {
    let most = weights.iter().fold(0.0, |most, w| w.abs().max(most));
    block.scale = most / 7.0;
    let inverse = if most > 0.0 { 7.0 / most } else { 0.0 };
    let nibble = |weight: f32| ((weight * inverse).round() + 8.0) as u8;
    for (k, pair) in block.pairs.iter_mut().enumerate() {
        *pair = nibble(weights[k]) | (nibble(weights[k + 16]) << 4);
    }
}

fn race_quantise(race: &Race) -> Timed {
    let n = race.size(8192, 37);
    let layer: Buffer<[f32; 32]> = Buffer::from_fn(n, |i| {
        std::array::from_fn(|k| fraction(0, 32 * i + k) - 0.5)
    });
    let weights = layer.as_slice()?;
    race.run(
        vec![Nibbles::default(); n],
        |queue, out| quantise::launch(queue, n, layer.each(), out.each_mut()),
        |out| plain!(race.zip(weights, out), |w, block| quantise(w, block)),
    )
}

/// Counts the triangles at a vertex, by intersecting sorted lists of neighbours.
#[kernel]
#[inline(always)]
fn triangles(#[index] vertex: usize, starts: &[u32], ends: &[u32], count: &mut u32) {
    let neighbours = |v: usize| &ends[starts[v] as usize..starts[v + 1] as usize];
    let ours = neighbours(vertex);
    let mut common = 0;
    for &other in ours {
        let theirs = neighbours(other as usize);
        let (mut i, mut j) = (0, 0);
        while i < ours.len() && j < theirs.len() {
            match ours[i].cmp(&theirs[j]) {
                Ordering::Less => i += 1,
                Ordering::Greater => j += 1,
                Ordering::Equal => (common, i, j) = (common + 1, i + 1, j + 1),
            }
        }
    }
    *count = common / 2;
}

fn race_triangles(race: &Race) -> Timed {
    let n = race.size(2000, 53);
    // Edges join vertices that are near each other on a ring, so there are many triangles.
    let mut lists = vec![BTreeSet::new(); n];
    for edge in 0..4 * n {
        let from = bits(0, edge) as usize % n;
        let to = (from + 1 + bits(1, edge) as usize % 20) % n;
        lists[from].insert(to as u32);
        lists[to].insert(from as u32);
    }
    let (mut offsets, mut edges) = (vec![0], Vec::new());
    for list in lists {
        edges.extend(list);
        offsets.push(edges.len() as u32);
    }
    let (offsets, edges) = (Buffer::from_slice(&offsets), Buffer::from_slice(&edges));
    let (starts, ends) = (offsets.as_slice()?, edges.as_slice()?);
    race.run(
        vec![0; n],
        |queue, out| triangles::launch(queue, n, &offsets, &edges, out.each_mut()),
        |out| plain!(race.each(out), |v, count| triangles(v, starts, ends, count)),
    )
}

//! Kernels that index buffers as stencils, filters and matrix products do.
//!
//! In a template, `$` and a letter is a hole that one of that letter's templates fills. The kernel has
//! the index `[y, x]`, the launch-wide numbers `n`, and the buffers of `tercet_differential::Sheet`.

use fastrand::Rng;

use crate::tree::{Part, Piece};
use crate::types::pick;

/// Indices that are linear in `x`.
#[rustfmt::skip]
const LINEAR: &[&str] = &[
    "x", "x", "x", "x.wrapping_add(y.wrapping_mul(w))", "x.wrapping_add($u)", "x.wrapping_sub($u)",
    "x.wrapping_add(n[3])", "x.wrapping_mul(2)", "x.wrapping_mul(3).wrapping_add($u)", "$u.wrapping_sub(x)",
];
/// Indices that are piecewise linear.
#[rustfmt::skip]
const INDEX: &[&str] = &[
    "$l", "$i.wrapping_add($u)", "$i.wrapping_sub($u)", "($i % $u.max(1))", "($i / $u.max(1))", "$i.min($u)",
    "$i.max($u)", "$i.saturating_sub($u)", "$u.saturating_sub($i)", "($i & $u)", "($i & 255)", "($i % 200)",
    "($i >> 7)", "($i as u32 as usize)", "(($i as i32).wrapping_add($u as i32) as usize)",
    "(($i as i32).max(0).min($u as i32) as usize)", "(($i as isize).clamp(0, w as isize - 1) as usize)",
    "(($i as isize).rem_euclid(($u as isize).max(1)) as usize)",
    "(($i as i32).checked_div($u as i32).unwrap_or(3) as usize)",
    "(($i as i32).checked_rem($u as i32).unwrap_or(3) as usize)",
    "(($i as u32).checked_rem($u as u32).unwrap_or(3) as usize)", "(($i as isize).wrapping_abs() as usize)",
    "{ let i = $i; if i == $u { $u } else { i } }", "{ let i = $i; if i >= w { i - w } else { i } }",
];
/// Numbers that are the same along a row. `k` is a loop's counter, or 1.
const UNIFORM: &[&str] = &[
    "1_usize", "2_usize", "k", "k", "w", "(w - 1)", "n[0]", "n[1]", "n[2]", "n[3]",
];
#[rustfmt::skip]
const CONDITION: &[&str] = &[
    "$i < $u", "$i >= $u", "$i > $u", "$i != $u", "$i <= $i", "($i as i32) < ($u as i32)",
    "($i as isize) >= ($u as isize)", "x > 0 && x < w - 1", "$r % 3 != 0", "y > 0",
];
/// Reads, each of which gives a `u32`. Only the last may panic.
#[rustfmt::skip]
const READ: &[&str] = &[
    "s.words[$i % s.words.len()]", "s.words[$i.min(s.words.len() - 1)]", "s.words.get($i).copied().unwrap_or(7)",
    "u32::from(s.bytes[$i % s.bytes.len()])", "u32::from(s.bytes.get($i).copied().unwrap_or(9))",
    "s.records.get($i).map_or(5, |record| record.0 ^ u32::from(record.2))",
    "u32::from(s.records[$i.min(s.records.len() - 1)].1)", "s.records[x].0", "u32::from(s.records[x + k].2)",
    "u32::from(s.bytes[3 * x]) + u32::from(s.bytes[3 * x + 2])", "s.words[2 * x + 1] ^ s.words[2 * x]",
    "s.words[4 * x + k]", "($i as f32).to_bits()", "($i as isize as f32).to_bits()",
    "s.words[x].checked_rem($u as u32).unwrap_or(1)", "s.words[$i & 8191]",
];
#[rustfmt::skip]
const STATEMENT: &[&str] = &[
    "h = mix(h, $r);\n", "h = mix(h, $r);\n", "h = mix(h, $r);\n", "if $c {\n$s}\n", "if $c {\n$s} else {\n$s}\n",
    "for k in 0..n[0] % 5 {\n$s}\n", "out[0] = h as _;\n", "h ^= out[0] as u32;\n",
    "for j in x.saturating_sub(n[0] % 4)..(x + n[1] % 4).min(w) {\nh = mix(h, s.words[j]);\n}\n",
    "for (a, b) in s.bytes[..n[1] % 7].iter().zip(&s.words[x..w]) {\nh = mix(h, u32::from(*a) ^ b);\n}\n",
    "for word in &s.words[x * (n[1] % 20)..][..n[1] % 20] {\nh = mix(h, *word);\n}\n",
    "for j in 0..n[2] % 40 {\nh = mix(h, s.bytes[x * (n[2] % 40) + j].into());\n}\n",
];
const OUTPUTS: &[&str] = &[
    "[u8; 1]", "[u32; 1]", "[u32; 1]", "[u64; 1]", "[u8; 3]", "[u16; 4]", "[u32; 2]",
];
/// The depth of holes from which only the first template of each letter is used.
const MAX_DEPTH: u32 = 4;

/// The source of a seed's kernel.
pub(crate) fn kernel(seed: u64) -> Piece {
    let mut rng = Rng::with_seed(seed);
    let (output, body) = (*pick(&mut rng, OUTPUTS), "$s".repeat(rng.usize(2..6)));
    let template = format!(
        "fn kernel([y, x]: [usize; 2], s: Sheet, out: &mut {output}) {{\n\
         let mix = |h: u32, word: u32| h.rotate_left(5).wrapping_add(word);\n\
         let (w, n, k, mut h) = (s.width, s.numbers, 1_usize, 0_u32);\n\
         {body}for (at, part) in out.iter_mut().enumerate() {{\n\
         *part = (h ^ h >> 16 ^ h >> 9).rotate_right(at as u32) as _;\n}}\n}}\n"
    );
    fill(&template, 0, &mut rng, &mut 0)
}

/// Fills the holes of `template`. `count` numbers the pieces.
fn fill(template: &str, depth: u32, rng: &mut Rng, count: &mut u64) -> Piece {
    let mut texts = template.split('$');
    let mut piece = Piece::text(texts.next().unwrap_or_default().to_owned());
    for text in texts {
        let (letter, rest) = text.split_at(1);
        let (templates, replacement) = match letter {
            "l" => (LINEAR, "x"),
            "i" => (INDEX, "x"),
            "u" => (UNIFORM, "w"),
            "c" => (CONDITION, "true"),
            "r" => (READ, "1_u32"),
            _ => (STATEMENT, ""),
        };
        let is_leaf = depth >= MAX_DEPTH && !matches!(letter, "l" | "u");
        let template = if is_leaf {
            templates[0]
        } else {
            *pick(rng, templates)
        };
        *count += 1;
        let inner = Piece {
            number: *count,
            replacement: Some(replacement.to_owned()),
            ..fill(template, depth + 1, rng, count)
        };
        piece
            .parts
            .extend([Part::Piece(inner), Part::Text(rest.to_owned())]);
    }
    piece
}

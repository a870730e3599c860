//! Gravity between all pairs of bodies: one item or lane for each body, with a loop over the others.

use super::prelude::*;

const SOFTENING: f32 = 0.0625;

/// A position and a mass.
type Body = [f32; 4];

pub const EXACT: Plan = Plan {
    name: "nbody",
    entry: "run_nbody",
    unit: Unit::Rate("G pairs/s"),
    mode: FloatMode::Exact,
    sizes: Sizes {
        quick: 256,
        cpu: 4096,
        gpu: 1 << 18,
    },
    sources: sources!(),
    problem,
    tercet: |problem| {
        let all = problem.inputs[0].buffer();
        offload(problem, move |queue, out| {
            nbody::launch(queue, all.len(), &all, all.each(), out.each_mut())
        })
    },
    rayon: with_rayon::<false>,
};

pub const FAST: Plan = Plan {
    name: "nbody-fast",
    mode: FloatMode::Fast,
    problem: |n, style| Problem {
        // Rounding errors grow with the root of the number of terms.
        tolerance: Some((1e-6 * (n as f32).sqrt()).max(1e-4)),
        ..problem(n, style)
    },
    tercet: |problem| {
        let all = problem.inputs[0].buffer();
        offload(problem, move |queue, out| {
            nbody_fast::launch(queue, all.len(), &all, all.each(), out.each_mut())
        })
    },
    rayon: with_rayon::<true>,
    ..EXACT
};

#[kernel]
fn nbody(all: &[Body], body: &Body, out: &mut [f32; 3]) {
    *out = acceleration(all, body);
}

#[kernel(fast_math)]
fn nbody_fast(all: &[Body], body: &Body, out: &mut [f32; 3]) {
    *out = acceleration(all, body);
}

fn acceleration(all: &[Body], body: &Body) -> [f32; 3] {
    let mut sum = [0.0; 3];
    for other in all {
        let (x, y, z) = (other[0] - body[0], other[1] - body[1], other[2] - body[2]);
        let inverse = 1.0 / (SOFTENING + x * x + y * y + z * z).sqrt();
        let pull = other[3] * inverse * inverse * inverse;
        sum = [sum[0] + x * pull, sum[1] + y * pull, sum[2] + z * pull];
    }
    sum
}

fn with_rayon<const FUSED: bool>(inputs: &[Array], out: &mut Array, _: usize) {
    let all = inputs[0].get::<Body>();
    let runs = out
        .get_mut()
        .par_chunks_mut(LANES)
        .zip(all.par_chunks(LANES));
    runs.for_each(|(out, own)| widest!(in_lanes::<FUSED>(all, own, out)));
}

#[inline(always)]
fn in_lanes<const FUSED: bool>(all: &[Body], own: &[Body], out: &mut [[f32; 3]]) {
    #[inline(always)]
    fn madd<const FUSED: bool>(a: f32, b: f32, c: f32) -> f32 {
        if FUSED { a.mul_add(b, c) } else { a * b + c }
    }

    let [xs, ys, zs]: [[f32; LANES]; 3] =
        [0, 1, 2].map(|axis| std::array::from_fn(|lane| own[lane][axis]));
    let [mut ax, mut ay, mut az] = [[0.0; LANES]; 3];
    for other in all {
        for lane in 0..LANES {
            let (x, y, z) = (
                other[0] - xs[lane],
                other[1] - ys[lane],
                other[2] - zs[lane],
            );
            let squared = madd::<FUSED>(y, y, madd::<FUSED>(x, x, SOFTENING));
            let inverse = 1.0 / madd::<FUSED>(z, z, squared).sqrt();
            let pull = other[3] * inverse * inverse * inverse;
            ax[lane] = madd::<FUSED>(x, pull, ax[lane]);
            ay[lane] = madd::<FUSED>(y, pull, ay[lane]);
            az[lane] = madd::<FUSED>(z, pull, az[lane]);
        }
    }
    // Keeps LLVM from building its vectors along the interleaved stores below.
    let [ax, ay, az] = std::hint::black_box([ax, ay, az]);
    for (lane, out) in out.iter_mut().enumerate() {
        *out = [ax[lane], ay[lane], az[lane]];
    }
}

fn problem(n: usize, style: Style) -> Problem {
    let bodies = Array::from_fn(n, |i| {
        [0, 1, 2, 3].map(|seed| 4.0 * noise::fraction(seed, i))
    });
    let all = bodies.get::<Body>();
    let group = if style == Style::Cpu { 64 } else { 256 };
    Problem {
        n,
        style,
        expected: Array::from_fn(n, |i| acceleration(all, &all[i])),
        inputs: vec![bodies],
        scratch_bytes: 0,
        tolerance: None,
        work: (n * n) as f64,
        passes: vec![Pass::grouped("run_nbody", [n, 1, 1], [group, 1, 1])],
    }
}

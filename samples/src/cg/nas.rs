//! The CG kernel of the NAS Parallel Benchmarks: a random matrix's eigenvalue, by inverse iteration.

use std::time::Instant;

use anyhow::{Result, ensure};
use tercet::prelude::*;

use super::matrix::Matrix;
use super::solver::Solver;
use crate::progress::Progress;

const SOLVES: usize = 15;
const ITERATIONS: usize = 25;
const RECIPROCAL_CONDITION: f64 = 0.1;
const TOLERANCE: f64 = 1e-10;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Class {
    S,
    W,
    A,
}

struct Problem {
    size: u32,
    /// How many random elements each of the matrix's vectors has.
    nonzeros: usize,
    shift: f64,
    published_zeta: f64,
}

impl Problem {
    fn of(class: Class) -> Self {
        let (size, nonzeros, shift, published_zeta) = match class {
            Class::S => (1400, 7, 10.0, 8.5971775078648),
            Class::W => (7000, 8, 12.0, 10.362595087124),
            Class::A => (14000, 11, 20.0, 17.130235054029),
        };
        Self {
            size,
            nonzeros,
            shift,
            published_zeta,
        }
    }

    /// A shifted sum of sparse vectors' outer products, whose weights fall geometrically.
    fn matrix(&self) -> Result<Matrix> {
        let mut random = Random(314_159_265);
        // The benchmark throws its first number away.
        random.draw();
        let ratio = RECIPROCAL_CONDITION.powf(1.0 / f64::from(self.size));
        let (mut entries, mut weight) = (Vec::new(), 1.0);
        for i in 0..self.size {
            let mut vector = self.sparse_vector(&mut random);
            vector.retain(|&(at, _)| at != i);
            vector.push((i, 0.5));
            for &(row, a) in &vector {
                entries.extend((vector.iter()).map(|&(column, b)| (row, column, weight * a * b)));
            }
            entries.push((i, i, RECIPROCAL_CONDITION - self.shift));
            weight *= ratio;
        }
        Matrix::new(self.size, entries)
    }

    fn sparse_vector(&self, random: &mut Random) -> Vec<(u32, f64)> {
        let mut vector: Vec<(u32, f64)> = Vec::new();
        while vector.len() < self.nonzeros {
            let value = random.draw();
            let at = (random.draw() * f64::from(self.size.next_power_of_two())) as u32;
            if at < self.size && vector.iter().all(|&(taken, _)| taken != at) {
                vector.push((at, value));
            }
        }
        vector
    }
}

/// The benchmarks' generator, which multiplies by 5¹³ modulo 2⁴⁶.
struct Random(u64);

impl Random {
    fn draw(&mut self) -> f64 {
        const MODULUS: u64 = 1 << 46;
        self.0 = self.0.wrapping_mul(5_u64.pow(13)) % MODULUS;
        self.0 as f64 / MODULUS as f64
    }
}

/// Replaces `v` with `z = A⁻¹ v`, scaled to length 1, and returns `v · z`.
fn invert(queue: &Queue, solver: &mut Solver<'_>, v: &mut Buffer<f64>) -> tercet::Result<f64> {
    solver.begin(v)?;
    (0..ITERATIONS).try_for_each(|_| solver.iterate())?;
    let (z, mut vz, mut zz) = (&solver.x, Buffer::filled(1, 0.0), Buffer::filled(1, 0.0));
    let views = (v.each(), z.each(), vz.sum(), zz.sum());
    queue.parallel_for(z.len(), views, |_, (v, z, vz, zz)| {
        (*vz, *zz) = (v * z, z * z);
    })?;
    let views = (v.each_mut(), z.each(), &zz);
    queue.parallel_for(z.len(), views, |_, (v, z, zz)| *v = z / f64::sqrt(zz[0]))?;
    Ok(vz.to_vec()?[0])
}

pub fn run(queue: &Queue, class: Class) -> Result<()> {
    let problem = Problem::of(class);
    let matrix = problem.matrix()?;
    let (size, entries) = (matrix.size(), matrix.values.len());
    println!("matrix  class {class:?}, {size} rows, {entries} entries");

    let mut solver = Solver::new(queue, &matrix)?;
    // This loads the kernels and moves the matrix before the clock starts.
    invert(queue, &mut solver, &mut Buffer::filled(size, 1.0))?;

    let (mut v, mut zeta) = (Buffer::filled(size, 1.0), f64::NAN);
    let (start, mut progress) = (Instant::now(), Progress::start());
    for solve in 1..=SOLVES {
        zeta = problem.shift + 1.0 / invert(queue, &mut solver, &mut v)?;
        progress.show(format_args!("solve {solve} of {SOLVES}: zeta {zeta:.13}"));
    }
    drop(progress);
    let operations = SOLVES * ITERATIONS * (2 * entries + 10 * size);
    let rate = operations as f64 / start.elapsed().as_secs_f64() / 1e9;
    println!("rate    {rate:.3} GFLOP/s");
    println!("zeta    {zeta:.13}");

    let (published, error) = (
        problem.published_zeta,
        (zeta - problem.published_zeta).abs(),
    );
    ensure!(
        error <= TOLERANCE,
        "zeta is {error:.1e} from the published {published}"
    );
    println!("check   {error:.1e} from the published {published}");
    Ok(())
}

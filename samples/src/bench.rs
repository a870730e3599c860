//! A device against rayon. Both run the same function on the same input, turn and turn about.

use std::num::NonZero;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tercet::prelude::*;

use crate::nbody::check;
use crate::nbody::kernels::gravitate;
use crate::nbody::system::System;
use crate::nbody::vector::Vector;
use crate::stream::arrays::{SCALAR, first_value};
use crate::stream::kernels::triad;
use crate::timing::{Spread, seconds};

/// Lets the other side's idle threads stop spinning.
const PAUSE: Duration = Duration::from_millis(2);
/// Rayon's tasks loop over slices of this length, so that they vectorise.
const CHUNK: usize = 1 << 14;

#[derive(clap::Args)]
pub struct Options {
    /// The number of f64 elements in each of triad's arrays
    #[arg(long, default_value = "33554432")]
    size: NonZero<usize>,
    /// The number of bodies
    #[arg(long, default_value_t = 8192, value_parser = clap::value_parser!(u32).range(2..))]
    bodies: u32,
    /// How many times to time each side
    #[arg(long, default_value = "15")]
    repeats: NonZero<u32>,
}

pub fn run(queue: &Queue, options: &Options) -> Result<()> {
    println!("device  {:?}", queue.device());
    println!(
        "rayon   {} threads, always exact floats",
        rayon::current_num_threads()
    );
    println!(
        "figures are the median (lowest-highest) of {} runs\n",
        options.repeats
    );
    print_row([
        "benchmark",
        "unit",
        &queue.device().to_string(),
        "rayon",
        "ratio",
    ]);
    race_triad(queue, options)?.print("triad f64", "GB/s");
    race_gravity(queue, options, false)?.print("n-body f32 exact", "G interactions/s");
    race_gravity(queue, options, true)?.print("n-body f32 fast_math", "G interactions/s");
    println!("\ncheck   both sides' results are right");
    Ok(())
}

fn race_triad(queue: &Queue, options: &Options) -> Result<Race> {
    let (len, scalar) = (options.size.get(), f64::from(SCALAR));
    let array = |shift: usize| Buffer::<f64>::try_from_fn(len, |i| first_value(i + shift));
    let (b, c, mut ours, mut theirs) = (array(0)?, array(7)?, array(1)?, array(2)?);
    let (host_b, host_c, theirs) = (b.as_slice()?, c.as_slice()?, theirs.as_mut_slice()?);

    let device = || triad::launch(queue, len, scalar, b.each(), c.each(), ours.each_mut());
    let rayon = || {
        let chunks = (
            theirs.par_chunks_mut(CHUNK),
            host_b.par_chunks(CHUNK),
            host_c.par_chunks(CHUNK),
        );
        chunks.into_par_iter().for_each(|(a, b, c)| {
            for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
                triad(scalar, b, c, a);
            }
        });
    };
    let race = Race::run(
        queue,
        options,
        3.0 * size_of_val(host_b) as f64,
        device,
        rayon,
    )?;

    let expected = || host_b.iter().zip(host_c).map(|(b, c)| b + scalar * c);
    ensure!(
        expected().eq(ours.as_slice()?.iter().copied()),
        "the device's triad is wrong"
    );
    ensure!(
        expected().eq(theirs.iter().copied()),
        "rayon's triad is wrong"
    );
    Ok(race)
}

fn race_gravity(queue: &Queue, options: &Options, fast_math: bool) -> Result<Race> {
    let mut system = System::disc(queue, options.bodies as usize, 1, fast_math)?;
    system.accelerations.fill(Vector::default());
    let bodies = system.bodies.to_vec()?;
    let mut theirs = vec![Vector::default(); bodies.len()];

    let device = || system.update_accelerations(queue);
    let rayon = || {
        let pairs = bodies.par_iter().zip(&mut theirs);
        pairs.for_each(|(body, acceleration)| gravitate(&bodies, body, acceleration));
    };
    let race = Race::run(
        queue,
        options,
        f64::from(options.bodies).powi(2),
        device,
        rayon,
    )?;

    let ours = system.accelerations.as_slice()?;
    check::forces(&bodies, ours)?;
    check::forces(&bodies, &theirs)?;
    ensure!(
        fast_math || ours == theirs,
        "the device's exact forces differ from rayon's"
    );
    Ok(race)
}

/// The device's rate and rayon's, in each round.
struct Race(Vec<[f64; 2]>);

impl Race {
    /// Each side does `work` units in a call.
    fn run(
        queue: &Queue,
        options: &Options,
        work: f64,
        mut device: impl FnMut() -> tercet::Result<Event>,
        mut rayon: impl FnMut(),
    ) -> Result<Self> {
        let mut sides: [&mut dyn FnMut() -> tercet::Result<()>; 2] =
            [&mut || device().map(drop), &mut || {
                rayon();
                Ok(())
            }];
        let mut rounds = Vec::new();
        for round in 0..=options.repeats.get() as usize {
            let mut rates = [0.0; 2];
            for side in [round % 2, 1 - round % 2] {
                thread::sleep(PAUSE);
                rates[side] = work / seconds(queue, &mut sides[side])? / 1e9;
            }
            rounds.push(rates);
        }
        // The first round started the threads, loaded the kernel and moved the data.
        rounds.remove(0);
        Ok(Self(rounds))
    }

    fn print(&self, name: &str, unit: &str) {
        let column = |value: fn([f64; 2]) -> f64| {
            let Spread { min, median, max } = Spread::of(self.0.iter().copied().map(value));
            format!("{median:.2} ({min:.2}-{max:.2})")
        };
        let (device, rayon) = (column(|[device, _]| device), column(|[_, rayon]| rayon));
        print_row([
            name,
            unit,
            &device,
            &rayon,
            &column(|[device, rayon]| device / rayon),
        ]);
    }
}

fn print_row([name, unit, device, rayon, ratio]: [&str; 5]) {
    println!("{name:<21} {unit:<17} {device:<24} {rayon:<24} {ratio}");
}

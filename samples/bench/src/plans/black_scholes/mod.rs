//! The math library: the price of a European call takes a logarithm, three exponentials and a root.

use super::prelude::*;

/// The options in one of rayon's tasks.
const RUN: usize = 1024;

pub const PLAN: Plan = Plan {
    name: "black-scholes",
    entry: "run_black_scholes",
    unit: Unit::Rate("G options/s"),
    mode: FloatMode::Contract,
    sizes: Sizes {
        quick: 2 * RUN,
        cpu: 1 << 21,
        gpu: 1 << 27,
    },
    sources: sources!(),
    problem,
    tercet: |problem| {
        let [spot, strike, years] = [0, 1, 2].map(|at| problem.inputs[at].buffer());
        offload(problem, move |queue, out| {
            black_scholes::launch(
                queue,
                spot.len(),
                spot.each(),
                strike.each(),
                years.each(),
                out.each_mut(),
            )
        })
    },
    rayon: |inputs, out, _| {
        let [spot, strike, years] = [0, 1, 2].map(|at| inputs[at].get::<f32>().par_chunks(RUN));
        let runs = (
            out.get_mut::<f32>().par_chunks_mut(RUN),
            spot,
            strike,
            years,
        )
            .into_par_iter();
        runs.for_each(|(out, spot, strike, years)| {
            widest!(for (((out, &spot), &strike), &years) in
                out.iter_mut().zip(spot).zip(strike).zip(years)
            {
                *out = single::call(spot, strike, years);
            })
        });
    },
};

#[kernel(contract)]
fn black_scholes(spot: &f32, strike: &f32, years: &f32, price: &mut f32) {
    *price = single::call(*spot, *strike, *years);
}

/// The formula in a float type. The reference has the wider one.
macro_rules! formula {
    ($module:ident, $real:ty) => {
        mod $module {
            const RATE: $real = 0.02;
            const VOLATILITY: $real = 0.3;

            #[inline(always)]
            pub fn call(spot: $real, strike: $real, years: $real) -> $real {
                let spread = VOLATILITY * years.sqrt();
                let drift = (RATE + 0.5 * VOLATILITY * VOLATILITY) * years;
                let d = ((spot / strike).ln() + drift) / spread;
                spot * normal(d) - strike * (-RATE * years).exp() * normal(d - spread)
            }

            /// The normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
            #[inline(always)]
            fn normal(d: $real) -> $real {
                let k = 1.0 / (1.0 + 0.2316419 * d.abs());
                let high = 1.7814779 + k * (-1.821256 + k * 1.3302745);
                let series = k * (0.31938153 + k * (-0.35656378 + k * high));
                let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
                if d > 0.0 { 1.0 - tail } else { tail }
            }
        }
    };
}
formula!(single, f32);
formula!(double, f64);

fn problem(n: usize, style: Style) -> Problem {
    let input = |at: usize, i| {
        let (low, width) = [(10.0, 40.0), (10.0, 40.0), (0.25, 5.0)][at];
        low + width * noise::fraction(at as u32, i)
    };
    Problem {
        n,
        style,
        inputs: Vec::from_iter((0..3).map(|at| Array::from_fn::<f32>(n, |i| input(at, i)))),
        scratch_bytes: 0,
        expected: Array::from_fn(n, |i| {
            let [spot, strike, years] = [0, 1, 2].map(|at| f64::from(input(at, i)));
            double::call(spot, strike, years) as f32
        }),
        tolerance: Some(1e-5),
        work: n as f64,
        passes: vec![Pass::linear("run_black_scholes", n)],
    }
}

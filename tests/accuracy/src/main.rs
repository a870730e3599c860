//! Prints the accuracy table of `docs/math.md`, and fails if a function exceeds its bound.

use std::process::ExitCode;

use tercet_accuracy::{FUNCTIONS, Float, Function, Measurement};

const USAGE: &str = "usage: tercet-accuracy [--exhaustive] [FUNCTION]...";

fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|arg| arg == "--exhaustive");
    if let Some(name) = names
        .iter()
        .find(|&name| FUNCTIONS.iter().all(|f| f.name != name))
    {
        eprintln!("no function is named `{name}`\n{USAGE}");
        return ExitCode::FAILURE;
    }

    println!("| function | `f32` inputs | max ULP | differ | `f64` inputs | max ULP | differ |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut passed = true;
    for function in FUNCTIONS {
        if names.is_empty() || names.iter().any(|name| name == function.name) {
            passed &= print_row(function, !flags.is_empty());
        }
    }
    ExitCode::from(u8::from(!passed))
}

/// Returns whether the function kept to its bound.
fn print_row(function: &Function, exhaustive: bool) -> bool {
    let samples = if exhaustive { 1 << 24 } else { 1 << 20 };
    let single = if exhaustive && function.unary {
        function.single.sweep()
    } else {
        function.single.sample(function.unary, samples)
    };
    let double = function
        .double
        .as_ref()
        .map(|variant| variant.sample(function.unary, samples));
    let double_cells = double.as_ref().map_or_else(|| "| |".to_owned(), cells);
    println!(
        "| `{}` | {} | {double_cells} |",
        function.name,
        cells(&single)
    );

    let results = [
        function.check(&single),
        double.map_or(Ok(()), |double| function.check(&double)),
    ];
    let failures = results.into_iter().filter_map(Result::err);
    failures.inspect(|failure| eprintln!("{failure}")).count() == 0
}

fn cells<F: Float>(measurement: &Measurement<F>) -> String {
    let share = 100.0 * measurement.differing as f64 / measurement.count as f64;
    format!(
        "2^{} | {} | {share:.2}%",
        measurement.count.ilog2(),
        measurement.distance
    )
}

/// With these definitions, link-time optimisation turns the library's calls of C into single
/// instructions, as the device compiler does, and the sweep vectorises.
#[cfg(target_feature = "fma")]
mod instructions {
    macro_rules! define {
        ($($name:ident($($arg:ident),+) = $float:ident::$method:ident;)+) => {$(
            // SAFETY: it has the signature and the result of the C function that it replaces.
            #[unsafe(no_mangle)]
            extern "C" fn $name($($arg: $float),+) -> $float {
                $float::$method($($arg),+)
            }
        )+};
    }

    define! {
        fmaf(a, b, c) = f32::mul_add;
        fma(a, b, c) = f64::mul_add;
        sqrtf(x) = f32::sqrt;
        sqrt(x) = f64::sqrt;
    }
}

//! Writes the kernels that the environment asks for.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use tercet_kernel_generator::{Case, SEEDS_VARIABLE};

const QUICK_SET: &str = "0..24,1013,2947,3575,1000000..1000008,1000018,2000000..2000003,3000001,3000002,4000002,5000000..5000003";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={SEEDS_VARIABLE}");
    let list = env::var(SEEDS_VARIABLE).unwrap_or_else(|_| QUICK_SET.to_owned());
    let cases = Case::parse_list(&list).map_err(|error| format!("{SEEDS_VARIABLE}: {error}"))?;

    let (mut modules, mut entries) = (String::new(), String::new());
    for (index, case) in cases.iter().enumerate() {
        let (module, source) = (format!("seed_{}_{index}", case.seed()), case.source());
        writeln!(modules, "mod {module} {{\nuse super::*;\n{source}")?;
        let harness = case.harness();
        writeln!(
            modules,
            "pub const CASE: Generated = Generated {{ name: \"{case}\", source: {source:?}, \
             compare: |queue| {harness}.compare(queue) }};\n}}"
        )?;
        writeln!(entries, "{module}::CASE,")?;
    }
    let path = PathBuf::from(env::var("OUT_DIR")?).join("kernels.rs");
    Ok(fs::write(
        path,
        format!("{modules}pub const CASES: &[Generated] = &[\n{entries}];\n"),
    )?)
}

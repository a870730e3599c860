//! Tercet's PTX beside nvcc's, as ptxas compiles them. It needs no GPU.

mod sass;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tercet_bundle::{BUNDLE_SECTION, Entry, Image};

use crate::contenders::cuda;
use crate::plans::{Plan, Selection};
use crate::report::table;
use crate::tools::{Tool, output_of, source_file};
use sass::{Counts, Listing};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    plans: Selection,
    /// The processor to compile for
    #[arg(long, default_value = "sm_90")]
    arch: String,
    /// Write both sides' PTX and SASS into this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

const HEADING: [&str; 7] = [
    "registers",
    "spilled bytes",
    "stack bytes",
    "instructions",
    "inner loop",
    "its loads",
    "its float ops",
];

struct Toolkit<'a> {
    ptxas: Tool,
    nvdisasm: Tool,
    options: &'a Options,
}

pub fn run(options: &Options) -> Result<()> {
    let [nvcc, ptxas, nvdisasm] =
        ["nvcc", "ptxas", "nvdisasm"].map(|name| Tool::find("cuda", name));
    let (nvcc, toolkit) = (
        nvcc?,
        Toolkit {
            ptxas: ptxas?,
            nvdisasm: nvdisasm?,
            options,
        },
    );
    let bundle = own_bundle()?;
    let mut rows = vec![Vec::from_iter(
        ["plan"]
            .iter()
            .chain(&HEADING)
            .map(|title| title.to_string()),
    )];
    for plan in options.plans.get() {
        let image = image_of(&bundle, plan, &options.arch)?;
        let ptx = source_file(str::from_utf8(&image.code)?.trim_end_matches('\0'), "ptx")?;
        let ours = toolkit.measure(&ptx, &image.kernel.entry, &format!("{}.tercet", plan.name))?;
        let ptx = cuda::compile(&nvcc, plan, &options.arch, "ptx")?;
        let theirs = toolkit.measure(&ptx, plan.entry, &format!("{}.nvcc", plan.name))?;
        let show = |count: Option<usize>| count.map_or("-".into(), |count| count.to_string());
        let cells = ours
            .into_iter()
            .zip(theirs)
            .map(|(ours, theirs)| format!("{} / {}", show(ours), show(theirs)));
        rows.push([plan.name.to_owned()].into_iter().chain(cells).collect());
    }
    println!(
        "Tercet / nvcc, for {}. {}\n",
        options.arch, toolkit.ptxas.version
    );
    print!("{}", table::render(&rows, 1));
    Ok(())
}

impl Toolkit<'_> {
    /// A figure for each of `HEADING`.
    fn measure(&self, ptx: &Path, entry: &str, name: &str) -> Result<[Option<usize>; 7]> {
        let cubin = ptx.with_extension(format!("{}.cubin", std::process::id()));
        let mut ptxas = Command::new(&self.ptxas.path);
        ptxas.args(["-v", "-arch", &self.options.arch, "--entry", entry, "-o"]);
        let log = output_of(ptxas.arg(&cubin).arg(ptx))?;
        let sass = output_of(
            Command::new(&self.nvdisasm.path)
                .arg("--print-code")
                .arg(&cubin),
        );
        fs::remove_file(cubin)?;
        let sass = sass?;
        if let Some(folder) = &self.options.keep {
            fs::create_dir_all(folder)?;
            fs::copy(ptx, folder.join(format!("{name}.ptx")))?;
            fs::write(folder.join(format!("{name}.sass")), &sass)?;
        }
        let before = |words: &str| {
            let number = log
                .split_once(words)
                .and_then(|(start, _)| start.split(' ').next_back()?.parse().ok());
            number.with_context(|| format!("ptxas did not report `{words}`:\n{log}"))
        };
        let listing = Listing::parse(&sass);
        let (whole, inner) = (listing.whole().instructions, listing.inner_loop());
        ensure!(whole > 0, "nvdisasm listed no instruction of {name}");
        let of_loop = |part: fn(Counts) -> usize| inner.map(part);
        Ok([
            Some(before(" registers")?),
            Some(before(" bytes spill stores")?),
            Some(before(" bytes stack frame")?),
            Some(whole),
            of_loop(|inner| inner.instructions),
            of_loop(|inner| inner.loads),
            of_loop(|inner| inner.floats),
        ])
    }
}

fn own_bundle() -> Result<Vec<u8>> {
    let program = env::current_exe()?;
    let section = program.with_extension(format!("{}.bundle", std::process::id()));
    let mut objcopy = Command::new("objcopy");
    objcopy.args(["--output-target=binary", "--only-section", BUNDLE_SECTION]);
    output_of(objcopy.arg(program).arg(&section))?;
    let bundle = fs::read(&section)?;
    fs::remove_file(section)?;
    ensure!(
        !bundle.is_empty(),
        "this program has no images: build it with `cargo tercet`"
    );
    Ok(bundle)
}

/// The number in a name such as `sm_90` or `sm_90a`.
fn compute_capability(processor: &str) -> Option<u32> {
    let number = processor.strip_prefix("sm_")?;
    number.trim_end_matches(char::is_alphabetic).parse().ok()
}

/// The image of the plan's main kernel that a GPU of `arch` runs: the first of the newest that it loads.
fn image_of<'a>(bundle: &'a [u8], plan: &Plan, arch: &str) -> Result<Image<'a>> {
    let suffix = format!("::{}", plan.name.replace('-', "_"));
    let gpu = compute_capability(arch).with_context(|| format!("`{arch}` is no NVIDIA GPU"))?;
    let mut entries = tercet_bundle::read(bundle)?;
    let needed = |entry: &Entry<'_>| compute_capability(entry.target.processor());
    entries.retain(|entry| needed(entry).is_some_and(|needed| needed <= gpu));
    entries.sort_by_key(|entry| Reverse(needed(entry)));
    for entry in entries {
        let image = entry.decode()?;
        let name = &image.kernel.name;
        if name.contains("::plans::") && name.ends_with(&suffix) {
            return Ok(image);
        }
    }
    anyhow::bail!(
        "there is no PTX for `{}`: build with the target `nvptx64`",
        plan.name
    )
}

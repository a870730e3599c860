//! `cargo tercet inspect`: the kernels in a program.

mod resources;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use object::{Object, ObjectSection, ObjectSymbol};
use serde::Serialize;
use tercet_bundle::BUNDLE_SECTION;

use super::devices::short_name;
use super::output::{print, print_json, table};
use resources::Resources;

/// Shows the kernels in a program, with each image's target, size, parameters and resources
#[derive(Parser)]
#[command(
    bin_name = "cargo tercet inspect",
    after_help = "\
Sizes are in bytes, and that of native code includes the functions that it calls. Registers are
vector and scalar, and only AMD's images tell them: a driver allocates those of PTX and SPIR-V. Local
memory is what the kernel reserves, before the launch's arrays. An image with `start` parameters is
for launches that need several grids. A large static is stored once, whichever kernels read it.

Examples:
  cargo tercet inspect target/tercet/x86_64-unknown-linux-gnu/release/saxpy
  cargo tercet inspect saxpy.offload --json | jq -r '.[].name'"
)]
pub(super) struct Inspect {
    /// An executable, a shared library, or the bundle of `build --device-only`
    binary: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    key: String,
    argument_bytes: usize,
    /// The size of each large static that it reads.
    statics: Vec<usize>,
    images: Vec<Image>,
}

#[derive(Serialize)]
struct Image {
    target: String,
    format: String,
    entry: String,
    /// Unknown for the native code of a stripped program.
    code_bytes: Option<u64>,
    static_bytes: usize,
    #[serde(flatten)]
    resources: Resources,
    requires: Vec<&'static str>,
    parameters: Vec<String>,
}

impl Inspect {
    pub(super) fn run(self) -> Result<ExitCode> {
        let kernels = (fs::read(&self.binary).map_err(Into::into))
            .and_then(|bytes| read(&bytes))
            .with_context(|| format!("cannot inspect `{}`", self.binary.display()))?;
        match self.json {
            true => print_json(&kernels),
            false => print(Vec::from_iter(kernels.iter().map(Kernel::describe)).join("\n")),
        }
    }
}

fn read(bytes: &[u8]) -> Result<Vec<Kernel>> {
    let mut sizes = HashMap::new();
    let entries = if bytes.starts_with(&object::elf::ELFMAG) {
        let file = object::File::parse(bytes)?;
        // The symbols of an image's other functions are its entry point's, a dot and more.
        for symbol in file.symbols() {
            let entry = symbol.name().ok().and_then(|name| name.split('.').next());
            *sizes.entry(entry.unwrap_or_default()).or_default() += symbol.size();
        }
        let section = file.section_by_name(BUNDLE_SECTION);
        let section =
            section.context("it has no compiled kernels; build it with `cargo tercet`")?;
        tercet_bundle::read_any_version(section.data()?)?
    } else {
        ensure!(
            tercet_bundle::is_bundle(bytes),
            "it is neither an ELF file nor a bundle"
        );
        tercet_bundle::read_any_version(bytes)?
    };
    ensure!(!entries.is_empty(), "it launches no kernel");

    let mut kernels = BTreeMap::new();
    for entry in entries {
        let image = entry.decode()?;
        let info = &image.kernel;
        let kernel = kernels
            .entry((info.name.clone(), info.key))
            .or_insert_with(|| Kernel {
                name: info.name.clone(),
                key: info.key.to_string(),
                argument_bytes: info.args_size,
                statics: image.statics.iter().map(|data| data.size).collect(),
                images: Vec::new(),
            });
        kernel.images.push(Image {
            target: short_name(&image.target),
            format: format!("{:?}", image.target.info().format),
            entry: info.entry.clone(),
            code_bytes: match image.code.len() {
                0 => sizes.get(&*info.entry).copied(),
                len => Some(len as u64),
            },
            static_bytes: image.statics.iter().map(|data| data.size).sum(),
            resources: Resources::of(&image)?,
            requires: info.requires.words(),
            parameters: info.params.iter().map(ToString::to_string).collect(),
        });
    }
    Ok(kernels.into_values().collect())
}

impl Kernel {
    fn describe(&self) -> String {
        let names = [
            "target",
            "code",
            "registers",
            "stack",
            "local",
            "parameters",
            "needs",
        ];
        let mut rows = vec![names.map(str::to_owned)];
        for image in &self.images {
            let Resources {
                registers,
                stack_bytes,
                local,
            } = &image.resources;
            let or_dash = |cell: Option<String>| cell.unwrap_or("-".to_owned());
            rows.push([
                image.target.clone(),
                or_dash(image.code_bytes.map(|bytes| bytes.to_string())),
                or_dash(registers.as_ref().map(ToString::to_string)),
                stack_bytes.to_string(),
                or_dash(local.as_ref().map(ToString::to_string)),
                image.parameters.join(" "),
                image.requires.join(", "),
            ]);
        }
        let Self {
            name,
            key,
            argument_bytes,
            ..
        } = self;
        let sizes = Vec::from_iter(self.statics.iter().map(usize::to_string));
        let statics = match &sizes[..] {
            [] => String::new(),
            [only] => format!(", a static of {only} bytes"),
            all => format!(", statics of {} bytes", all.join(" + ")),
        };
        format!(
            "{name} (key {key}, {argument_bytes} bytes of arguments{statics})\n{}",
            table(&rows)
        )
    }
}

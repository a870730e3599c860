//! The whole compilation of one executable's kernels.

use std::path::Path;

use tercet_bundle::Image;
use tercet_triple::{Capabilities, Target, Triple};

use crate::crash::guard;
use crate::driver::cache::Cache;
use crate::driver::fingerprint::fingerprint;
use crate::driver::package::package;
use crate::driver::probe::probe;
use crate::driver::program::Program;
use crate::driver::progress::Progress;
use crate::driver::{kernel_cache, workers};
use crate::kernel::Kernel;
use crate::llvm::Context;
use crate::pipeline::lower::lower;
use crate::pipeline::normalize::normalize;
use crate::{Crate, Diagnostic, Error, Toolchain, targets};

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Build<'a> {
    /// The toolchain that made the bitcode.
    pub toolchain: &'a Toolchain,
    /// The triple that the program is built for.
    pub host: &'a Triple,
    /// The crates of the program, with dependents before their dependencies.
    pub crates: &'a [Crate],
    /// The targets.
    pub targets: &'a [Target],
    /// Whether images say which line of the source each instruction comes from. The instructions are
    /// the same either way, and only [`compile`] reads this.
    pub line_tables: bool,
    /// A folder in which to keep normalised kernels and images between builds.
    pub cache: &'a Path,
    /// A string that changes whenever the compiler does.
    pub compiler_identity: &'a str,
    /// Where the build lists the kernels that it is working on.
    pub progress: &'a Progress,
}

impl Build<'_> {
    /// A string that changes whenever either compiler does.
    fn identity(&self) -> String {
        format!("{} {}", self.compiler_identity, self.toolchain.identity())
    }
}

/// Checks what the compiler assumes of `toolchain`'s standard library for `host`, as a build does.
/// A mismatch that kernels can live with is a warning, and any other an error.
pub fn check_library(toolchain: &Toolchain, host: &Triple) -> Result<Option<Diagnostic>, Error> {
    Ok(probe(toolchain, host, None)?.warning())
}

/// Finds every error that [`compile`] would find in the kernels, and generates no code.
pub fn check(build: Build<'_>) -> Result<(), Error> {
    normalize_all(build, &link(build)?).map(drop)
}

/// A program's images.
#[derive(Debug)]
pub struct Compiled {
    images: Vec<Image<'static>>,
    /// The kernels that a target cannot run, and what the toolchain's differences cost.
    pub warnings: Vec<Diagnostic>,
}

impl Compiled {
    /// An object file to link into the program.
    pub fn into_object(self, build: Build<'_>) -> Result<Vec<u8>, Error> {
        guard("writing the bundle", || {
            package(self.images, build.host, build.toolchain)
        })
    }

    /// The bundle alone, with native code as object files inside it, if there are any kernels.
    pub fn bundle(&self) -> Option<Vec<u8>> {
        (!self.images.is_empty()).then(|| tercet_bundle::write(&self.images))
    }
}

/// Compiles each kernel that the program can launch, for each target that suits it.
pub fn compile(build: Build<'_>) -> Result<Compiled, Error> {
    let program = link(build)?;
    let kernels = normalize_keeping(build, &program, program.launchable, build.line_tables)?;

    let cache = Cache::new(&build.cache.join("images"), build.identity());
    let with_matrix_units = add_matrix_units(build.targets);
    let mut jobs: Vec<(&Kernel, &Target)> = Vec::new();
    for kernel in &kernels {
        let targets = match kernel.multiplies_matrices {
            true => &with_matrix_units,
            false => build.targets,
        };
        let targets = targets.iter().filter(|target| kernel.suits(target));
        jobs.extend(targets.map(|target| (kernel, target)));
    }
    let results = workers::map(&jobs, |&(kernel, target)| {
        let mut images = cache.get_or_make((kernel.essence(), target, &program.support), || {
            let job = format!("the kernel `{}` for {target}", kernel.name);
            build.progress.run(job, || {
                lower(kernel, target, &program.support, build.toolchain)
            })
        })?;
        let codegen = targets::lookup(&target.info());
        for image in &mut images {
            image.kernel.sites.clone_from(&kernel.sites);
            image.statics.clone_from(&kernel.statics);
            if !kernel.lines.is_empty() && codegen.line_table().is_some() {
                codegen.restore_lines(image.code.to_mut(), &kernel.lines)?;
            }
        }
        Ok(images)
    });
    let images = collect(results)?;
    let warnings = jobs
        .iter()
        .zip(&images)
        .filter_map(|(job, images)| unsupported_warning(job.0, images.last()?));
    Ok(Compiled {
        warnings: warnings.chain(program.findings.warning()).collect(),
        images: images.into_iter().flatten().collect(),
    })
}

/// Returns `targets`, and those that reach the matrix units of devices that would run an older one's images.
fn add_matrix_units(targets: &[Target]) -> Vec<Target> {
    let mut all = targets.to_vec();
    for target in targets {
        let newer = target.oldest_with(Capabilities::MATRIX_UNITS);
        all.extend(newer.filter(|newer| !all.contains(newer)));
    }
    all
}

/// Warns if no device of the image's target can run the kernel. That is no error, since the kernel may
/// be meant for other devices.
fn unsupported_warning(kernel: &Kernel, image: &Image<'_>) -> Option<Diagnostic> {
    let missing = image.kernel.requires - image.target.info().possible_capabilities();
    (!missing.is_empty()).then(|| Diagnostic {
        message: format!("the kernel `{}` needs {}", kernel.name, missing.describe()),
        location: kernel.location.clone(),
        label: format!("{} lacks that", image.target),
        notes: Vec::new(),
        help: "launching it on such a device will fail; other kernels are not affected".to_owned(),
    })
}

pub(crate) fn link(build: Build<'_>) -> Result<Program, Error> {
    guard("linking the kernels", || {
        let probe = || {
            probe(
                build.toolchain,
                build.host,
                Some(&build.cache.join("probes")),
            )
        };
        let cache = Cache::new(
            &build.cache.join("references"),
            build.compiler_identity.to_owned(),
        );
        Program::link(build.toolchain, build.host, build.crates, &cache, probe)
    })
}

pub(crate) fn normalize_all(build: Build<'_>, program: &Program) -> Result<Vec<Kernel>, Error> {
    normalize_keeping(build, program, program.roots.len(), false)
}

/// Normalises every kernel, which finds their errors, and returns those of the first `count` roots.
pub(crate) fn normalize_keeping(
    build: Build<'_>,
    program: &Program,
    count: usize,
    keeps_lines: bool,
) -> Result<Vec<Kernel>, Error> {
    // Line tables name the workspace's folder.
    let workspace = keeps_lines.then(|| std::env::current_dir().ok());
    let identity = format!("{} {} {workspace:?}", build.identity(), build.host);
    let cache = Cache::new(&build.cache.join("kernels"), identity);
    let mut kernels = collect(workers::map(&program.roots, |root| {
        let place = root.signature.location.as_ref();
        let job = place.map_or("a kernel".to_owned(), |start| {
            format!("the kernel at {start}")
        });
        build.progress.run(job, || {
            let context = Context::create();
            let extract = || program.extract(&context, root);
            let fingerprint = fingerprint(extract()?, root, &program.messages)?;
            if let Some(kernel) = kernel_cache::load(&cache, &fingerprint, &root.signature) {
                return Ok(kernel);
            }
            let kernel = normalize(extract, root, &program.messages, keeps_lines)?;
            kernel_cache::store(&cache, &fingerprint, &kernel, build.host);
            Ok(kernel)
        })
    }))
    .map_err(|mut error| {
        // The toolchain may be what a kernel was refused for.
        if let (Error::Rejected(errors), Some(warning)) = (&mut error, program.findings.warning()) {
            let note = format!("{}; {}", warning.message, warning.help);
            errors[0].notes.push(note);
        }
        error
    })?;
    kernels.truncate(count);
    kernels.sort_by_key(|kernel| kernel.key);
    match kernels.windows(2).find(|pair| pair[0].key == pair[1].key) {
        None => Ok(kernels),
        Some(pair) => Err(Error::Rejected(vec![Diagnostic {
            message: format!(
                "the kernels `{}` and `{}` have the same key",
                pair[0].name, pair[1].name
            ),
            location: None,
            label: String::new(),
            notes: vec!["a key is a 64-bit hash of a kernel's types".to_owned()],
            help: "rename either kernel".to_owned(),
        }])),
    }
}

/// Returns all the values, or else all the diagnostics, or else the first other error.
pub(crate) fn collect<T>(results: Vec<Result<T, Error>>) -> Result<Vec<T>, Error> {
    let (mut values, mut diagnostics, mut other) = (Vec::new(), Vec::new(), None);
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Error::Rejected(more)) => diagnostics.extend(more),
            Err(error) => other = other.or(Some(error)),
        }
    }
    if !diagnostics.is_empty() {
        diagnostics.sort_by(|a, b| {
            (&a.location, &a.label, &a.message).cmp(&(&b.location, &b.label, &b.message))
        });
        // Kernels that share a function share its mistakes.
        diagnostics.dedup_by(|a, b| {
            a.location.is_some() && (&a.location, &a.label) == (&b.location, &b.label)
        });
        return Err(Error::Rejected(diagnostics));
    }
    other.map_or(Ok(values), Err)
}

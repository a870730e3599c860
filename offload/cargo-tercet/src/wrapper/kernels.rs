//! What the wrapper does with an executable's kernels, in each mode.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tercet_compiler::{Build, Crate, Diagnostic, Progress, Toolchain};
use tercet_triple::Target;

use super::files::CrateFiles;
use super::job::Job;
use crate::settings::Mode;
use crate::{backends, emit, mailbox};

const OBJECT_EXTENSION: &str = "bundle.o";

/// What compiles the kernels, and what for.
pub(super) struct Setup {
    pub(super) toolchain: Toolchain,
    pub(super) targets: Vec<Target>,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) remarks: Vec<Diagnostic>,
}

/// Checks, compiles or lists the kernels in `crates`, as the settings' mode says.
///
/// If kernels are at fault, the error is a [`tercet_compiler::Error::Rejected`].
pub(super) fn process(
    job: &Job<'_>,
    crates: &[Crate],
    setup: &Setup,
    progress: &Progress,
) -> Result<Outcome> {
    let (unit, host, settings) = (&job.unit, &job.host, &job.settings);
    let mut outcome = Outcome::default();
    // cargo may give each crate a folder of its own, and another when its features change.
    let shared = (settings.folder.clone()).unwrap_or_else(|| unit.files.folder());
    let build = Build {
        toolchain: &setup.toolchain,
        host,
        crates,
        targets: &setup.targets,
        line_tables: unit.has_debug_info(),
        is_incremental: unit.args.codegen("incremental").is_some(),
        cache: &shared.join("kernel-cache"),
        compiler_identity: &settings.tool,
        progress,
    };
    if settings.remarks {
        outcome.remarks = tercet_compiler::remarks(build)?;
    }
    let mut compile = || {
        let mut compiled = tercet_compiler::compile(build)?;
        outcome.warnings = std::mem::take(&mut compiled.warnings);
        if compiled.has_kernels() && !unit.names_library() {
            outcome.warnings.extend(backends::warn_of_none(crates));
        }
        anyhow::Ok(compiled)
    };
    match &settings.mode {
        Mode::HostOnly => {}
        Mode::Check => tercet_compiler::check(build)?,
        Mode::Build => write(&object_of(&unit.files), &compile()?.into_object(build)?)?,
        Mode::DeviceOnly { mailbox, programs } => {
            if let Some(bundle) = compile()?.bundle() {
                let path = unit.program(programs).with_extension("offload");
                write(&path, &bundle)?;
                mailbox::send(mailbox, &[(path.display().to_string(), Vec::new())])?;
            }
        }
        Mode::Emit {
            mailbox,
            form,
            kernel,
        } => {
            let (language, target) = emit::choose(form, build.targets)?;
            let build = Build {
                targets: &[target],
                ..build
            };
            let listings =
                tercet_compiler::list(build, language, |path| emit::names(kernel, path))?;
            let letters = Vec::from_iter(
                listings
                    .into_iter()
                    .map(|listing| (listing.kernel, listing.texts)),
            );
            mailbox::send(mailbox, &letters)?;
        }
    }
    Ok(outcome)
}

/// The object file that [`Mode::Build`] makes, to link into the executable.
pub(crate) fn object_of(files: &CrateFiles) -> PathBuf {
    files.file(OBJECT_EXTENSION)
}

/// The linker's arguments, changed so that the kernels share the host code's large statics.
pub(super) fn link_arguments(args: &[OsString]) -> Result<Vec<OsString>> {
    let suffix = format!(".{OBJECT_EXTENSION}");
    let is_object = |arg: &&OsString| arg.as_encoded_bytes().ends_with(suffix.as_bytes());
    let Some(object) = args.iter().rfind(is_object).map(Path::new) else {
        return Ok(args.to_vec());
    };
    let folder = object.with_extension("statics");
    tercet_compiler::share_host_statics(object, args, &folder).map_err(|error| anyhow!("{error}"))
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    (folder.and_then(|()| fs::write(path, contents)))
        .with_context(|| format!("cannot write `{}`", path.display()))
}

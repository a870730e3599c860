//! One of the crates that cargo asks rustc for.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tercet_triple::Triple;

use super::dep_info::Inputs;
use super::files::CrateFiles;
use super::rustc_args::RustcArgs;
use crate::backends;
use crate::workspace::{DEFAULT_TARGETS, Workspace};

pub(super) struct Unit<'a> {
    pub(super) args: &'a RustcArgs,
    pub(super) name: &'a str,
    pub(super) files: CrateFiles,
}

impl<'a> Unit<'a> {
    /// Build scripts probe rustc through the wrapper too, but only cargo asks for artifact messages.
    pub(super) fn of(args: &'a RustcArgs) -> Option<Self> {
        let wants_artifacts = args
            .values("--json")
            .any(|kinds| kinds.contains("artifacts"));
        let name = args.value("--crate-name")?;
        let out_dir = Path::new(args.value("--out-dir")?);
        let suffix = args.codegen("extra-filename").unwrap_or_default();
        // With anything else to print, rustc stops before it compiles.
        let compiles = args.values("--print").all(|request| {
            request.starts_with("link-args") || request.starts_with("native-static-libs")
        });
        (wants_artifacts && compiles).then(|| Self {
            args,
            name,
            files: CrateFiles {
                out_dir: out_dir.to_owned(),
                stem: format!("{name}{suffix}"),
            },
        })
    }

    /// The triple that the crate runs on, if it may be part of a program with kernels.
    ///
    /// `cargo tercet` passes `--target`, so that cargo marks those crates. Under plain cargo, a
    /// build script's dependencies look like the program's, and are often the same files.
    pub(super) fn host(&self, is_marked: bool) -> Option<Triple> {
        let triple = match self.args.value("--target") {
            Some(name) => name.parse().ok(),
            None if is_marked || self.is_macro() || self.is_build_script() => None,
            None => Triple::host().ok(),
        };
        triple.filter(Triple::is_host)
    }

    fn is_macro(&self) -> bool {
        self.is_any_of(&["proc-macro"])
    }

    fn is_build_script(&self) -> bool {
        self.name.starts_with("build_script_") && env::var_os("CARGO_BIN_NAME").is_none()
    }

    /// Whether the crate is a test or a benchmark. One with no harness has neither `--test` nor a crate type.
    fn is_test(&self) -> bool {
        self.args.has("--test") || self.args.value("--crate-type").is_none()
    }

    /// Whether the crate becomes a file that is loaded and run.
    pub(super) fn is_linked(&self) -> bool {
        self.is_test() || self.is_any_of(&["bin", "cdylib"])
    }

    /// Whether other crates may link it, even if it is also loaded.
    pub(super) fn is_library(&self) -> bool {
        self.is_any_of(&["lib", "rlib"])
    }

    /// Whether other crates may depend on it in any way.
    pub(super) fn may_have_dependents(&self) -> bool {
        self.is_library() || !self.is_linked()
    }

    fn is_any_of(&self, kinds: &[&str]) -> bool {
        (self.args.values("--crate-type")).any(|kind| kinds.contains(&kind))
    }

    /// Whether cargo wants machine code, which `cargo check` does not.
    pub(super) fn is_built(&self) -> bool {
        self.args
            .values("--emit")
            .any(|outputs| outputs.contains("link"))
    }

    /// Whether the user asked rustc for more outputs, such as assembly, whose files depend on the number
    /// of codegen units.
    pub(super) fn emits_listings(&self) -> bool {
        let mut outputs = self.args.values("--emit").flat_map(|list| list.split(','));
        outputs.any(|output| !matches!(output, "dep-info" | "link" | "metadata"))
    }

    /// Whether the crate is the user's own code. cargo silences the lints of any other.
    pub(super) fn is_own(&self) -> bool {
        self.args.value("--cap-lints").is_none() || is_primary()
    }

    /// Whether the crate is part of the workspace that is being built. Only then is its source's path relative.
    pub(super) fn is_in_workspace(&self) -> bool {
        let mut sources = self.args.words().filter(|word| word.ends_with(".rs"));
        self.is_own() && sources.any(|source| Path::new(source).is_relative())
    }

    /// Whether its own manifest names `tercet`, under any name.
    pub(super) fn names_library(&self) -> bool {
        let paths = (self.args.values("--extern")).filter_map(|value| value.split_once('='));
        let mut files = paths.filter_map(|(_, path)| CrateFiles::of_library(path.as_ref()));
        files.any(|files| files.stem.split('-').next() == Some(backends::LIBRARY))
    }

    pub(super) fn has_debug_info(&self) -> bool {
        (self.args.codegen("debuginfo")).is_some_and(|level| !matches!(level, "0" | "none"))
    }

    /// The offload targets that its manifests name. These join its `inputs`.
    pub(super) fn offload_targets(&self, host: &Triple, inputs: &mut Inputs) -> Result<String> {
        let Some(manifest) = env::var_os("CARGO_MANIFEST_PATH").filter(|_| self.is_own()) else {
            return Ok(DEFAULT_TARGETS.to_owned());
        };
        let workspace = match Workspace::find(["--manifest-path".as_ref(), &*manifest]) {
            // A dependency may lie in a workspace that does not know it.
            Err(_) if !is_primary() => return Ok(DEFAULT_TARGETS.to_owned()),
            found => found?,
        };
        let targets = workspace.offload_targets(manifest.as_ref(), host);
        inputs.files.extend([manifest.into(), workspace.manifest()]);
        targets
    }

    /// Where cargo leaves its executable, but for dashes in its name, given the folder of the
    /// profile's finished `programs`.
    pub(super) fn program(&self, programs: &Path) -> PathBuf {
        match self.is_test() {
            true => self.files.out_dir.join(&self.files.stem),
            false if self.is_example() => programs.join("examples").join(self.name),
            false => programs.join(self.name),
        }
    }

    /// cargo tells rustc of an example as it does of a binary, so this asks the manifest.
    fn is_example(&self) -> bool {
        let manifest = env::var_os("CARGO_MANIFEST_PATH").unwrap_or_default();
        let workspace = Workspace::find(["--manifest-path".as_ref(), &*manifest]);
        let sources = self.args.words().filter(|word| word.ends_with(".rs"));
        let mut sources = sources.map(Path::new);
        workspace
            .is_ok_and(|workspace| sources.any(|source| workspace.has_example(self.name, source)))
    }

    pub(super) fn dep_info(&self) -> PathBuf {
        self.files.out_dir.join(format!("{}.d", self.files.stem))
    }
}

/// Whether the user named the package that is being compiled.
fn is_primary() -> bool {
    env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
}

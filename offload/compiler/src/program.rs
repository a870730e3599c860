//! All of a program's device code, linked and ready to be taken apart kernel by kernel.

use std::collections::HashSet;
use std::path::PathBuf;

use tercet_triple::Triple;

use crate::analysis::signature::{FloatMode, Signature};
use crate::link::{Index, link};
use crate::llvm::{Context, Linkage, Module};
use crate::message::Messages;
use crate::{Error, Toolchain, names, passes};

/// The exports that a target's passes may link in.
fn support_exports() -> Vec<&'static str> {
    let deferred = passes::deferred_exports(FloatMode::Fast);
    deferred.chain(["exact_divf", "exact_sqrtf"]).collect()
}

/// A program's device code.
#[derive(Default)]
pub(crate) struct Program {
    /// Every function that a kernel reaches, with line tables.
    bitcode: Vec<u8>,
    /// The [`support_exports`], each self-contained.
    pub(crate) support: Vec<u8>,
    pub(crate) roots: Vec<Root>,
    pub(crate) messages: Messages,
}

/// A kernel as rustc left it.
pub(crate) struct Root {
    pub(crate) symbol: String,
    pub(crate) signature: Signature,
}

impl Program {
    pub(crate) fn link(
        toolchain: &Toolchain,
        host: &Triple,
        crates: &[PathBuf],
    ) -> Result<Self, Error> {
        let index = Index::new(crates, &toolchain.libraries(&host.to_string())?)?;
        if index.roots().is_empty() {
            return Ok(Self::default());
        }
        let context = Context::create();
        let module = link(&context, &index, &support_exports())?;
        let roots = find_roots(&module, &index)?;

        passes::prepare_functions(&module);
        passes::prepare_markers(&module);
        let messages = passes::cut_panics(&module)?;
        let support: Vec<String> = support_exports()
            .into_iter()
            .map(names::linked_export)
            .collect();
        let kept: HashSet<&str> = roots
            .iter()
            .map(|root| &root.symbol)
            .chain(&support)
            .map(String::as_str)
            .collect();
        passes::internalize(&module, |name| kept.contains(name));
        passes::remove_unwinding(&module)?;
        passes::remove_ub_checks(&module);
        passes::mark_cpu_features(&module);
        module.run_passes("globaldce", None)?;
        passes::keep_paths(&module);
        module.run_passes(
            "strip-nonlinetable-debuginfo,function(sroa),strip-dead-debug-info",
            None,
        )?;

        let mut program = Self {
            bitcode: module.bitcode(),
            support: Vec::new(),
            roots,
            messages,
        };
        let library = program.extract(&context, &support)?;
        passes::inline_everything(&library)?;
        library.run_passes("globaldce,strip", None)?;
        program.support = library.bitcode();
        Ok(program)
    }

    /// A module with the functions called `symbols` and, as its local symbols, all that they reach.
    pub(crate) fn extract<'c>(
        &self,
        context: &'c Context,
        symbols: &[String],
    ) -> Result<Module<'c>, Error> {
        let module = Module::new(context);
        for symbol in symbols {
            module.declare(symbol, module.void().function(&[]));
        }
        module.link(Module::read_lazily(context, &self.bitcode)?, |_| false)?;
        for function in symbols.iter().filter_map(|symbol| module.function(symbol)) {
            function.set_linkage(Linkage::External);
        }
        Ok(module)
    }
}

/// One root for each kernel, although two crates may each have instantiated it.
fn find_roots(module: &Module<'_>, index: &Index) -> Result<Vec<Root>, Error> {
    let (mut roots, mut seen) = (Vec::new(), HashSet::new());
    for symbol in index.roots() {
        let signature = module.function(symbol).and_then(Signature::of);
        let signature = signature.ok_or_else(|| {
            Error::internal("a kernel is not in the form that this cargo-tercet expects: use the version that matches the tercet library")
        })?;
        if seen.insert(signature.identity.clone()) {
            roots.push(Root {
                symbol: symbol.clone(),
                signature,
            });
        }
    }
    Ok(roots)
}

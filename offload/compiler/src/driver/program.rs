//! The device code of some kernels, linked and ready for each to be extracted.

use std::collections::HashSet;

use crate::Error;
use crate::analysis::signature::read_signature;
use crate::crash::guard;
use crate::driver::link::{Index, link};
use crate::driver::workers;
use crate::kernel::exports::deferred_exports;
use crate::kernel::names;
use crate::kernel::signature::{FloatMode, Root};
use crate::llvm::{Context, Linkage, Module};
use crate::passes::normalize as passes;
use crate::pipeline::prepare::prepare;
use crate::transform::message::{Messages, Trust};

/// The exports that a target's passes may link in.
fn support_exports() -> Vec<&'static str> {
    let deferred = deferred_exports(FloatMode::Fast);
    deferred.chain(["exact_divf", "exact_sqrtf"]).collect()
}

/// The number of kernels that share a module. Extracting one takes time for each of the others.
const KERNELS_PER_PART: usize = 24;

/// The device code of some kernels.
pub(crate) struct Program {
    /// For each chunk of [`KERNELS_PER_PART`] roots, every function that they reach, with line tables.
    parts: Vec<Vec<u8>>,
    /// The [`support_exports`], each self-contained.
    pub(crate) support: Vec<u8>,
    pub(crate) roots: Vec<Root>,
    pub(crate) messages: Messages,
}

impl Program {
    /// Links the roots of `index`. It makes the `support` too, unless an earlier build has.
    pub(crate) fn link(
        index: &Index,
        trust: Trust,
        support: Option<Vec<u8>>,
    ) -> Result<Self, Error> {
        let context = Context::create();
        let wanted = support.is_none().then(support_exports);
        let module = link(&context, index, &wanted.unwrap_or_default())?;
        let roots = find_roots(&module, index)?;

        let exports: Vec<String> = support_exports()
            .into_iter()
            .map(names::linked_export)
            .collect();
        let kept: HashSet<&str> = roots
            .iter()
            .map(|root| &root.symbol)
            .chain(&exports)
            .map(String::as_str)
            .collect();
        let messages = prepare(&module, trust, |name| kept.contains(name))?;

        let whole = module.bitcode();
        let make_support = || {
            let library = extract(&context, &whole, &exports)?;
            passes::inline_everything(&library)?;
            library.run_passes("globaldce,strip", None)?;
            Ok::<_, Error>(library.bitcode())
        };
        let part = |roots: &&[Root]| {
            let symbols = Vec::from_iter(roots.iter().map(|root| root.symbol.clone()));
            guard("linking the kernels", || {
                Ok(extract(&Context::create(), &whole, &symbols)?.bitcode())
            })
        };
        let parts = workers::map(&Vec::from_iter(roots.chunks(KERNELS_PER_PART)), part);
        Ok(Self {
            parts: parts.into_iter().collect::<Result<_, _>>()?,
            support: support.map_or_else(make_support, Ok)?,
            roots,
            messages,
        })
    }

    /// Extracts a module with the function of `root` and, as its local symbols, all that it reaches.
    pub(crate) fn extract<'c>(
        &self,
        context: &'c Context,
        root: &Root,
    ) -> Result<Module<'c>, Error> {
        extract(
            context,
            &self.parts[root.part],
            std::slice::from_ref(&root.symbol),
        )
    }
}

fn extract<'c>(
    context: &'c Context,
    bitcode: &[u8],
    symbols: &[String],
) -> Result<Module<'c>, Error> {
    let module = Module::new(context);
    for symbol in symbols {
        module.declare(symbol, module.void().function(&[]));
    }
    module.link(Module::read_lazily(context, bitcode)?, |_| false)?;
    for function in symbols.iter().filter_map(|symbol| module.function(symbol)) {
        function.set_linkage(Linkage::External);
    }
    Ok(module)
}

/// Finds the first root of each kernel. Two crates may each have instantiated one.
fn find_roots(module: &Module<'_>, index: &Index) -> Result<Vec<Root>, Error> {
    let (mut roots, mut seen) = (Vec::new(), HashSet::new());
    for symbol in index.roots() {
        let signature = module.function(symbol).and_then(read_signature);
        let signature = signature.ok_or_else(|| {
            Error::internal("a kernel is not in the form that this cargo-tercet expects: use the version that matches the tercet library")
        })?;
        if seen.insert(signature.identity.clone()) {
            roots.push(Root {
                symbol: symbol.clone(),
                signature,
                part: roots.len() / KERNELS_PER_PART,
            });
        }
    }
    Ok(roots)
}

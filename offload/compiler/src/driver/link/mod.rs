//! Gathering, from the program's crates and the standard library, all that kernels reach.

mod bind;
mod digest;
mod entities;
mod index;
mod launchable;
mod missing;
mod objects;
mod reach;
mod summary;

use std::collections::HashSet;
use std::path::PathBuf;

pub(crate) use bind::replaces_method;
pub(crate) use digest::digests;
pub(crate) use index::Index;
pub(crate) use launchable::launchable_roots;

use crate::Error;
use crate::kernel::names;
use crate::llvm::{Context, Module};
use reach::{Reached, is_shared, reach};

/// One crate of a program.
#[derive(Clone, Debug)]
pub struct Crate {
    /// Its name, as rustc knows it.
    pub name: String,
    /// Where its code is.
    pub code: Code,
    /// Whether it depends on Tercet, directly or not. No other crate can refer to a kernel.
    pub depends_on_tercet: bool,
    /// Whether it is in the user's workspace. Its kernels are then checked even if nothing launches them.
    pub is_in_workspace: bool,
}

/// The files that hold a crate's code. Bitcode is unoptimised, and has full debug info.
#[derive(Clone, Debug)]
pub enum Code {
    /// A bitcode file.
    Bitcode(PathBuf),
    /// Object files, each with a bitcode file beside it that has the extension `bc`.
    Objects(Vec<PathBuf>),
    /// An archive of object files that embed their bitcode.
    Archive(PathBuf),
    /// A library that holds no kernel, and no usable bitcode. If a kernel reaches it, the error is
    /// [`Error::NeedsBitcode`].
    MachineCode(PathBuf),
}

/// Links the kernels' roots and the exports called `wanted`, with all that they refer to.
///
/// Calls of math functions are bound to `tercet-devicelibs` on the way, and each export is renamed
/// to [`names::linked_export`]. Markers lose the bodies that serve the host.
/// What cannot be found stays a declaration, for legality to judge.
pub(crate) fn link<'c>(
    context: &'c Context,
    index: &Index,
    wanted: &[&str],
) -> Result<Module<'c>, Error> {
    let module = Module::new(context);
    let exports = wanted.iter().filter_map(|name| index.export(name));
    let mut undefined = index.roots().to_vec();
    undefined.extend(exports.map(str::to_owned));

    // Binding adds calls of exports, which the next iteration links.
    let mut known = HashSet::new();
    while !undefined.is_empty() {
        let sources = reach(context, index, undefined, &mut known)?;
        link_reached(context, &module, index, sources.into_iter().collect())?;
        bind::bind_exports(&module, index)?;
        let declarations = module.symbols().into_iter();
        undefined = declarations
            .filter(|symbol| symbol.is_declaration())
            .map(|symbol| symbol.name())
            .filter(|name| !known.contains(name) && index.source_of(name).is_some())
            .collect();
    }
    missing::check_complete(&module, index)?;

    for symbol in module.symbols() {
        if let Some(aliasee) = symbol.aliasee() {
            symbol.replace_uses(aliasee);
        } else if let Some(marker) = symbol
            .as_function()
            .filter(|function| names::is_marker(&function.name()))
        {
            marker.delete_body();
        } else if let Some((marker, name)) = symbol
            .as_function()
            .zip(names::linked_marker(&symbol.name()))
        {
            marker.delete_body();
            // Each codegen unit may have its own copy of an `#[inline]` marker.
            match module.function(&name) {
                Some(first) => marker.replace_uses(first.address()),
                None => marker.set_name(&name),
            }
        } else if let Some(name) = names::export_name(&symbol.name()) {
            symbol.set_name(&names::linked_export(&name));
        }
    }
    Ok(module)
}

/// Links the reached definitions of each source into `module`.
///
/// LLVM scans the whole destination for each link, which would take quadratic time for the hundreds of
/// codegen units of a large program. So the small ones are first linked to each other, in batches.
fn link_reached<'c>(
    context: &'c Context,
    module: &Module<'c>,
    index: &Index,
    mut sources: Vec<(usize, Reached<'c>)>,
) -> Result<(), Error> {
    const BATCH: usize = 24;
    /// The number of the largest sources, which would cost more to move twice than batching saves.
    const UNBATCHED: usize = 4;
    let link_into = |destination: &Module<'c>, (source, reached): (usize, Reached<'c>)| {
        destination.link_with(
            reached.module,
            |name| is_shared(index, source, name),
            |symbol| reached.definitions.contains(&symbol.address()),
        )
    };
    sources.sort_by_key(|(_, reached)| reached.definitions.len());
    let largest = sources.split_off(sources.len().saturating_sub(UNBATCHED));
    let mut small = sources.into_iter().peekable();
    while small.peek().is_some() {
        let batch = Module::new(context);
        (small.by_ref().take(BATCH)).try_for_each(|source| link_into(&batch, source))?;
        module.link_with(batch, |_| false, |_| true)?;
    }
    largest
        .into_iter()
        .try_for_each(|source| link_into(module, source))
}

//! From a kernel as rustc left it to one function that belongs to no target.
//!
//! The pipeline is the same in every profile, so a kernel that is legal in one is legal in all.

use tercet_bundle::{KernelKey, Site, kernel_name};

use crate::analysis::legality::check_legality;
use crate::analysis::signature::FloatMode;
use crate::analysis::{constant_data, pointers};
use crate::dump::dump;
use crate::llvm::{Context, Module};
use crate::program::{Program, Root};
use crate::unit::Parameter;
use crate::{Error, names, passes};

/// A legal kernel, ready for any target.
#[derive(Hash)]
pub(crate) struct Kernel {
    pub(crate) key: KernelKey,
    pub(crate) name: String,
    pub(crate) dimensions: usize,
    pub(crate) float_mode: FloatMode,
    pub(crate) args_size: usize,
    pub(crate) args_align: usize,
    /// The parameters of [`names::BODY`] after the item's id.
    pub(crate) params: Vec<Parameter>,
    pub(crate) sites: Vec<Site>,
    /// A module whose only function with a body is [`names::BODY`].
    pub(crate) bitcode: Vec<u8>,
}

pub(crate) fn normalize(program: &Program, root: &Root) -> Result<Kernel, Error> {
    let context = Context::create();
    let module = program.extract(&context, std::slice::from_ref(&root.symbol))?;
    let signature = &root.signature;

    let mut params = passes::bind_arguments(&module, root)?;
    passes::inline_all_but_exports(&module)?;
    let (key, name) = take_identity(&module)?;
    let label = format!("{}-{key}", names::entry_symbol(&name));
    let during = |error: Error| error.during(format_args!("`{name}`"));
    pointers::check_pointers(signature, &name)?;
    passes::set_float_mode(&module, signature.float_mode);
    passes::inline_everything(&module).map_err(during)?;
    module
        .run_passes(
            "function(lower-constant-intrinsics),thinlto-pre-link<O2>",
            None,
        )
        .map_err(during)?;

    dump(&module, &label, "optimized");

    passes::lower_local_atomics(&module)?;
    let sites = passes::resolve_panics(&module);
    module
        .run_passes(
            "function(sroa,dse,adce,instcombine<no-verify-fixpoint>,simplifycfg),globaldce",
            None,
        )
        .map_err(during)?;
    check_legality(&module, &name, signature.location.as_ref())?;

    module.run_passes("strip", None)?;
    passes::flatten_offsets(&module);
    passes::drop_unused_params(&module, &mut params)?;
    dump(&module, &label, "normalized");
    module.verify().map_err(during)?;
    Ok(Kernel {
        key,
        name,
        dimensions: signature.dimensions,
        float_mode: signature.float_mode,
        args_size: signature.size,
        args_align: signature.align,
        params,
        sites,
        bitcode: module.bitcode(),
    })
}

/// Reads and removes the marker that declares the kernel's key and name.
fn take_identity(module: &Module<'_>) -> Result<(KernelKey, String), Error> {
    let is_marker = |symbol: &str| names::has_path(symbol, names::DECLARE_IDENTITY);
    let read = || {
        let marker = module
            .functions()
            .into_iter()
            .find(|it| is_marker(&it.name()))?;
        let [call] = marker.calls()[..] else {
            return None;
        };
        let [key, name, len] = call.arguments()[..] else {
            return None;
        };
        call.erase();
        let name = constant_data::string(module, name, len.as_u64()?)?;
        Some((KernelKey(key.as_u64()?), kernel_name(&name)))
    };
    read().ok_or_else(|| Error::internal("a kernel's key did not fold to a constant"))
}

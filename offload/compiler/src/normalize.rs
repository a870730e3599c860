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
use crate::{Error, Location, names, passes};

/// Removes what a lowering left unused.
const TIDY: &str =
    "globaldce,function(sroa,dse,adce,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";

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
    passes::defer_half_conversions(&module);
    optimize(&module).map_err(during)?;
    dump(&module, &label, "optimized");

    leave_the_host(&module).map_err(during)?;
    let mut sites = Vec::new();
    let site = |message: &str| site_at(signature.location.as_ref(), message);
    let invalid = site("a call through a pointer to no function of the kernel");
    make_calls_direct(&module, &mut sites, &invalid).map_err(during)?;
    check_legality(&module, &name, signature.location.as_ref())?;

    module.run_passes("strip", None)?;
    let bytes = signature.stack_bytes;
    let overflow = site(&format!(
        "stack overflow: recursion needs more than {bytes} bytes; raise the limit with \
         `.stack::<BYTES>()` on the range, or `#[kernel(stack = BYTES)]`"
    ));
    let overflow = |at| passes::add_panic(&module, &mut sites, at, overflow.clone());
    passes::lower_recursion(&module, bytes, overflow).map_err(during)?;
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

fn optimize(module: &Module<'_>) -> Result<(), Error> {
    passes::inline_everything(module)?;
    module.run_passes(
        "function(lower-constant-intrinsics),thinlto-pre-link<O2>",
        None,
    )
}

/// Takes the portable path wherever code asks what the CPU can do.
fn leave_the_host(module: &Module<'_>) -> Result<(), Error> {
    while passes::bypass_feature_caches(module) {
        passes::inline_everything(module)?;
    }
    passes::forget_mutable_values(module, 0);
    if passes::fold_cpu_features(module) | passes::expand_host_simd(module)? {
        optimize(module)?;
    }
    Ok(())
}

/// Resolves panics into `sites`, and leaves no function pointer. A wild one panics at `invalid`.
fn make_calls_direct(
    module: &Module<'_>,
    sites: &mut Vec<Site>,
    invalid: &Site,
) -> Result<(), Error> {
    // This comes first, so that the functions that format a message are no longer possible callees.
    passes::resolve_located_panics(module, sites);
    module.run_passes(TIDY, None)?;
    if passes::expand_indirect_calls(module, |at| {
        passes::add_panic(module, sites, at, invalid.clone())
    })? {
        optimize(module)?;
    }
    passes::lower_local_atomics(module)?;
    passes::resolve_panics(module, sites);
    passes::number_functions(module)?;
    module.run_passes(TIDY, None)
}

/// A panic that the compiler adds, placed at the start of the kernel.
fn site_at(start: Option<&Location>, message: &str) -> Site {
    Site {
        file: start
            .map(|it| it.file.display().to_string())
            .unwrap_or_default(),
        line: start.map_or(0, |it| it.line),
        column: 1,
        template: message.to_owned(),
    }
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

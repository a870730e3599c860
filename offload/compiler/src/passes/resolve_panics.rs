//! Turning each way to panic into the abstract panic terminator.

use tercet_bundle::Site;

use super::cut_panics::starts_panic;
use crate::analysis::constant_data::{self, Data};
use crate::llvm::{Builder, Function, Inst, Module, Position, Value};
use crate::names;

/// Replaces each call that panics or aborts by one of [`names::PANIC`], and adds to `sites`.
pub(crate) fn resolve_panics(module: &Module<'_>, sites: &mut Vec<Site>) {
    resolve(module, sites, |_| true);
}

/// As [`resolve_panics`], but leaves those whose location more inlining may yet reveal.
pub(crate) fn resolve_located_panics(module: &Module<'_>, sites: &mut Vec<Site>) {
    resolve(module, sites, |site| !site.file.is_empty());
}

/// Ends the item before `at`, with a message that has no arguments.
pub(crate) fn add_panic<'c>(module: &Module<'c>, sites: &mut Vec<Site>, at: Inst<'c>, site: Site) {
    let terminator = module.declare(names::PANIC, module.void().function(&[module.int(32)]));
    for attribute in ["cold", "noreturn", "nounwind"] {
        terminator.add_attribute(Position::Function, attribute);
    }
    Builder::before(at).call(terminator, &[module.int(32).const_int(sites.len() as u64)]);
    sites.push(site);
}

fn resolve(module: &Module<'_>, sites: &mut Vec<Site>, wanted: impl Fn(&Site) -> bool) {
    let ends_item =
        |it: Function<'_>| starts_panic(it) || it.intrinsic().is_some_and(|name| name == "trap");
    let instructions = module
        .functions()
        .into_iter()
        .flat_map(Function::instructions);
    for call in instructions.filter(|it| it.callee().is_some_and(ends_item)) {
        let site = site_of(module, call);
        if wanted(&site) {
            add_panic(module, sites, call, site);
            call.erase();
        }
    }
}

fn site_of<'c>(module: &Module<'c>, call: Inst<'c>) -> Site {
    let arguments = call.arguments();
    let mut site = arguments
        .last()
        .and_then(|&it| read_location(module, it))
        .unwrap_or_default();
    site.template = "the kernel panicked".to_owned();
    site
}

/// Reads a `core::panic::Location`.
fn read_location<'c>(module: &Module<'c>, pointer: Value<'c>) -> Option<Site> {
    let data = Data::at(module, pointer)?;
    Some(Site {
        file: constant_data::string(module, data.address(0)?, data.integer(8, 8)?)?,
        line: data.integer(16, 4)? as u32,
        column: data.integer(20, 4)? as u32,
        template: String::new(),
    })
}

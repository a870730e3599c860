//! A module as a graph of hashes, from which a kernel's digest is taken without reading any bitcode.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::entities::entities;
use super::reach::references;
use crate::Error;
use crate::analysis::constant_data::{Data, base_and_offset};
use crate::driver::fingerprint::{Places, location_in, places_of};
use crate::kernel::core_table::location;
use crate::kernel::names;
use crate::llvm::{Context, DebugType, Global, Module, Symbol};

/// A symbol, or something that symbols share, such as a type or a group of attributes.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Node {
    /// The name by which other modules can refer to it, or else nothing.
    pub(super) name: String,
    pub(super) is_definition: bool,
    /// A hash of all of it but its references and its `places`.
    pub(super) digest: u128,
    /// The indices of the nodes that it refers to.
    pub(super) references: Vec<usize>,
    pub(super) places: Places,
}

pub(super) fn hash(value: impl Hash) -> u128 {
    let mut state = Xxh3::new();
    value.hash(&mut state);
    state.digest128()
}

impl Node {
    fn of(symbol: Symbol<'_>, digest: u128) -> Self {
        let name = symbol.name();
        let is_visible = !symbol.is_local() || names::is_kernel_root(&name);
        Self {
            name: if is_visible { name } else { String::new() },
            is_definition: !symbol.is_declaration(),
            digest,
            ..Self::default()
        }
    }
}

/// Summarises a module that is seldom edited. Any change to it changes the digest of every node.
pub(super) fn summarize_whole(bitcode: &[u8]) -> Result<Vec<Node>, Error> {
    let context = Context::create();
    let module = Module::read(&context, bitcode)?;
    let (symbols, contents) = (module.symbols(), xxh3_128(bitcode));
    let indices: HashMap<Symbol<'_>, usize> = symbols.iter().copied().zip(0..).collect();
    let node = |(index, &symbol): (usize, &Symbol<'_>)| Node::of(symbol, hash((contents, index)));
    let mut nodes = Vec::from_iter(symbols.iter().enumerate().map(node));
    for (node, &symbol) in nodes.iter_mut().zip(&symbols) {
        if node.is_definition {
            let used = references(&module, symbol).into_iter();
            node.references.extend(used.map(|next| indices[&next]));
            node.references.sort_unstable();
            node.references.dedup();
        }
    }
    Ok(nodes)
}

/// Summarises a module so that a node keeps its digest when its code moves, and when other code changes.
pub(super) fn summarize_each(bitcode: &[u8]) -> Result<Vec<Node>, Error> {
    let context = Context::create();
    let module = Module::read(&context, bitcode)?;
    let symbols = module.symbols();
    let mut types = Types {
        first: symbols.len(),
        ..Types::default()
    };
    let (mut nodes, mut are_locations) = (Vec::new(), Vec::new());
    for &symbol in &symbols {
        let name = symbol.name();
        // rustc names a constant by its position, or by a hash of its contents.
        let is_anonymous =
            symbol.as_global().is_some() && symbol.is_local() && !names::is_mangled(&name);
        let (mut places, mut signature) = (None, Vec::new());
        if let Some(function) = symbol.as_function() {
            places = Some(places_of(function));
            signature.extend(function.subprogram().iter().flat_map(|own| own.types()));
        } else if let Some(global) = symbol.as_global() {
            places = describe_location(&module, global);
            signature.push(global.vtable_holder());
        }
        are_locations.push(symbol.as_global().is_some() && places.is_some());
        let (source, places) = places.unwrap_or_default();
        let are_present = Vec::from_iter(signature.iter().map(Option::is_some));
        let digest = hash(((!is_anonymous).then_some(name), source, are_present));
        let signature = signature.into_iter().flatten();
        nodes.push(Node {
            references: signature.map(|ty| types.index_of(ty)).collect(),
            places,
            ..Node::of(symbol, digest)
        });
    }
    nodes.extend(types.into_nodes());

    symbols.iter().for_each(|symbol| symbol.set_name(""));
    for (index, symbol) in symbols.iter().enumerate() {
        symbol.set_name(&format!("s{index}"));
    }
    module.strip_debug_info();
    add_code(&module.to_string(), &are_locations, &mut nodes)?;
    Ok(nodes)
}

/// Adds to `nodes` what the module's `text` says of each symbol, which is `@sINDEX` there, and a node
/// for each other entity. The text of a `Location` has its line, so only its references count.
fn add_code(text: &str, are_locations: &[bool], nodes: &mut Vec<Node>) -> Result<(), Error> {
    let entities = entities(text);
    let (mut indices, mut symbols) = (HashMap::new(), 0);
    for entity in &entities {
        let symbol = (entity.label.strip_prefix("@s")).and_then(|index| index.parse().ok());
        symbols += usize::from(symbol.is_some());
        indices.insert(entity.label, symbol.unwrap_or(nodes.len()));
        nodes.extend(symbol.is_none().then(Node::default));
    }
    if symbols != are_locations.len() {
        return Err(Error::internal("a module's text lacks some of its symbols"));
    }
    let flags = indices.get("!llvm.module.flags");
    for entity in &entities {
        let (index, (code, references)) = (indices[entity.label], entity.digest(&indices));
        let node = &mut nodes[index];
        if are_locations.get(index) != Some(&true) {
            node.digest = hash((node.digest, code));
        }
        node.references.extend(references);
        node.references.extend(flags.filter(|_| node.is_definition));
    }
    Ok(())
}

/// If `global` looks like a `core::panic::Location`, returns a hash of all of it but its line, and that.
fn describe_location<'c>(module: &Module<'c>, global: Global<'c>) -> Option<(u128, Places)> {
    let place = location_in(module, global)?;
    let mut data = Data::at(module, global.address())?;
    data.bytes[location::LINE as usize..location::COLUMN as usize].fill(0);
    let (_, offset) = base_and_offset(module, data.address(location::FILE as usize)?);
    let digest = hash((data.bytes, offset, global.alignment()));
    Some((digest, Places::of_line(place.file, place.line)))
}

/// The types in a module's debug info that have been given the index of a node.
#[derive(Default)]
struct Types<'c> {
    /// The index of the first.
    first: usize,
    list: Vec<DebugType<'c>>,
    indices: HashMap<DebugType<'c>, usize>,
}

impl<'c> Types<'c> {
    fn index_of(&mut self, ty: DebugType<'c>) -> usize {
        *self.indices.entry(ty).or_insert_with(|| {
            self.list.push(ty);
            self.first + self.list.len() - 1
        })
    }

    /// Returns their nodes, and then those of the types that they are made of.
    fn into_nodes(mut self) -> Vec<Node> {
        let mut nodes = Vec::new();
        while let Some(&ty) = self.list.get(nodes.len()) {
            let parts = ty.base().into_iter().chain(ty.elements());
            nodes.push(Node {
                digest: hash(ty.own_facts()),
                references: parts.map(|part| self.index_of(part)).collect(),
                ..Node::default()
            });
        }
        nodes
    }
}

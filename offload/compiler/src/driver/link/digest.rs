//! Hashes of all that each kernel reaches, taken before anything is linked.
//!
//! Linking is most of the cost of a rebuild, and an edit changes few modules. So each module has a
//! [summary](super::summary), which is cached by the module's contents, and a kernel's digest is a hash
//! of the nodes that its root reaches in those. Like a [`Fingerprint`], it has indices in the place of lines.

use std::collections::{BTreeSet, HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_128;

use super::summary::{Node, hash, summarize_each, summarize_whole};
use super::{Crate, Index};
use crate::Error;
use crate::crash::guard;
use crate::driver::cache::Cache;
use crate::driver::fingerprint::{Fingerprint, Hasher};
use crate::driver::workers;

/// The digests of a program.
pub(crate) struct Digests {
    /// That of the code which any kernel may be linked with, though it does not name it.
    pub(crate) implicit: u128,
    /// That of each of the index's roots, which includes the other.
    pub(crate) roots: Vec<Fingerprint>,
}

/// The summaries of some modules, in one list.
#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// The node of each name that a source defines, for the sources that are in the list.
    definitions: HashMap<usize, HashMap<String, usize>>,
}

/// Takes the digests of the program made of `crates`. It keeps the summaries in `cache`.
pub(crate) fn digests(crates: &[Crate], index: &Index, cache: &Cache) -> Result<Digests, Error> {
    // Calls of math functions are bound to the exports. The standard library is known by its toolchain
    // and has no summary, but the program may define a C function that it calls.
    let imports = cache.get_or_make_bytes("the standard library's imports", || {
        Ok::<_, Error>(index.sysroot_imports()?.join("\n").into_bytes())
    })?;
    let imports = String::from_utf8_lossy(&imports);
    let defined = (imports.lines()).filter(|name| index.source_of(name).is_some());
    let implicit = BTreeSet::from_iter(index.exports().chain(defined));

    let mut graph = Graph::default();
    let roots = Vec::from_iter(index.roots().iter().map(|root| graph.declare(root)));
    let implicit = Vec::from_iter(implicit.into_iter().map(|name| graph.declare(name)));
    graph.resolve(crates, index, cache)?;

    let Fingerprint { hash: code, lines } = graph.walk(&implicit, 0);
    let missing = BTreeSet::from_iter(index.missing_crates());
    let implicit = hash((code, lines.numbers, missing));
    Ok(Digests {
        implicit,
        roots: workers::map(&roots, |&root| graph.walk(&[root], implicit)),
    })
}

impl Graph {
    fn declare(&mut self, name: &str) -> usize {
        self.nodes.push(Node {
            name: name.to_owned(),
            digest: hash(name),
            ..Node::default()
        });
        self.nodes.len() - 1
    }

    /// Adds the modules that the nodes reach, and makes each name that is reached refer to the definition
    /// that a link would take.
    fn resolve(&mut self, crates: &[Crate], index: &Index, cache: &Cache) -> Result<(), Error> {
        let (mut pending, mut seen) = (Vec::from_iter(0..self.nodes.len()), HashSet::new());
        while !pending.is_empty() {
            let mut named = Vec::new();
            while let Some(at) = pending.pop() {
                if !seen.insert(at) {
                    continue;
                }
                let node = &mut self.nodes[at];
                pending.extend(&node.references);
                match index.source_of(&node.name) {
                    _ if node.name.is_empty() => {}
                    Some(source) if !index.is_optimized(source) => named.push((at, source)),
                    source => {
                        let is_missing = index.missing_crate_of(&node.name).is_some();
                        node.digest = hash((node.digest, source.is_some(), is_missing));
                    }
                }
            }
            let mut sources = BTreeSet::from_iter(named.iter().map(|&(_, source)| source));
            sources.retain(|source| !self.definitions.contains_key(source));
            let sources = Vec::from_iter(sources);
            let summaries = workers::map(&sources, |&source| summary(crates, index, source, cache));
            for (source, nodes) in sources.into_iter().zip(summaries) {
                self.add(source, nodes?);
            }
            for (at, source) in named {
                let node = &mut self.nodes[at];
                let definition = self.definitions[&source].get(&node.name);
                node.references.extend(definition);
                pending.extend(definition);
            }
        }
        Ok(())
    }

    fn add(&mut self, source: usize, nodes: Vec<Node>) {
        let (first, definitions) = (
            self.nodes.len(),
            self.definitions.entry(source).or_default(),
        );
        for mut node in nodes {
            node.references.iter_mut().for_each(|next| *next += first);
            if node.is_definition && !node.name.is_empty() {
                definitions.insert(node.name.clone(), self.nodes.len());
            }
            self.nodes.push(node);
        }
    }

    /// Hashes `seed` and all that `starts` reach. Nodes are numbered in the order in which they are met.
    fn walk(&self, starts: &[usize], seed: u128) -> Fingerprint {
        let mut hasher = Hasher::default();
        hasher.add(seed);
        let mut order = starts.to_vec();
        let mut numbers: HashMap<usize, usize> = starts.iter().copied().zip(0..).collect();
        let mut done = 0;
        while let Some(node) = order.get(done).map(|&at| &self.nodes[at]) {
            hasher.add((node.digest, node.references.len()));
            for &next in &node.references {
                hasher.add(*numbers.entry(next).or_insert_with(|| {
                    order.push(next);
                    order.len() - 1
                }));
            }
            hasher.add_places(&node.places);
            done += 1;
        }
        hasher.finish()
    }
}

fn summary(
    crates: &[Crate],
    index: &Index,
    source: usize,
    cache: &Cache,
) -> Result<Vec<Node>, Error> {
    let is_edited = (index.crate_at(source)).is_some_and(|home| crates[home].is_in_workspace);
    let bitcode = index.bitcode(source)?;
    let key = (is_edited, xxh3_128(&bitcode));
    if let Some(nodes) = (cache.get(key)).and_then(|file| rmp_serde::from_slice(&file).ok()) {
        return Ok(nodes);
    }
    let nodes = guard("summarising a module", || match is_edited {
        true => summarize_each(&bitcode),
        false => summarize_whole(&bitcode),
    })?;
    if let Ok(file) = rmp_serde::to_vec(&nodes) {
        cache.put(key, &file);
    }
    Ok(nodes)
}

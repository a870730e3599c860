//! A hash of all that a kernel reaches, which stays the same when its code only moves up or down.
//!
//! Line numbers are in debug info, and in the `core::panic::Location`s that panics take. The hash has
//! each one's index in a list of [`SourceLines`] instead. So two kernels with one hash differ only in
//! that list, and what was made of one serves the other once its lines are translated.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::analysis::constant_data::Data;
use crate::demangle::without_link_suffix;
use crate::kernel::markers::Marker;
use crate::kernel::names;
use crate::kernel::signature::{Root, Signature};
use crate::llvm::{DebugLocation, Function, Global, Module, Opcode, Subprogram, Value};
use crate::transform::message::{self, Messages, Piece, constant_location};
use crate::{Error, Location};

pub(crate) struct Fingerprint {
    pub(crate) hash: u128,
    pub(crate) lines: SourceLines,
}

/// The distinct lines that a kernel's code comes from, in the order in which the code names them.
#[derive(Default)]
pub(crate) struct SourceLines {
    files: HashMap<PathBuf, usize>,
    /// The position in `numbers`, by file and line.
    indices: HashMap<(usize, u32), usize>,
    pub(crate) numbers: Vec<u32>,
}

impl SourceLines {
    pub(crate) fn index_of(&self, file: &Path, line: u32) -> Option<usize> {
        self.indices.get(&(*self.files.get(file)?, line)).copied()
    }
}

/// The [`SourceLines`] of one definition.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Places {
    files: Vec<PathBuf>,
    /// The index of each line's file, and its number.
    lines: Vec<(usize, u32)>,
}

impl Places {
    pub(super) fn of_line(file: PathBuf, line: u32) -> Self {
        Self {
            files: vec![file],
            lines: vec![(0, line)],
        }
    }
}

/// Returns a hash of where each instruction of `function` is in the source, and the lines that it leaves out.
pub(super) fn places_of(function: Function<'_>) -> (u128, Places) {
    let mut hasher = Hasher::default();
    hasher.add_debug_info(&[function]);
    let Fingerprint { hash, lines } = hasher.finish();
    let places = Places {
        files: in_order(lines.files),
        lines: in_order(lines.indices),
    };
    (hash, places)
}

fn in_order<T>(indices: HashMap<T, usize>) -> Vec<T> {
    let mut pairs = Vec::from_iter(indices);
    pairs.sort_unstable_by_key(|&(_, index)| index);
    pairs.into_iter().map(|(item, _)| item).collect()
}

/// The place that `global` stands for, if it looks like a `core::panic::Location`.
pub(super) fn location_in<'c>(module: &Module<'c>, global: Global<'c>) -> Option<Location> {
    const SIZE: u64 = 24;
    let has_shape = module.size_of(global.value_type()) == SIZE
        && Data::at(module, global.address()).is_some_and(|data| data.addresses.len() == 1);
    has_shape.then(|| constant_location(module, global.address()))?
}

/// Takes the fingerprint of `module`, which holds all that `root` reaches. It consumes the module.
///
/// It also returns the places whose lines the code may read, and which the hash therefore depends on.
pub(crate) fn fingerprint(
    module: Module<'_>,
    root: &Root,
    messages: &Messages,
) -> Result<(Fingerprint, Vec<Location>), Error> {
    let mut hasher = Hasher::default();
    hasher.add_signature(&root.signature);
    hasher.add_debug_info(&module.definitions());
    let read = hasher.add_locations(&module, messages);
    hasher.add_messages(&module, messages);
    // Passes know functions by their names. The numbers in other names depend on the rest of the program.
    for symbol in module.symbols() {
        let name = symbol.name();
        let is_anonymous = symbol.as_global().is_some() && !names::is_mangled(&name);
        hasher.add((!is_anonymous).then(|| without_link_suffix(&name)));
    }
    module.run_passes("strip", None)?;
    hasher.add(module.bitcode());
    Ok((hasher.finish(), read))
}

#[derive(Default)]
pub(super) struct Hasher<'c> {
    state: Xxh3,
    lines: SourceLines,
    /// The number of each debug location that has been hashed.
    places: HashMap<DebugLocation<'c>, usize>,
    /// The number and the file of each such function.
    subprograms: HashMap<Subprogram<'c>, (usize, usize)>,
}

impl<'c> Hasher<'c> {
    pub(super) fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.state);
    }

    pub(super) fn add_places(&mut self, places: &Places) {
        let files = Vec::from_iter(places.files.iter().map(|file| self.add_file(file)));
        self.add((&files, places.lines.len()));
        for &(file, line) in &places.lines {
            self.add_line(files[file], line);
        }
    }

    pub(super) fn finish(self) -> Fingerprint {
        Fingerprint {
            hash: self.state.digest128(),
            lines: self.lines,
        }
    }

    /// Hashes a file's name when it is first seen, and returns its number.
    fn add_file(&mut self, file: &Path) -> usize {
        if let Some(&number) = self.lines.files.get(file) {
            return number;
        }
        self.add(file);
        let number = self.lines.files.len();
        self.lines.files.insert(file.to_owned(), number);
        number
    }

    fn add_line(&mut self, file: usize, line: u32) {
        let SourceLines {
            indices, numbers, ..
        } = &mut self.lines;
        // Line 0 means that the line is unknown, so no other may take its place.
        let index = (line != 0).then(|| {
            *indices.entry((file, line)).or_insert_with(|| {
                numbers.push(line);
                numbers.len() - 1
            })
        });
        self.add((file, index));
    }

    fn add_location(&mut self, location: &Location) {
        let file = self.add_file(&location.file);
        self.add_line(file, location.line);
        self.add(location.column);
    }

    fn add_signature(&mut self, signature: &Signature) {
        let Signature {
            identity: _,
            location,
            dimensions,
            float_mode,
            stack_bytes,
            device_kinds,
            grouping,
            size,
            align,
            captures_offset,
            pointers,
        } = signature;
        self.add((dimensions, float_mode, stack_bytes, grouping));
        self.add((size, align, captures_offset, device_kinds.bits()));
        self.add(&pointers.elements);
        // A kernel with stray pointers is refused, and so is never cached.
        self.add((&pointers.buffers, &pointers.words, pointers.strays.len()));
        self.add(location.is_some());
        location.iter().for_each(|start| self.add_location(start));
    }

    fn add_debug_info(&mut self, functions: &[Function<'c>]) {
        let mut scopes = HashMap::new();
        for function in functions {
            let source = function.subprogram().map(|own| self.add_subprogram(own));
            self.add(source);
            for inst in function.instructions() {
                let place = inst.debug_location();
                let chain = Vec::from_iter(place.into_iter().flat_map(DebugLocation::chain));
                for place in chain {
                    if let Some(&number) = self.places.get(&place) {
                        self.add(number);
                        break;
                    }
                    self.places.insert(place, self.places.len());
                    let (source, file) = *scopes.entry(place.block_key()).or_insert_with(|| {
                        let source = place.subprogram().map(|own| self.add_subprogram(own));
                        (source, self.add_file(&place.file()))
                    });
                    self.add((source, place.column()));
                    self.add_line(file, place.line());
                    // A line table takes each line to be in its function's file, even that of a macro.
                    if let Some((_, file)) = source {
                        self.add_line(file, place.line());
                    }
                }
                self.add(usize::MAX);
            }
        }
    }

    fn add_subprogram(&mut self, subprogram: Subprogram<'c>) -> (usize, usize) {
        if let Some(&known) = self.subprograms.get(&subprogram) {
            return known;
        }
        let numbers = (self.subprograms.len(), self.add_file(&subprogram.file()));
        self.add((subprogram.symbol(), subprogram.linkage_name()));
        self.add_line(numbers.1, subprogram.line());
        self.subprograms.insert(subprogram, numbers);
        numbers
    }

    /// Hashes each constant `Location`, takes out those whose lines no code reads, and returns the rest.
    fn add_locations(&mut self, module: &Module<'c>, messages: &Messages) -> Vec<Location> {
        let (mut unread, mut read) = (HashSet::new(), Vec::new());
        for (number, global) in module.globals().into_iter().enumerate() {
            let Some(location) = location_in(module, global) else {
                continue;
            };
            self.add_location(&location);
            if only_places_messages(global.address(), messages, &mut unread) {
                let stand_in =
                    module.declare(&format!("location{number}"), module.void().function(&[]));
                global.replace_uses(stand_in.address());
                global.erase();
            } else {
                read.push(location);
            }
        }
        read
    }

    /// Hashes what the numbers in the calls of panics and prints stand for, and what formatters show.
    fn add_messages(&mut self, module: &Module<'c>, messages: &Messages) {
        self.add(format!("{:?}", messages.encoding));
        for (_, call) in message::calls(module) {
            let pieces = messages.parts(call).into_iter().flatten();
            self.add(format!(
                "{:?}",
                Vec::from_iter(pieces.map(|(piece, _)| piece))
            ));
            call.set_operand(0, module.int(32).zero());
        }
        for function in module.functions() {
            self.add(messages.describe_formatter(function));
        }
    }
}

/// Whether `pointer` goes nowhere but to panics, prints and markers, as their `Location`.
///
/// `unread` has the values for which that is known.
fn only_places_messages<'c>(
    pointer: Value<'c>,
    messages: &Messages,
    unread: &mut HashSet<Value<'c>>,
) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![pointer]);
    while let Some(value) = pending.pop() {
        if unread.contains(&value) || !seen.insert(value) {
            continue;
        }
        for user in value.users() {
            let Some(inst) = user.as_inst() else {
                return false;
            };
            if matches!(inst.opcode(), Opcode::Phi | Opcode::Select) {
                pending.push(user);
                continue;
            }
            let Some(callee) = inst.is_call().then(|| inst.callee()).flatten() else {
                return false;
            };
            let (params, arguments) = (callee.params(), inst.arguments());
            if matches!(Marker::of(inst), Some(Marker::Meet | Marker::Observe)) {
                // Their last argument is their caller's location, which only `host` reads.
                if arguments.iter().rev().skip(1).any(|&other| other == value) {
                    return false;
                }
            } else if [names::PANIC, names::PRINT].contains(&callee.name().as_str()) {
                let is_other = |(piece, values): &message::Part<'c>| {
                    !matches!(piece, Piece::Location) && values.contains(&value)
                };
                if messages
                    .parts(inst)
                    .is_none_or(|parts| parts.iter().any(is_other))
                {
                    return false;
                }
            } else if callee.is_declaration() || params.len() != arguments.len() {
                return false;
            } else {
                let passed = params.into_iter().zip(arguments);
                pending.extend(
                    passed.filter_map(|(param, argument)| (argument == value).then_some(param)),
                );
            }
        }
    }
    unread.extend(seen);
    true
}

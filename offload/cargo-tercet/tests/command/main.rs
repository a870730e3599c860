//! `cargo tercet` as a user meets it: installed elsewhere, on crates outside the repository.

mod building;
mod diagnostics;
mod modes;
mod project;
mod targets;
mod toolchains;

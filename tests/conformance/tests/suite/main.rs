//! The conformance suite. Under `cargo tercet test` it covers every device; under plain cargo, `host`.

mod devices;
mod floats;
mod images;
mod launches;
mod legalization;
mod panics;
mod printing;

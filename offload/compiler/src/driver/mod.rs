//! The compilation of a whole program: linking, caching, parallel jobs and packaging.

pub(crate) mod build;
pub(crate) mod cache;
pub(crate) mod fingerprint;
pub(crate) mod host_statics;
pub(crate) mod kernel_cache;
pub(crate) mod kernels;
pub(crate) mod link;
pub(crate) mod listing;
pub(crate) mod package;
pub(crate) mod probe;
pub(crate) mod program;
pub(crate) mod progress;
pub(crate) mod remarks;
pub(crate) mod request;
pub(crate) mod workers;

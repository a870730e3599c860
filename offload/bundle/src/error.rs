//! Why a bundle could not be read.

use crate::FORMAT_VERSION;

/// A bundle that this library cannot read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BundleError {
    /// The bytes are not what the format describes.
    #[error("the kernel bundle is corrupt: bad {part}")]
    Corrupt {
        /// The part that could not be read.
        part: &'static str,
    },
    /// The bundle is in a format that this library does not know.
    #[error(
        "the kernel bundle has format version {found}, but this tercet library reads version \
         {FORMAT_VERSION}: use matching versions of tercet and cargo-tercet"
    )]
    Version {
        /// The bundle's version.
        found: u32,
    },
}

pub(crate) fn corrupt(part: &'static str) -> BundleError {
    BundleError::Corrupt { part }
}

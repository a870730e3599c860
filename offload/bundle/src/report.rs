//! The report: device memory through which a kernel tells the host of a panic.
//!
//! It is an array of 64-bit words. The back end zeroes word 0 before the launch, and if that word
//! is still zero afterwards there is nothing to read.
//!
//! | word | holds |
//! |---|---|
//! | 0, low half | one more than the index of the [`Site`] that panicked, set by compare-and-swap |
//! | 1 to 3 | the id of the item that won that swap, fastest axis first |
//! | 4 on | the values that the site's template refers to |

use crate::Site;

/// The index of the first word of the item's id.
pub const ITEM_WORD: usize = 1;
/// The index of the first value.
pub const VALUE_WORD: usize = 4;

/// A panic on a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic<'a> {
    /// Where it happened.
    pub site: &'a Site,
    /// The item's id, fastest axis first.
    pub item: [u64; 3],
    /// The message, with its values filled in.
    pub message: String,
}

/// The panic that `words` records, if any.
pub fn panic<'a>(
    words: &[u64],
    sites: &'a [Site],
) -> Result<Option<Panic<'a>>, crate::BundleError> {
    let corrupt = || crate::error::corrupt("report");
    let Some(index) = (*words.first().ok_or_else(corrupt)? as u32).checked_sub(1) else {
        return Ok(None);
    };
    let site = sites.get(index as usize).ok_or_else(corrupt)?;
    let item = *words[ITEM_WORD..].first_chunk().ok_or_else(corrupt)?;
    let message = site.template.clone();
    Ok(Some(Panic {
        site,
        item,
        message,
    }))
}

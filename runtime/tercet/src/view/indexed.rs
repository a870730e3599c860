//! Parts that a table of offsets or indices gives. A table is checked once, and then cannot change.

use std::ptr;

use super::{Binder, ReadPtr, View, WorkItem, WritePtr, reference};
use crate::{Buffer, Element, Error, Result, Span};

/// The type of a table's entries: `u32` or `usize`.
pub trait Offset: Element + sealed::Sealed {
    /// Converts the entry to a `usize`.
    fn widen(self) -> usize;
}

impl Offset for u32 {
    #[inline]
    fn widen(self) -> usize {
        self as usize
    }
}

impl Offset for usize {
    #[inline]
    fn widen(self) -> usize {
        self
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for u32 {}
    impl Sealed for usize {}
}

/// Runs of elements that do not overlap, such as the rows of a CSR matrix.
#[derive(Debug)]
pub struct Segments<O = usize> {
    offsets: Buffer<O>,
    end: usize,
}

impl<O: Offset> Segments<O> {
    /// Creates segments, where segment `i` is `offsets[i]..offsets[i + 1]`. It is an error if there
    /// is no offset, or they decrease.
    pub fn new(offsets: Buffer<O>) -> Result<Self> {
        let invalid = |reason| Error::InvalidIndices {
            what: "segments",
            reason,
        };
        let all = offsets.as_slice()?;
        let end = all
            .last()
            .ok_or_else(|| invalid("there must be at least one offset".into()))?
            .widen();
        if let Some(at) = all
            .windows(2)
            .position(|pair| pair[0].widen() > pair[1].widen())
        {
            let (before, after) = (all[at].widen(), all[at + 1].widen());
            return Err(invalid(format!(
                "offset {} falls from {before} to {after}",
                at + 1
            )));
        }
        Ok(Self { offsets, end })
    }

    /// The offsets, of which there is one more than there are segments.
    pub fn offsets(&self) -> &Buffer<O> {
        &self.offsets
    }

    /// The last offset.
    pub fn end(&self) -> usize {
        self.end
    }

    fn bind(&self, binder: &mut Binder, len: usize) -> Result<ReadPtr<O>> {
        binder.check_len("segments", self.offsets.len() - 1)?;
        check_reach(binder, "segments", self.end, len)?;
        binder.read(&self.offsets)
    }
}

/// A table of distinct indices.
#[derive(Debug)]
pub struct Permutation<O = usize> {
    indices: Buffer<O>,
    end: usize,
}

impl<O: Offset> Permutation<O> {
    /// Creates a permutation, which may leave gaps. It is an error if an index comes twice.
    pub fn new(indices: Buffer<O>) -> Result<Self> {
        let invalid = |reason| Error::InvalidIndices {
            what: "permutation",
            reason,
        };
        let all = indices.as_slice()?;
        let largest = all.iter().map(|index| index.widen()).max();
        if let Some(index) = largest.and_then(|largest| least_repeated(all, largest)) {
            return Err(invalid(format!("the index {index} comes twice")));
        }
        let end = largest.map_or(Some(0), |largest| largest.checked_add(1));
        Ok(Self {
            indices,
            end: end.ok_or_else(|| invalid("no buffer has the index usize::MAX".into()))?,
        })
    }

    /// The indices.
    pub fn indices(&self) -> &Buffer<O> {
        &self.indices
    }

    fn bind(&self, binder: &mut Binder, len: usize) -> Result<ReadPtr<O>> {
        binder.check_len("permutation", self.indices.len())?;
        check_reach(binder, "permutation", self.end, len)?;
        binder.read(&self.indices)
    }
}

/// The least of `indices` that comes twice. None is above `largest`.
fn least_repeated<O: Offset>(indices: &[O], largest: usize) -> Option<usize> {
    // A bit for each possible index takes no more room than sorting does, unless they are sparse.
    if largest / 64 < indices.len() {
        let mut seen = vec![0_u64; largest / 64 + 1];
        for index in indices {
            seen[index.widen() / 64] |= 1 << (index.widen() % 64);
        }
        let distinct: usize = seen.iter().map(|word| word.count_ones() as usize).sum();
        if distinct == indices.len() {
            return None;
        }
    }
    let mut sorted = Vec::from_iter(indices.iter().map(|index| index.widen()));
    sorted.sort_unstable();
    let repeated = sorted.windows(2).find(|pair| pair[0] == pair[1]);
    repeated.map(|pair| pair[0])
}

fn check_reach(binder: &Binder, kind: &str, end: usize, len: usize) -> Result<()> {
    if end > len {
        return Err(binder.invalid(
            kind,
            format_args!("it needs {end} elements, and the buffer has {len}"),
        ));
    }
    Ok(())
}

/// # Safety
/// `table` is the offsets of `array`'s segments, and has one for `item`.
#[inline]
unsafe fn segment<T, O: Offset>(array: *mut T, table: *const O, item: WorkItem) -> *mut [T] {
    // SAFETY: the caller guarantees that the table has both of the item's offsets, which ascend and
    // lie within the array.
    unsafe {
        let entry = table.add(item.linear_id());
        let (start, end) = (entry.read().widen(), entry.add(1).read().widen());
        ptr::slice_from_raw_parts_mut(array.add(start), end.wrapping_sub(start))
    }
}

/// # Safety
/// `table` is indices into `array`, and has one for `item`.
#[inline]
unsafe fn element<T, O: Offset>(array: *mut T, table: *const O, item: WorkItem) -> *mut T {
    // SAFETY: the caller guarantees that the table has the item's index, which lies within the
    // array.
    unsafe { array.add(table.add(item.linear_id()).read().widen()) }
}

macro_rules! indexed {
    ($(#[$doc:meta])* fn $method:ident -> $name:ident($table:ident, $find:ident) for $part:ty, $pointer:ident, $bind:ident, $borrow:ident $(, $mut:tt)?) => {
        #[doc = concat!("What [`Span::", stringify!($method), "`] returns.")]
        #[derive(Debug)]
        #[must_use = "a view does nothing until it is launched"]
        pub struct $name<'b, T, O = usize>(&'b $($mut)? Span<T>, &'b $table<O>);

        impl<T: Element> Span<T> {
            $(#[$doc])*
            pub fn $method<'b, O: Offset>(&'b $($mut)? self, table: &'b $table<O>) -> $name<'b, T, O> {
                $name(self, table)
            }
        }

        // SAFETY: the table has an entry for each item, and its parts are disjoint and inside the
        // buffer.
        unsafe impl<T: Element, O: Offset> View for $name<'_, T, O> {
            type Raw = (ReadPtr<O>, $pointer<T>);
            type Item<'a> = &'a $($mut)? $part;

            fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
                Ok((self.1.bind(binder, self.0.len())?, binder.$bind(self.0)?))
            }

            #[inline]
            unsafe fn item<'a>((table, array): &'a mut Self::Raw, item: WorkItem) -> Self::Item<'a> {
                // SAFETY: `bind` checked that the table has an entry for this item, whose part is
                // inside the buffer and disjoint from the others'.
                unsafe { reference::$borrow($find(array.get() as *mut T, table.get(), item)) }
            }
        }
    };
}

indexed! {
    /// Gives each work-item its segment to read, as a `&[T]`.
    fn segments -> Segmented(Segments, segment) for [T], ReadPtr, read, shared
}

indexed! {
    /// Gives each work-item its segment to write, as a `&mut [T]`.
    fn segments_mut -> SegmentedMut(Segments, segment) for [T], WritePtr, write, unique, mut
}

indexed! {
    /// Gives work-item `i` the element `indices[i]` to read.
    fn gather -> Gather(Permutation, element) for T, ReadPtr, read, shared
}

indexed! {
    /// Gives work-item `i` the element `indices[i]` to write.
    fn scatter_mut -> ScatterMut(Permutation, element) for T, WritePtr, write, unique, mut
}

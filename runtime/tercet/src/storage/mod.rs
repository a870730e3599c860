//! A type-erased buffer: where its bytes are, and which tasks use them.
//!
//! A task joins the [users](Users) when it is submitted, and changes the copies when it starts.
//! Ranges count elements, except inside [`copies`].

mod copies;
mod fixed;
mod host;
pub(crate) mod pages;
mod ranges;

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use tercet_hal::{Memory, MemoryKind};

use crate::device::Block;
use crate::schedule::sync::{Mutex, lock};
use crate::schedule::{Access, Task, Users};
use crate::{Device, Error, Result};
use copies::Copies;
pub(crate) use fixed::Fixed;

/// The least alignment of a buffer: a cache line, and the widest SIMD register.
const MIN_ALIGN: usize = 64;

/// Where a buffer is used: on a device, or else by the host's own code.
pub(crate) type Place<'a> = Option<&'a Device>;

pub(crate) struct Storage {
    capacity: usize,
    element: Layout,
    home: Home,
    /// The address of the host's copy of a buffer that moves, once it has been asked for.
    host_start: AtomicPtr<u8>,
    pub(crate) users: Mutex<Users>,
    /// Set only while there are no users. It changes under their lock.
    is_unused: AtomicBool,
}

enum Home {
    Moving(Copies),
    Fixed(Fixed),
    /// An allocation that [migrates whole](Memory::migrates_whole). The host touches it only while it
    /// has borrowed all of it, and works on parts in a copy. No ordering could do instead, since a slice
    /// of one part may be in use for any time after a launch on another.
    Staged(Fixed, Copies),
}

impl Storage {
    /// Creates storage for `capacity` elements, which is allocated wherever it is first used.
    pub(crate) fn new<T>(capacity: usize) -> Result<Arc<Self>> {
        let copies = Copies::new(layout::<T>(capacity)?);
        Ok(Self::with::<T>(capacity, Home::Moving(copies)))
    }

    /// # Safety
    /// `elements` is valid, for writing too if any task writes, until the last task that uses it ends.
    pub(crate) unsafe fn lent<T>(elements: NonNull<[T]>) -> Arc<Self> {
        // SAFETY: the caller guarantees that `elements` is valid.
        let layout = Layout::for_value(unsafe { elements.as_ref() });
        let layout = layout.align_to(MIN_ALIGN).unwrap_or(layout);
        let copies = Copies::lent(layout, elements.cast());
        Self::with::<T>(elements.len(), Home::Moving(copies))
    }

    /// # Safety
    /// The memory has room for `capacity` elements, and is aligned for them and for its device.
    pub(crate) unsafe fn fixed<T>(capacity: usize, fixed: Fixed) -> Arc<Self> {
        Self::with::<T>(capacity, Home::Fixed(fixed))
    }

    /// Allocates room for `capacity` elements that never moves.
    pub(crate) fn allocated<T>(
        device: &Device,
        kind: MemoryKind,
        capacity: usize,
    ) -> Result<Arc<Self>> {
        let layout = layout::<T>(capacity)?;
        let block = device.allocate(layout, kind)?;
        let memory = Arc::clone(block.memory());
        let fixed = |owner: Option<Block>| Fixed {
            device: device.clone(),
            kind,
            is_adopted: false,
            memory: Arc::clone(&memory),
            _owner: Box::new(owner),
        };
        let home = match memory.migrates_whole() {
            true => Home::Staged(fixed(None), Copies::on_device(layout, block)),
            false => Home::Fixed(fixed(Some(block))),
        };
        Ok(Self::with::<T>(capacity, home))
    }

    fn with<T>(capacity: usize, home: Home) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            element: Layout::new::<T>(),
            home,
            host_start: AtomicPtr::default(),
            users: Mutex::new(Users::new()),
            is_unused: AtomicBool::new(true),
        })
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(crate) fn bytes(&self, range: &Range<usize>) -> Range<usize> {
        range.start * self.element.size()..range.end * self.element.size()
    }

    /// The layout of an allocation for `range` alone.
    pub(crate) fn layout_of(&self, range: &Range<usize>) -> Result<Layout> {
        array(self.element, range.len())
    }

    /// Records that `task`, the latest of its lane, makes this access.
    pub(crate) fn add_user(&self, range: &Range<usize>, access: Access, task: &Arc<Task>) {
        let mut users = lock(&self.users);
        self.is_unused.store(false, Ordering::Relaxed);
        users.add(range, access, task);
    }

    /// Whether the buffer is *at rest*: it has one copy, no poison and no unfinished user. Whoever has
    /// borrowed a range of it can then use that at once, and need record nothing.
    #[inline]
    pub(crate) fn is_at_rest(&self) -> bool {
        let has_no_users = || {
            let mut users = lock(&self.users);
            let is_unused = users.forget_all_if_done();
            self.is_unused.store(is_unused, Ordering::Release);
            is_unused
        };
        self.has_one_copy() && (self.is_unused.load(Ordering::Acquire) || has_no_users())
    }

    /// Whether the buffer was found to be [at rest](Self::is_at_rest), and still is.
    #[inline]
    fn is_known_at_rest(&self) -> bool {
        self.has_one_copy() && self.is_unused.load(Ordering::Acquire)
    }

    #[inline]
    fn has_one_copy(&self) -> bool {
        match &self.home {
            Home::Moving(copies) => copies.is_only_on_host(),
            Home::Fixed(_) => true,
            Home::Staged(..) => false,
        }
    }

    /// Whether the host uses one allocation for the whole buffer, and another for a part.
    pub(crate) fn stages_parts(&self) -> bool {
        matches!(self.home, Home::Staged(..))
    }

    /// The allocation that `place` uses for `range`. The first call for a place makes it, or says why not.
    pub(crate) fn memory(&self, place: Place<'_>, range: &Range<usize>) -> Result<Arc<dyn Memory>> {
        match &self.home {
            Home::Moving(copies) => copies.memory(place),
            Home::Fixed(fixed) => fixed.memory(place).cloned(),
            Home::Staged(fixed, copies) => {
                fixed.memory(place)?;
                copies.memory(self.holder(place, range))
            }
        }
    }

    /// The address of `range`, for a `place` that uses host memory.
    #[inline]
    pub(crate) fn host_address(&self, place: Place<'_>, range: &Range<usize>) -> Result<*mut u8> {
        let start = match self.host_start.load(Ordering::Acquire) {
            start if start.is_null() => self.find_host_start(place, range)?,
            start => start,
        };
        Ok(start.wrapping_add(range.start * self.element.size()))
    }

    fn find_host_start(&self, place: Place<'_>, range: &Range<usize>) -> Result<*mut u8> {
        Ok(match &self.home {
            Home::Moving(copies) => {
                let start = host_address(&**copies.host().map_err(|_| self.too_large())?);
                self.host_start.store(start, Ordering::Release);
                start
            }
            Home::Fixed(fixed) => host_address(&**fixed.memory(place)?),
            Home::Staged(..) => host_address(&*self.memory(place, range)?),
        })
    }

    /// The address of `range` in the API of the vendor of `device`.
    pub(crate) fn device_address(
        &self,
        device: &Device,
        range: &Range<usize>,
    ) -> Result<NonNull<u8>> {
        let (memory, at) = (self.memory(Some(device), range)?, range.start);
        let start = match device.uses_host_memory() {
            true => memory.host_address(),
            false => memory.device_address().map(NonNull::cast),
        };
        let address = start.map(|start| start.as_ptr().wrapping_add(at * self.element.size()));
        (address.and_then(NonNull::new))
            .ok_or_else(|| Error::placement(format!("the driver of `{device}` hides addresses")))
    }

    /// How many bytes [`fetch`](Self::fetch) would transfer.
    pub(crate) fn stale_bytes(&self, place: Place<'_>, range: &Range<usize>) -> usize {
        match &self.home {
            Home::Moving(copies) | Home::Staged(_, copies) => {
                copies.stale(self.holder(place, range), self.bytes(range))
            }
            Home::Fixed(_) => 0,
        }
    }

    /// Transfers to `place` the bytes of `range` that are stale there.
    ///
    /// # Safety
    /// The writers of `range` elsewhere are complete, and no other starts meanwhile.
    pub(crate) unsafe fn fetch(&self, place: Place<'_>, range: &Range<usize>) -> Result<()> {
        match &self.home {
            // SAFETY: the caller guarantees that the range's writers elsewhere are complete, and
            // that none starts.
            Home::Moving(copies) | Home::Staged(_, copies) => unsafe {
                copies.fetch(self.holder(place, range), self.bytes(range))
            },
            Home::Fixed(_) => Ok(()),
        }
    }

    /// Records that `range` is written at `place`, which has its [memory](Self::memory).
    pub(crate) fn claim(&self, place: Place<'_>, range: &Range<usize>) {
        if let Home::Moving(copies) | Home::Staged(_, copies) = &self.home {
            copies.claim(self.holder(place, range), self.bytes(range));
        }
    }

    /// Whose copy `place` uses for `range`.
    fn holder<'a>(&'a self, place: Place<'a>, range: &Range<usize>) -> Place<'a> {
        match &self.home {
            Home::Staged(fixed, _) if range.len() == self.capacity => Some(&fixed.device),
            _ => place,
        }
    }

    fn too_large(&self) -> Error {
        Error::OutOfMemory {
            len: self.capacity,
            element_size: self.element.size(),
        }
    }
}

/// The layout of a buffer of `len` elements.
pub(crate) fn layout<T>(len: usize) -> Result<Layout> {
    array(Layout::new::<T>(), len)
}

fn array(element: Layout, len: usize) -> Result<Layout> {
    let (element_size, align) = (element.size(), element.align().max(MIN_ALIGN));
    let size = element_size.checked_mul(len);
    size.and_then(|size| Layout::from_size_align(size, align).ok())
        .ok_or(Error::OutOfMemory { len, element_size })
}

fn host_address(memory: &dyn Memory) -> *mut u8 {
    (memory.host_address()).map_or(ptr::null_mut(), NonNull::as_ptr)
}

/// Lets `write` fill the `len` bytes at `to`, and leaves them all as they were if it fails. Half of a
/// new value may be no value at all.
///
/// # Safety
/// `to` can be written, and `write` succeeds only if it wrote `len` bytes.
pub(crate) unsafe fn write_whole(
    to: *mut u8,
    len: usize,
    write: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<()> {
    let spare = copies::host_memory(layout::<u8>(len)?)?;
    write(spare.address())?;
    // SAFETY: the caller guarantees that `to` can be written, and `write` succeeded, so the spare
    // holds `len` bytes.
    unsafe { to.copy_from_nonoverlapping(spare.address(), len) };
    Ok(())
}

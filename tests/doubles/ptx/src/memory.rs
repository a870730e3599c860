//! A device's global memory.

use std::collections::VecDeque;
use std::ptr::NonNull;

/// The byte that fills memory and registers until they are written.
pub const JUNK: u8 = 0xa5;

/// Each allocation has a slot of addresses to itself, so that an overrun reaches no other.
const SLOT_BITS: u32 = 32;
const DEVICE_BITS: u32 = 52;
/// An allocation's offset in its slot, which gives it the alignment that CUDA promises and no more.
const ALIGNMENT: u64 = 256;
/// How many freed slots stay empty, so that a use after free is a fault.
const QUARANTINE: usize = 1 << 16;

#[derive(Debug)]
enum Slot {
    Empty,
    Owned(Box<[u8]>),
    Mapped(NonNull<[u8]>),
}

// SAFETY: `Memory::map` requires that mapped bytes can be used from any thread.
unsafe impl Send for Slot {}

/// Allocations, each checked against its own bounds.
#[derive(Debug)]
pub struct Memory {
    origin: u64,
    slots: Vec<Slot>,
    freed: VecDeque<usize>,
    available: usize,
}

impl Memory {
    /// How many bytes a device holds.
    pub const CAPACITY: usize = 2 << 30;

    /// Empty memory, whose addresses are valid on no other `device`.
    pub fn new(device: u8) -> Self {
        Self {
            origin: ((u64::from(device) + 1) << DEVICE_BITS) + ALIGNMENT,
            slots: Vec::new(),
            freed: VecDeque::new(),
            available: Self::CAPACITY,
        }
    }

    /// How many bytes are not allocated.
    pub fn available(&self) -> usize {
        self.available
    }

    /// The address of `size` new bytes of [`JUNK`], if they fit.
    pub fn allocate(&mut self, size: usize) -> Option<u64> {
        let available = self.available.checked_sub(size)?;
        let address = self.occupy(Slot::Owned(vec![JUNK; size].into()))?;
        self.available = available;
        Some(address)
    }

    /// Gives host memory an address on this device, for good.
    ///
    /// # Safety
    /// `bytes` stays valid on every thread, and nothing else uses a byte while a kernel does.
    pub unsafe fn map(&mut self, bytes: NonNull<[u8]>) -> Option<u64> {
        self.occupy(Slot::Mapped(bytes))
    }

    /// Frees the allocation that starts at `address` and gives its size, if there is one.
    pub fn free(&mut self, address: u64) -> Option<usize> {
        let (slot, 0) = self.locate(address) else {
            return None;
        };
        let Slot::Owned(bytes) = self.slots.get(slot)? else {
            return None;
        };
        let size = bytes.len();
        self.slots[slot] = Slot::Empty;
        self.freed.push_back(slot);
        self.available += size;
        Some(size)
    }

    /// The `len` bytes at `address`, if one allocation holds them all.
    #[inline]
    pub fn bytes(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        let (slot, offset) = self.locate(address);
        match self.slots.get_mut(slot)? {
            Slot::Owned(bytes) => bytes.get_mut(offset..)?.get_mut(..len),
            Slot::Mapped(bytes) if len <= bytes.len().checked_sub(offset)? => {
                let start = bytes.as_ptr().cast::<u8>().wrapping_add(offset);
                // SAFETY: the range is within the mapping, which `map`'s caller lends us.
                Some(unsafe { std::slice::from_raw_parts_mut(start, len) })
            }
            _ => None,
        }
    }

    fn occupy(&mut self, contents: Slot) -> Option<u64> {
        let slot = if self.freed.len() > QUARANTINE {
            self.freed.pop_front()?
        } else if self.slots.len() < 1 << (DEVICE_BITS - SLOT_BITS) {
            self.slots.push(Slot::Empty);
            self.slots.len() - 1
        } else {
            return None;
        };
        self.slots[slot] = contents;
        Some(self.origin + ((slot as u64) << SLOT_BITS))
    }

    fn locate(&self, address: u64) -> (usize, usize) {
        let distance = address.wrapping_sub(self.origin);
        ((distance >> SLOT_BITS) as usize, distance as u32 as usize)
    }
}

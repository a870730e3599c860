//! Address spaces, and the numbers that a target gives them.

/// An LLVM address-space number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u32);

/// A target's number for each kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressSpaceMap {
    /// The flat space, whose pointers reach private, local and global memory alike.
    pub generic: AddressSpace,
    /// Buffers and statics.
    pub global: AddressSpace,
    /// Memory that a work-group shares.
    pub local: AddressSpace,
    /// Read-only memory.
    pub constant: AddressSpace,
    /// A work-item's stack.
    pub private: AddressSpace,
}

impl AddressSpaceMap {
    /// One space for everything, as on a CPU.
    pub const FLAT: Self = Self::new(0, 0, 0, 0, 0);
    /// The numbers that LLVM's NVPTX and AMDGPU back ends share.
    pub const GPU: Self = Self::new(0, 1, 3, 4, 5);
    /// The numbers of the SPIR specification.
    pub const SPIR: Self = Self::new(4, 1, 3, 2, 0);

    const fn new(generic: u32, global: u32, local: u32, constant: u32, private: u32) -> Self {
        Self {
            generic: AddressSpace(generic),
            global: AddressSpace(global),
            local: AddressSpace(local),
            constant: AddressSpace(constant),
            private: AddressSpace(private),
        }
    }
}

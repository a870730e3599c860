//! What sort of kernel a seed gives.

/// The seeds of each kind, in the order of [`Kind`]. The last kind has all that follow too.
const SEEDS_PER_KIND: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Small values, in items that run on their own.
    Values,
    /// Small values and collectives.
    Collectives,
    /// Uniform values under divergent control flow.
    Uniforms,
    /// Aggregates that move between the stack, buffers and arguments.
    Blocks,
    /// Aggregates that also move through local memory.
    LocalBlocks,
    /// Periodic, clamped, guarded and strided indices into buffers.
    Indices,
}

impl Kind {
    pub(crate) fn of(seed: u64) -> Self {
        match seed / SEEDS_PER_KIND {
            0 => Self::Values,
            1 => Self::Collectives,
            2 => Self::Uniforms,
            3 => Self::Blocks,
            4 => Self::LocalBlocks,
            _ => Self::Indices,
        }
    }

    pub(crate) fn has_groups(self) -> bool {
        matches!(self, Self::Collectives | Self::LocalBlocks)
    }

    pub(crate) fn has_blocks(self) -> bool {
        matches!(self, Self::Blocks | Self::LocalBlocks)
    }
}

/// Whether the launch of a kernel with blocks also reduces them.
pub(crate) fn reduces(seed: u64) -> bool {
    seed % 2 == 1
}

//! The steps that turn a target-neutral kernel into one for a target.

/// One step of a target's pipeline. The compiler has one file for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Replaces `f32` division and square root by software where the hardware's may be inexact.
    EmulateExactDivide,
    /// Converts to and from 16-bit floats in hardware, or else in software.
    ConvertHalves,
    /// Under `fast_math`, uses the hardware's `f32` exponential, logarithm and sine, if it has them.
    ApproximateMath,
    /// Moves statics to global memory, and those over the target's limit to a hidden buffer.
    PlaceStatics,
    /// Settles the size of a kernel's sub-groups, and whether they shuffle or go through memory.
    ChooseSubGroups,
    /// Makes an item that panics wait at its next collective, where all vote and leave together.
    VoteOnPanics,
    /// Optimises a kernel with groups, which normalising has left in the shape of its source.
    OptimizeGroups,
    /// Turns barriers, votes and shuffles into the target's instructions.
    LowerCollectives,
    /// Turns the code between barriers into loops over a group's items.
    SplitAtBarriers,
    /// Lays out the local memory of collectives, and gives local arrays their addresses.
    PlaceLocalMemory,
    /// Leaves one barrier, in a loop, for a device that lacks free barriers.
    MergeBarriers,
    /// Gives atomics and fences the target's scopes.
    ScopeAtomics,
    /// Adds a form of the kernel that runs one item in each lane of a vector.
    WidenItems,
    /// Turns the abstract panic terminator into a write to the launch's report.
    LowerPanics,
    /// Wraps the kernel in an entry point that runs one item of a hardware grid.
    EnterFromGrid,
    /// Wraps the kernel in an entry point that loops over a block of items.
    LoopOverItems,
    /// Moves stack slots to the private address space.
    PlaceAllocas,
    /// Gives a pointer the address space of its origin, where that is known.
    InferAddressSpaces,
    /// Runs LLVM's optimiser.
    Optimize,
    /// Rewrites the types and operations that SPIR-V lacks.
    LegalizeForSpirv,
}

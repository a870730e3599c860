//! Removing software prefetches, except from kernels that are written for a CPU's thread.

use tercet_triple::DeviceKinds;

use crate::kernel::signature::Signature;
use crate::llvm::{Function, Inst, Module};

/// Erases each prefetch, unless the kernel runs only on CPUs, in groups of one item. A GPU has no such
/// instruction, and it would keep neighbouring items from running as a vector.
pub(crate) fn drop_prefetches(module: &Module<'_>, signature: &Signature) {
    let items = signature.grouping.and_then(|grouping| grouping.items);
    if signature.device_kinds == DeviceKinds::CPU && items == Some(1) {
        return;
    }
    let functions = module.functions().into_iter();
    functions
        .flat_map(Function::instructions)
        .filter(|inst| inst.intrinsic() == "prefetch")
        .for_each(Inst::erase);
}

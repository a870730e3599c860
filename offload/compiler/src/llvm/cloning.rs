//! Clones blocks and functions, which LLVM's C interface cannot.

use std::collections::HashMap;

use super::{Block, Builder, Function, Linkage, Module, Opcode, Position, Value};

/// The copy of each block that was copied.
pub(crate) struct Copies<'c> {
    pub(crate) blocks: HashMap<Block<'c>, Block<'c>>,
}

impl<'c> Function<'c> {
    /// Appends a copy of `blocks`. Their edges to other blocks stay, so those must have no phis.
    /// `values` says what stands for values from elsewhere.
    pub(crate) fn copy_blocks(
        self,
        blocks: &[Block<'c>],
        mut values: HashMap<Value<'c>, Value<'c>>,
    ) -> Copies<'c> {
        let copies: HashMap<_, _> = blocks
            .iter()
            .map(|&block| (block, self.append_block()))
            .collect();
        let mut pairs = Vec::new();
        for block in blocks {
            let builder = Builder::at_end(copies[block]);
            for inst in block.instructions() {
                let copy = if inst.opcode() == Opcode::Phi {
                    builder.phi(inst.ty())
                } else {
                    builder.copy(inst)
                };
                values.insert(*inst, *copy);
                pairs.push((inst, copy));
            }
        }
        values.extend(
            copies
                .iter()
                .map(|(old, new)| (old.as_value(), new.as_value())),
        );
        let map = |value| values.get(&value).copied().unwrap_or(value);
        for &(inst, copy) in &pairs {
            if inst.opcode() == Opcode::Phi {
                let inside = inst
                    .incoming()
                    .into_iter()
                    .filter(|(_, from)| copies.contains_key(from));
                inside.for_each(|(value, from)| copy.add_incoming(map(value), copies[&from]));
            } else {
                let operands = inst.operands().into_iter().enumerate();
                operands.for_each(|(at, operand)| copy.set_operand(at, map(operand)));
            }
        }
        Copies { blocks: copies }
    }

    /// A local copy of the function, with the attributes of its parameters.
    pub(crate) fn duplicate(self, module: &Module<'c>) -> Self {
        let copy = self.declare_copy(module);
        copy.copy_blocks(
            &self.blocks(),
            self.params().into_iter().zip(copy.params()).collect(),
        );
        copy
    }

    /// A local copy with all attributes, whose calls go to the replacements of their callees.
    pub(crate) fn duplicate_calling(
        self,
        module: &Module<'c>,
        replaced: &HashMap<Self, Self>,
    ) -> Self {
        let copy = self.duplicate(module);
        copy.copy_attributes(Position::Function, self, Position::Function);
        for call in copy.instructions() {
            if let Some(callee) = call.callee().and_then(|callee| replaced.get(&callee)) {
                // The callee is a call's last operand.
                call.set_operand(call.operands().len() - 1, callee.address());
            }
        }
        copy
    }

    /// A local function like this one, with the attributes of its parameters and no body.
    pub(crate) fn declare_copy(self, module: &Module<'c>) -> Self {
        let copy = module.add_function(&self.name(), self.value_type());
        copy.set_linkage(Linkage::Internal);
        copy.set_calling_convention(self.calling_convention());
        for at in (0..self.params().len()).map(Position::Param) {
            copy.copy_attributes(at, self, at);
        }
        copy
    }
}

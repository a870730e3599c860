//! Giving a kernel's buffers and values parameters of their own.

use tercet_bundle::Param;

use crate::llvm::{Builder, Linkage, Module, Position};
use crate::program::Root;
use crate::unit::{AXES, Access, Parameter, declare_body};
use crate::{Error, names};

/// Larger captures travel in a buffer: a driver's argument block may be as small as 1,024 bytes.
const MAX_CAPTURE_BYTES: usize = 256;

/// Adds [`names::BODY`], which rebuilds the argument block from its parameters and calls the root.
///
/// Once that is inlined the block dissolves, and each pointer can be traced to its parameter.
pub(crate) fn bind_arguments(module: &Module<'_>, root: &Root) -> Result<Vec<Parameter>, Error> {
    let signature = &root.signature;
    let function = module
        .function(&root.symbol)
        .ok_or_else(|| Error::internal("a kernel is gone"))?;
    function.set_linkage(Linkage::Internal);
    for marker in module
        .functions()
        .into_iter()
        .filter(|it| names::has_path(&it.name(), names::DECLARE_SHAPE))
    {
        marker.calls().into_iter().for_each(|call| call.erase());
    }

    let spills = signature.size - signature.captures_offset > MAX_CAPTURE_BYTES;
    let size = if spills {
        signature.captures_offset
    } else {
        signature.size
    };
    let word = |offset| match signature
        .pointers
        .buffers
        .iter()
        .find(|&&(at, _)| at == offset)
    {
        Some(&(_, access)) => Parameter {
            param: Param::Buffer(offset),
            access,
        },
        None => Parameter {
            param: Param::Word(offset),
            access: Access::Value,
        },
    };
    let offsets = (0..size).step_by(8);
    let mut params: Vec<Parameter> = offsets.clone().map(word).collect();
    params.extend(spills.then_some(Parameter {
        param: Param::Spilled(size),
        access: Access::Read,
    }));

    let body = declare_body(module, &params);
    for (at, _) in params
        .iter()
        .enumerate()
        .filter(|it| it.1.access != Access::Value)
    {
        body.add_attribute(Position::Param(AXES + at), "nonnull");
    }
    let builder = Builder::at_end(body.append_block());
    let all = body.params();
    let (id, values) = all.split_at(AXES);
    let block = builder.alloca(module.int(8).array(size as u64), signature.align as u32);
    for (offset, &value) in offsets.zip(values) {
        builder.store(value, builder.offset(block, offset as u64), 8);
    }
    let captures = match values.last() {
        Some(&spilled) if spills => spilled,
        _ => builder.offset(block, signature.captures_offset as u64),
    };
    let mut arguments = vec![block, captures];
    arguments.extend(&id[..signature.dimensions]);
    arguments.resize(2 + AXES, module.int(64).zero());
    builder.call(function, &arguments);
    builder.ret(Some(module.int(1).zero()));
    Ok(params)
}

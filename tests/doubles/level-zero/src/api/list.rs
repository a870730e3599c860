//! Immediate command lists.

use std::sync::Arc;

use tercet_double_support::{Handle, Out, exports, require};
use tercet_level_zero_sys::*;

use super::handles;
use crate::command::{Command, List, Work};

exports! {
    fn zeCommandListCreateImmediate(
        it,
        context: Handle,
        device: Handle,
        description: Option<&ze_command_queue_desc_t>,
        list: Out<'_, Handle>,
    ) {
        let queue = typed!(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
        require(queue.ordinal < 2 && queue.index == 0, "the device has no such queue")?;
        require(queue.flags == 0, "old drivers ignore a list's flags")?;
        let is_asynchronous = queue.mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
        require(is_asynchronous, "a list that is not asynchronous may block")?;
        let computes = queue.ordinal == it.model(context, device)?.compute_queues;
        list.set(it.lists.insert(Arc::new(List { context, computes, barrier: 0.into() })))
    }

    fn zeCommandListDestroy(it, list: Handle) {
        require(Arc::strong_count(&it.lists.remove(list)?) == 1, "the list has a queued command")
    }

    fn zeCommandListAppendBarrier(
        it,
        list: Handle,
        signal: Handle,
        count: u32,
        awaited: *const Handle,
    ) {
        let (list, work, memory) = (Arc::clone(it.lists.get(list)?), Work::Barrier, Vec::new());
        // SAFETY: the caller's contract.
        let awaited = unsafe { handles(count, awaited) }?;
        it.queue.append(&mut it.events, Command { list, work, memory, awaited, signal })
    }

    fn zeCommandListAppendMemoryCopy(
        it,
        list: Handle,
        to: usize,
        from: usize,
        len: usize,
        signal: Handle,
        count: u32,
        awaited: *const Handle,
    ) {
        let list = Arc::clone(it.lists.get(list)?);
        require(to != 0 && from != 0, "a side of the copy is null")?;
        require(to.abs_diff(from) >= len, "the sides of the copy overlap")?;
        let [first, second] = [to, from].map(|side| it.memory.find(list.context, side, len));
        let memory = Vec::from_iter(first?.into_iter().chain(second?));
        require(!memory.is_empty(), "neither side is in a live allocation")?;
        // SAFETY: the caller's contract.
        let awaited = unsafe { handles(count, awaited) }?;
        let work = Work::Copy { to, from, len };
        it.queue.append(&mut it.events, Command { list, work, memory, awaited, signal })
    }

    fn zeCommandListAppendLaunchKernel(
        it,
        list: Handle,
        kernel: Handle,
        groups: Option<&[u32; 3]>,
        signal: Handle,
        count: u32,
        awaited: *const Handle,
    ) {
        let (list, kernel) = (Arc::clone(it.lists.get(list)?), it.kernels.get(kernel)?);
        require(list.computes, "the list's queue only copies")?;
        let context = kernel.function.module.context;
        require(context == list.context, "the kernel is of another context")?;
        let (work, memory) = kernel.launch(*groups.ok_or("the grid is null")?, &it.memory)?;
        // SAFETY: the caller's contract.
        let awaited = unsafe { handles(count, awaited) }?;
        it.queue.append(&mut it.events, Command { list, work, memory, awaited, signal })
    }
}

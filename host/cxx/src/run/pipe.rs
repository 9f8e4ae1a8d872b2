//! Serves `TPipe`, `TBufPool` and the queues.

use hccl_sched_core::CoreKind;

use super::actor::Caller;
use super::sync;
use crate::abi::{Arguments, Local, PipeCall};
use crate::fault::{Judged, broken, intact};
use crate::local::queues::{Definition, Signals, handover};
use crate::local::{Bank, Buffer, Core, Event, Order, Orders, Pipe, State, buffers, generation};

pub(super) fn serve(caller: Caller, arguments: &Arguments) -> Judged<u64> {
    let mut orders = Orders::new();
    let answer = perform(caller, &mut *caller.core()?, arguments, &mut orders)?;
    sync::order_all(caller, orders)?;
    Ok(answer)
}

/// Waits for the queues' outstanding `FreeTensor`s, as a `TPipe` does that ends with the kernel.
pub(super) fn settle(caller: Caller) -> Judged<()> {
    let mut orders = Orders::new();
    if let Some(mut core) = caller.core_in_use() {
        let State { queues, events, .. } = &mut core.state;
        queues.settle(None, &mut Signals { events, orders: &mut orders });
    }
    sync::order_all(caller, orders)
}

fn perform(caller: Caller, core: &mut Core, arguments: &Arguments, orders: &mut Orders) -> Judged<u64> {
    let &[call, tensor, a, b, c, d, e, ..] = arguments;
    let (platform, kind, stack) = (core.platform, core.kind, core.stack());
    let has_locks = generation(platform) == 1 && kind == CoreKind::Aiv;
    let call = intact(PipeCall::from_raw(call))?;
    if call == PipeCall::Address {
        return core.place("a pointer", &caller.read(tensor), a).map(|place| core.memory.pointer(place.at));
    }
    let State { queues, events, buffers, registers, .. } = &mut core.state;
    let signals = &mut Signals { events, orders };
    // Field by field, so that no padding brings stray bytes onto the kernel's stack.
    let give = |local: Local| {
        caller.write(tensor, [local.bytes.into(), local.address, local.handle, local.position.into()]);
        0
    };
    let barriers = [Pipe::Mte2, Pipe::Mte3].map(|pipe| Order::barrier(Some(pipe)));
    // Of `EnQue<from, to>` and `DeQue<from, to>`.
    let own_event = || (b != c || b != 0).then(|| handover(b as u8, c as u8)).transpose();
    Ok(match call {
        PipeCall::InitPipe | PipeCall::Reset => {
            queues.settle(None, signals);
            if call == PipeCall::Reset && has_locks {
                signals
                    .orders
                    .extend([Order::Now(Event { from: Pipe::V, to: Pipe::Mte3 })].into_iter().chain(barriers));
            }
            queues.clear();
            signals.events.release_all();
            registers.initialise();
            buffers.reset(a);
            0
        }
        // A destructor has nothing to do after a `Destroy`.
        PipeCall::Destroy | PipeCall::DestroyWithoutPipeAll | PipeCall::Destruct => {
            let is_due = call != PipeCall::Destruct || !buffers.is_destroyed;
            queues.settle(None, signals);
            signals.orders.extend((is_due && call != PipeCall::DestroyWithoutPipeAll).then_some(Order::Drain));
            buffers.is_destroyed |= buffers.pipe == a;
            if call == PipeCall::Destruct && buffers.pipe == a {
                buffers.pipe = 0;
            }
            0
        }
        PipeCall::ResetPool => {
            queues.settle(Some(Buffer::of_handle(caller.read::<Local>(tensor).handle).unwrap_or_default()), signals);
            signals.orders.extend(barriers.into_iter().filter(|_| has_locks));
            0
        }
        PipeCall::Carve => give(buffers.count(c).and_then(|()| buffers.carve(platform, a as u8, b))?),
        PipeCall::Place => give(buffers::place(platform, a as u8, b, c)?),
        PipeCall::Split if d > e => {
            return broken!(OutOfBounds, "InitBuffer makes buffer {d} of a TBufPool, whose bufIDSize is {e}");
        }
        PipeCall::Split => give(buffers::split(platform, &caller.read(tensor), a as u8, b, c)?),
        PipeCall::Stack => {
            give(buffers::place(platform, a as u8, (stack.0.at - Bank::Unified.start()).into(), stack.1.into())?)
        }
        // The buffers are equal parts of the tensor, or if the last word says so each one in an array of tensors.
        PipeCall::InitQueue => {
            let (first, is_listed) = (caller.read::<Local>(tensor), arguments[7] & 1 != 0);
            let pool_lock = Some((arguments[7] >> 1) as u32).filter(|&lock| lock != 0 && has_locks);
            if c == 0 {
                return broken!(OutOfBounds, "InitBuffer gives a queue no buffers, and takes 1 to 64");
            }
            let buffer = |index: u64| {
                let whole = if is_listed { caller.read(tensor + index * size_of::<Local>() as u64) } else { first };
                let Buffer { start, end } = intact(Buffer::of_handle(whole.handle))?;
                let (size, index) = ((end - start) / c as u32, index as u32);
                Ok(if is_listed {
                    Buffer { start, end }
                } else {
                    Buffer { start: start + index * size, end: start + (index + 1) * size }
                })
            };
            let (buffers, event) = ((0..c).map(buffer).collect::<Judged<_>>()?, handover(a as u8, b as u8)?);
            queues.add(
                Definition { position: first.position, buffers, depth: d as u32, event, has_locks, pool_lock },
                e,
                signals,
            )?
        }
        PipeCall::AllocTensor => give(queues.allocate(a, signals)?),
        PipeCall::EnQue => queues.get(a)?.enqueue(&caller.read(tensor), own_event()?, signals).map(|()| 1)?,
        PipeCall::DeQue => give(queues.get(a)?.dequeue(&caller.read(tensor), own_event()?, signals)?),
        PipeCall::FreeTensor => queues.free(a, &caller.read(tensor), signals).map(|()| 0)?,
        PipeCall::FreeAllEvent => queues.get(a).map(|queue| queue.settle(signals)).map(|()| 0)?,
        PipeCall::Queued => queues.get(a)?.queued() as u64,
        PipeCall::FreeBuffers => queues.get(a)?.has_free_buffer().into(),
        PipeCall::HasRoom => queues.get(a)?.has_room().into(),
        PipeCall::CurrentPipe if buffers.pipe == 0 => return broken!(KernelCrash, "GetTPipePtr finds no TPipe"),
        PipeCall::CurrentPipe => buffers.pipe,
        PipeCall::Address => intact(None)?,
    })
}

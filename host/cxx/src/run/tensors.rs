//! Decodes the calls on tensors, queues and events for `local`, and hands their device side to the engine.

use hccl_sched_core::{CoreKind, DataType, Rule};
use hccl_sched_sim::guest::{LoadKind, Request};

use super::access;
use super::actor::Caller;
use crate::abi::{self, Access, Arguments, DataCopy, EventCall, Local, PipeCall};
use crate::fault::{Judged, broken, intact, refused};
use crate::local::{Element, Mask, Operand, Tensor, Transfer, VectorCall, Walk};

/// The tensor at `address`, or `None` if it lies in a memory that this kind of core lacks. The vendor's calls then
/// do nothing, which lets vector code run in a kernel that also starts AICs.
fn own_tensor(caller: Caller, address: u64) -> Judged<Option<Local>> {
    let local = caller.read(address);
    Ok(caller.core()?.owns(&local)?.then_some(local))
}

pub(super) fn get_value(caller: Caller, &[tensor, at, bytes, to, used, ..]: &Arguments) -> Judged<()> {
    if tensor == 0 {
        if caller.program().is_device(at) {
            access::check_device_access(caller, at, natural_alignment(bytes))?;
            let kind = if used == 0 { LoadKind::Bulk } else { LoadKind::TensorValue };
            caller.observe(Request::Load { address: at, bytes, kind });
        } else if !caller.is_on_stack(at, bytes) {
            access::load(caller, at, bytes, Access::Plain, 1)?;
        }
        caller.copy(to, at, bytes);
        return Ok(());
    }
    let Some(local) = own_tensor(caller, tensor)? else {
        (0..bytes).for_each(|byte| caller.write(to + byte, 0u8));
        return Ok(());
    };
    let core = caller.core()?;
    let range = core.memory.span("GetValue", &local, at, bytes)?;
    caller.copy(to, core.memory.address(range.start), bytes);
    if used != 0 && !core.memory.is_defined(range) {
        caller.report(
            Rule::UninitialisedRead,
            "GetValue reads an element that was never written, or was computed from one",
        );
    }
    Ok(())
}

pub(super) fn set_value(caller: Caller, &[tensor, at, bytes, from, ..]: &Arguments) -> Judged<()> {
    if tensor == 0 {
        if !caller.is_on_stack(at, bytes) {
            access::store(caller, at, bytes, natural_alignment(bytes))?;
        }
        caller.copy(at, from, bytes);
    } else if let Some(local) = own_tensor(caller, tensor)? {
        let memory = &mut caller.core()?.memory;
        memory.fill(memory.span("SetValue", &local, at, bytes)?, caller.bytes(from, bytes));
    }
    Ok(())
}

fn natural_alignment(bytes: u64) -> u64 {
    if matches!(bytes, 2 | 4 | 8) { bytes } else { 1 }
}

pub(super) fn copy(caller: Caller, copy: DataCopy) -> Judged<()> {
    let name = &*caller.c_text(copy.name as u64);
    let local_side = if copy.to.local == 0 { copy.from } else { copy.to };
    let Some(local) = own_tensor(caller, local_side.local)? else { return Ok(()) };
    let transfer = Transfer::new(name, &copy)?;
    if transfer.is_empty() {
        return Ok(());
    }
    let mut core = caller.core()?;
    if copy.to.local != 0 && copy.from.local != 0 {
        let Some(from) = Some(caller.read(copy.from.local)).filter(|from| core.owns(from) == Ok(true)) else {
            return refused!("the model has no {name} between different local memories");
        };
        return transfer.within(&mut core.memory, (&local, copy.to.gap), (&from, copy.from.gap));
    }
    let device = if copy.to.local == 0 { copy.to } else { copy.from };
    if !caller.program().is_device(device.device) {
        let what = if device.device == 0 { "has no buffer" } else { "does not point into device memory" };
        return broken!(OutOfBounds, "the GlobalTensor of {name} {what}");
    }
    let (pieces, range) = transfer.pieces(&mut core.memory, (&local, local_side.gap), (device.device, device.gap))?;
    let atomic = core.registers.atomic;
    drop(core);
    if copy.to.local == 0 {
        caller.ask(Request::CopyOut(pieces, atomic));
    } else {
        caller.observe(Request::CopyIn(pieces));
        let padding = (copy.padding != 0).then(|| caller.bytes(copy.padding, copy.element_bytes.min(8)));
        transfer.finish_in(&mut caller.core()?.memory, range, copy.to.gap, padding);
    }
    Ok(())
}

pub(super) fn vector(caller: Caller, &[name, walk, to, first, second, third, a, b, c, ..]: &Arguments) -> Judged<u64> {
    if caller.core_id()?.kind == CoreKind::Aic {
        return Ok(0);
    }
    let (name, walk) = (&*caller.c_text(name), caller.read::<abi::Walk>(walk));
    let operand = |address| {
        let abi::Operand { local, scalar, data_type, block_stride, repeat_stride } = caller.read(address);
        let Some(data_type) = DataType::from_raw(data_type) else {
            return refused!("the model has no {name} for elements of this type");
        };
        Ok(match (local, scalar) {
            (0, 0) => Operand::None,
            (0, _) => Operand::Scalar(Element::from_bytes(caller.bytes(scalar, data_type.bytes())), data_type),
            _ => match own_tensor(caller, local)? {
                Some(local) => Operand::Tensor(Tensor { local, data_type, block_stride, repeat_stride }),
                None => return refused!("the model has no {name} outside the Unified Buffer"),
            },
        })
    };
    let operands = [operand(to)?, operand(first)?, operand(second)?, operand(third)?];
    // An array for elements of four bytes may have only one word.
    let words = if operands.iter().any(|operand| operand.element_bytes() >= 4) { 1 } else { 2 };
    let repeated = |mask| Walk::Repeats { mask, repeats: walk.repeats };
    let walk = match walk.form {
        0 => Walk::Count(walk.count),
        1 => repeated(Mask::Leading(walk.count)),
        2 => repeated(Mask::Bits(
            (0..words).map(|word| u128::from(caller.read::<u64>(walk.bits + 8 * word)) << (64 * word)).sum(),
        )),
        _ => repeated(Mask::Stored),
    };
    let (answer, defined) = caller.core()?.vector(&VectorCall { name, walk, operands, options: [a, b, c] })?;
    if !defined {
        caller.report(Rule::UninitialisedRead, &format!("{name} chooses elements by values that were never written"));
    }
    Ok(answer)
}

pub(super) fn pipe(caller: Caller, &[call, tensor, a, b, c, d, ..]: &Arguments) -> Judged<u64> {
    let core = &mut *caller.core()?;
    let give = |local: Local| {
        caller.write(tensor, local);
        0
    };
    Ok(match intact(PipeCall::from_raw(call))? {
        PipeCall::Reset => {
            core.pipe.reset();
            core.events.release_all();
            0
        }
        PipeCall::Carve => give(core.pipe.carve(a as u32, b)?),
        PipeCall::Place => give(core.pipe.place(a as u32, b, c)?),
        PipeCall::Split => give(core.pipe.split(&caller.read(tensor), a as u32, b, c)?),
        PipeCall::InitQueue => {
            // A pool brings the memory, and a TPipe only the position.
            let size = c.next_multiple_of(32);
            let all = if tensor == 0 { core.pipe.carve(a as u32, b * size)? } else { caller.read(tensor) };
            core.pipe.add_queue(&all, b as usize, size as u32, d as i32)
        }
        PipeCall::AllocTensor => give(core.pipe.queue(a)?.allocate()?),
        PipeCall::EnQue => core.pipe.queue(a)?.enqueue(&caller.read(tensor)).map(|()| 1)?,
        PipeCall::DeQue => give(core.pipe.queue(a)?.dequeue()?),
        PipeCall::FreeTensor => core.pipe.free(a, &caller.read(tensor)).map(|()| 0)?,
        PipeCall::Queued => core.pipe.queue(a)?.queued() as u64,
        PipeCall::FreeBuffers => core.pipe.queue(a)?.has_free_buffer().into(),
        PipeCall::HasRoom => core.pipe.queue(a)?.has_room().into(),
        PipeCall::Address => {
            let local = caller.read(tensor);
            core.owns(&local)?;
            core.memory.address(if b == 0 {
                local.at as usize
            } else {
                core.memory.span("an element", &local, a, b)?.start
            })
        }
        PipeCall::CurrentPipe if core.registers.pipe == 0 => return broken!(KernelCrash, "GetTPipePtr finds no TPipe"),
        PipeCall::CurrentPipe => core.registers.pipe,
        PipeCall::SetCurrentPipe => {
            // A destructor passes null and its own address.
            if tensor != 0 || core.registers.pipe == a {
                core.registers.pipe = tensor;
            }
            0
        }
    })
}

pub(super) fn event(caller: Caller, &[call, event, id, ..]: &Arguments) -> Judged<u64> {
    let (events, event) = (&mut caller.core()?.events, event as u8);
    match intact(EventCall::from_raw(call))? {
        EventCall::SetEvent => events.set(event, id, caller.site()).map(|()| 0),
        EventCall::WaitEvent => events.wait(event, id, caller.site()).map(|()| 0),
        EventCall::FetchEvent => events.first_free(event),
        EventCall::AllocEvent => events.allocate(event),
        EventCall::ReleaseEvent => events.release(event, id).map(|()| 0),
    }
}

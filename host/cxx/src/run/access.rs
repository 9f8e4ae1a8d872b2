//! Loads and stores through pointers. The runtime has already let those to the actor's own stack pass.

use hccl_sched_sim::guest::{LoadKind, Request};

use super::actor::Caller;
use super::{cores, globals, host, sync, tensors};
use crate::abi::Access;
use crate::fault::{Judged, broken, refused};
use crate::local::Spelling;

#[inline]
pub(super) fn load(caller: Caller, address: u64, bytes: u64, access: Access, alignment: u64) -> Judged<()> {
    if !caller.program().is_device(address) {
        return outside_device(caller, address, bytes, Some(access));
    }
    let spelling = tensors::spelling(caller, address);
    sync::before_scalar(caller, address, bytes, false, spelling);
    let kind = match access {
        Access::Plain if spelling == Spelling::Element => LoadKind::TensorValue,
        Access::Plain => LoadKind::Plain,
        Access::Volatile => LoadKind::Volatile,
        Access::Bulk => LoadKind::Bulk,
    };
    check_device_access(caller, address, alignment)?;
    let request = Request::Load { address, bytes, kind };
    if matches!(kind, LoadKind::Plain | LoadKind::Bulk) {
        _ = caller.ask(request)
    } else {
        _ = caller.observe(request)?
    }
    Ok(())
}

#[inline]
pub(super) fn store(caller: Caller, address: u64, bytes: u64, alignment: u64) -> Judged<()> {
    if !caller.program().is_device(address) {
        return outside_device(caller, address, bytes, None);
    }
    check_device_access(caller, address, alignment)?;
    sync::before_scalar(caller, address, bytes, true, tensors::spelling(caller, address));
    caller.ask(Request::Store { address, bytes });
    Ok(())
}

#[inline]
pub(super) fn check_device_access(caller: Caller, address: u64, alignment: u64) -> Judged<()> {
    match address & alignment.wrapping_sub(1) {
        _ if caller.me().core.is_none() => host::outside_initialiser(caller),
        0 => Ok(()),
        past => broken!(Misaligned, "a scalar access of {alignment} bytes lies {past} past a multiple of {alignment}"),
    }
}

/// `memcpy` and `memmove`. Returns whether the bytes have been moved.
pub(super) fn transfer(caller: Caller, to: u64, from: u64, bytes: u64) -> Judged<bool> {
    let (program, on_stack) = (caller.program(), |address| caller.is_on_stack(address, bytes));
    if program.is_device(to) && program.is_device(from) {
        check_device_access(caller, to, 1)?;
        caller.ask(Request::Move { to, from, bytes });
        return Ok(true);
    }
    // The request for the side in device memory comes last, so that nothing runs between it and the copy.
    // Two bytes have no room for padding. That is how clang copies a `half`.
    let access = if bytes <= 2 { Access::Plain } else { Access::Bulk };
    let read = || if on_stack(from) { Ok(()) } else { load(caller, from, bytes, access, 1) };
    let write = || if on_stack(to) { Ok(()) } else { store(caller, to, bytes, 1) };
    if program.is_device(from) { write().and_then(|()| read()) } else { read().and_then(|()| write()) }.map(|()| false)
}

/// Whether an address lies in device memory or on the heap. Globals and stacks are judged access by access.
pub(super) fn can_be_swept(caller: Caller, address: u64) -> bool {
    let program = caller.program();
    program.is_device(address)
        || !caller.me().stack.contains(&(address as usize))
            && !program.images.iter().any(|it| it.span.contains(&address))
}

/// An atomic read-modify-write.
pub(super) fn update(caller: Caller, address: u64, bytes: u64) -> Judged<()> {
    if caller.me().core.is_some() && caller.program().is_device(address) {
        return refused!("the model has no atomic read-modify-write on device memory; use SetAtomicAdd with DataCopy");
    }
    load(caller, address, bytes, Access::Plain, bytes)?;
    store(caller, address, bytes, bytes)
}

/// Local memory, a global or the heap. `load` is `None` for a store.
#[inline(never)]
fn outside_device(caller: Caller, address: u64, bytes: u64, load: Option<Access>) -> Judged<()> {
    if let Some(at) = caller.core_in_use().and_then(|core| core.memory.offset_of(address)) {
        return tensors::through_pointer(caller, at, bytes, load);
    }
    if caller.me().stack.contains(&(address as usize)) {
        return broken!(OutOfBounds, "{} runs past the end of its stack, from a local variable", caller.subject());
    }
    if load.is_none() {
        cores::before_private(caller);
        caller.actor.outside_stores.set(caller.actor.outside_stores.get() + 1);
    }
    if let Some(image) = caller.program().images.iter().find(|image| image.span.contains(&address)) {
        return if image.is_variable(address) {
            globals::access(caller, image, address, bytes, load.is_none())
        } else {
            Ok(())
        };
    }
    let own_block = |(start, size): (&u64, &u64)| address.saturating_add(bytes) <= start.saturating_add(*size);
    let on_own_heap =
        || caller.core_in_use().is_some_and(|core| core.heap.range(..=address).next_back().is_some_and(own_block));
    if caller.me().core.is_none() || on_own_heap() {
        return Ok(());
    }
    let verb = if load.is_some() { "loads from" } else { "stores to" };
    match address {
        ..0x1_0000 => broken!(KernelCrash, "the kernel {verb} address {address:#x}, through a null pointer"),
        _ => broken!(KernelCrash, "the kernel {verb} an address that is neither device memory nor its own"),
    }
}

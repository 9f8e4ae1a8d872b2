//! Placement `new`. g++ announces no store where a function's result initialises an object, so such a store is found
//! by what it has changed. One that changes no byte goes unseen.

use std::ops::Range;

use super::access;
use super::actor::Caller;
use crate::fault::Judged;

/// An object in device memory whose initialiser may still be running.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    address: u64,
    bytes: u64,
    /// The frame of the call of `operator new`. A call from above it comes after the initialiser.
    frame: usize,
}

pub(super) fn begin(caller: Caller, address: u64, bytes: u64) -> Judged<()> {
    if caller.me().core.is_some() && caller.program().is_device(address) {
        caller.actor.placement.set(Some(Placement { address, bytes, frame: caller.frame }));
        return Ok(());
    }
    // Nobody else can tell when or whether the rest of memory is written, so the whole object counts as stored now.
    let is_local = caller.core_in_use().is_some_and(|core| core.memory.offset_of(address).is_some());
    if is_local || caller.program().is_device(address) { access::store(caller, address, bytes, 1) } else { Ok(()) }
}

/// Remembers the object's bytes before the kernel goes on. It has announced a store to `announced`.
#[cold]
pub(super) fn remember(caller: Caller, object: Placement, announced: Range<u64>) -> Judged<()> {
    let bytes = caller.bytes(object.address, object.bytes).iter().zip(object.address..);
    caller.core()?.placed = bytes.map(|(&byte, at)| (!announced.contains(&at)).then_some(byte)).collect();
    Ok(())
}

/// Announces the whole object if the kernel has changed it since `remember`.
#[cold]
pub(super) fn review(caller: Caller, object: Placement) -> Judged<()> {
    let Placement { address, bytes, frame } = object;
    caller.actor.placement.set((caller.frame <= frame).then_some(object));
    let is_changed = |(old, new): (&Option<u8>, &u8)| old.is_some_and(|old| old != *new);
    if !caller.core()?.placed.iter().zip(caller.bytes(address, bytes)).any(is_changed) {
        return Ok(());
    }
    // The engine expects to hear of a store before it is made.
    exchange(caller, address)?;
    access::store(caller, address, bytes, 1)?;
    exchange(caller, address)
}

/// Swaps the object's bytes with the remembered ones.
#[inline(never)]
fn exchange(caller: Caller, address: u64) -> Judged<()> {
    for (kept, at) in caller.core()?.placed.iter_mut().zip(address..) {
        let present = caller.read::<u8>(at);
        caller.write(at, kept.replace(present).unwrap_or(present));
    }
    Ok(())
}

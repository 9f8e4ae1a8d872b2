//! Gives each core of each launch its own copy of the `__BLOCK_LOCAL__` variables.
//!
//! The variables hold the copy of whoever runs, and the others are put aside. To the engine a store to one is private,
//! as is a store to any global.

use hccl_sched_core::CoreId;
use rustc_hash::FxHashMap;

use super::actor::Caller;
use crate::image::Image;

/// A rank, and a launch and core of its.
type Holder = (u32, Option<(u32, CoreId)>);

struct Variable {
    address: u64,
    first: Vec<u8>,
    aside: FxHashMap<Holder, Vec<u8>>,
}

#[derive(Default)]
pub(super) struct BlockLocals {
    variables: Vec<Variable>,
    holder: Holder,
}

fn holder(caller: Caller) -> Holder {
    let me = caller.me();
    (me.rank, me.core.map(|core| (me.launch, core)))
}

/// Takes in the variables of an image whose constructors have just run.
pub(super) fn adopt(caller: Caller, image: &Image) {
    let program = caller.program();
    for range in &image.block_locals {
        let (address, mut all) = (image.base + range.start, program.block_locals.borrow_mut());
        let first = caller.bytes(address, range.end - range.start).into();
        all.variables.push(Variable { address, first, aside: FxHashMap::default() });
        all.holder = holder(caller);
        program.has_block_locals.set(true);
    }
}

/// Puts the caller's copy in place.
#[cold]
pub(super) fn take_over(caller: Caller) {
    let (all, me) = (&mut *caller.program().block_locals.borrow_mut(), holder(caller));
    let last = std::mem::replace(&mut all.holder, me);
    for Variable { address, first, aside } in all.variables.iter_mut().filter(|_| last != me) {
        caller.bytes(*address, first.len() as u64).clone_into(aside.entry(last).or_default());
        caller.copy(*address, aside.get(&me).unwrap_or(first).as_ptr() as u64, first.len() as u64);
    }
}

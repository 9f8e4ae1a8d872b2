//! A host function's loops over arrays, judged by ranges and not element by element.
//!
//! When a line goes on where its last access ended, it gets a *sweep*: the runtime lets its further accesses in that
//! sequence pass and only counts them. They are announced as one before the host's next request. No other actor runs
//! meanwhile, so the orderings are the same. A sweep covers no uninitialised byte and no flag, so its order among the
//! host's other accesses does not matter.

use std::cell::Cell;

use hccl_sched_sim::guest::{LoadKind, Request, Site};

use super::actor::Caller;
use crate::abi::{SWEEPS, Sweep};

/// Memory that is no device's is swept to the end of its page, which holds nothing but more of the same.
const PAGE: u64 = 4096;

/// What the runtime need not know of a sweep in device memory.
#[derive(Clone, Copy)]
struct Begun {
    /// The first byte that is not announced.
    start: u64,
    site: Site,
    writes: bool,
}

#[derive(Default)]
pub(super) struct Sweeps([Cell<Option<Begun>>; SWEEPS]);

/// Hears of a host's plain access that is about to be judged, and that lies in device memory or on the heap.
pub(super) fn follow(caller: Caller, address: u64, bytes: u64, writes: bool) {
    let (program, next) = (caller.program(), address.saturating_add(bytes));
    let line = 2 * caller.return_address() + u64::from(writes);
    let slot = Sweep::slot(line, address);
    if program.sweeps.0[slot].get().is_some_and(|begun| begun.start != program.link.sweep(slot).next) {
        announce(caller);
    }
    let last = program.link.sweep(slot);
    let goes_on = (last.line, last.frame, last.next) == (line, caller.frame as u64, address);
    let (end, begun) = match goes_on && program.initialising.get() == 0 {
        false => (next, None),
        true if !program.is_device(address) => (next.checked_next_multiple_of(PAGE).unwrap_or(next), None),
        true => {
            let site = caller.site();
            (
                next + caller.ask_at(&site, Request::Reach { address, bytes, writes }),
                Some(Begun { start: next, site, writes }),
            )
        }
    };
    program.sweeps.0[slot].set(begun);
    program.link.set_sweep(slot, Sweep { line, frame: caller.frame as u64, next, end });
    caller.actor.is_sweeping.set(true);
    program.has_sweeps.set(true);
}

/// Has the engine judge what the sweeps have passed. They can go on afterwards.
#[inline(never)]
pub(super) fn announce(caller: Caller) {
    let program = caller.program();
    let is_due = |slot: usize| program.sweeps.0[slot].get().is_some_and(|it| it.start != program.link.sweep(slot).next);
    if !(0..SWEEPS).any(is_due) {
        return;
    }
    // Another host may run at any of the requests, and then takes the slots over.
    let passed: [_; SWEEPS] = std::array::from_fn(|slot| {
        let (own, next) = (&program.sweeps.0[slot], program.link.sweep(slot).next);
        own.replace(own.get().map(|begun| Begun { start: next, ..begun })).map(|begun| (begun, next - begun.start))
    });
    for (Begun { start: address, site, writes }, bytes) in passed.into_iter().flatten().filter(|(_, bytes)| *bytes > 0)
    {
        let kind = LoadKind::Plain;
        caller.ask_at(
            &site,
            if writes { Request::Store { address, bytes } } else { Request::Load { address, bytes, kind } },
        );
    }
}

/// Ends all sweeps, which have been announced.
pub(super) fn end(program: &super::Compiled) {
    for (slot, begun) in program.sweeps.0.iter().enumerate() {
        begun.set(None);
        program.link.set_sweep(slot, Sweep::default());
    }
}

//! The scalar unit's accesses to single elements: `GetValue`, `SetValue`, `operator()`, and pointers to local memory.

use std::ops::Range;

use hccl_sched_core::Rule;
use hccl_sched_sim::guest::{LoadKind, Program, Request, Site};

use super::actor::Caller;
use super::{access, calls, cores, sync};
use crate::abi::{Access, Arguments};
use crate::fault::{Judged, broken, intact, refused};
use crate::local::{
    Bank, Buffer, Element, Footprint, Inside, Instruction, Number, Overflow, Pipe, Place, Role, Rounding, Run,
    Spelling, Type,
};

#[inline]
fn touch(
    caller: Caller,
    name: &'static str,
    spelling: Spelling,
    role: Role,
    place: Place,
    bytes: u64,
) -> Judged<Range<u32>> {
    let range = caller.core()?.span(name, &place, bytes)?;
    let footprints = &[Footprint { run: Run::of(range.clone()), role, buffer: place.buffer }];
    calls::issue(caller, &Instruction { name, pipe: Pipe::S, inside: Inside::Nothing, spelling, footprints })?;
    sync::tell(caller);
    Ok(range)
}

/// An element's place, or `None` on an AIC for the Unified Buffer. The vendor's calls then do nothing, which lets
/// vector code run in a kernel that also starts AICs.
#[inline]
fn element(caller: Caller, name: &str, tensor: u64, offset: u64) -> Judged<Option<Place>> {
    let core = caller.core()?;
    match core.place(name, &caller.read(tensor), offset)? {
        place if place.bank.is_on(core.kind) => Ok(Some(place)),
        place if place.bank == Bank::Unified => Ok(None),
        place => refused!("the model has no access to {} from an AIV", place.bank),
    }
}

pub(super) fn get_value(caller: Caller, &[tensor, at, bytes, to, used, ..]: &Arguments) -> Judged<()> {
    if tensor == 0 {
        if caller.program().is_device(at) {
            access::check_device_access(caller, at, natural_alignment(bytes))?;
            let kind = if used == 0 { LoadKind::Bulk } else { LoadKind::TensorValue };
            sync::before_scalar(caller, at, bytes, false, Spelling::Element);
            caller.observe(Request::Load { address: at, bytes, kind })?;
        } else if !caller.is_on_stack(at, bytes) {
            access::load(caller, at, bytes, Access::Plain, 1)?;
        }
        caller.copy(to, at, bytes);
        return Ok(());
    }
    let Some(place) = element(caller, "GetValue", tensor, at)? else {
        (0..bytes).for_each(|byte| caller.write(to + byte, 0u8));
        return Ok(());
    };
    let range = touch(caller, "GetValue", Spelling::Element, Role::Read, place, bytes)?;
    // The previous lap's value would tell equal states apart.
    (0..bytes).for_each(|byte| caller.write(to + byte, 0u8));
    let is_usable = cores::before_load(caller, range.clone())?;
    let from = caller.core()?.memory.pointer(range.start);
    caller.copy(to, from, bytes);
    if used != 0 && !is_usable {
        uninitialised(caller, "GetValue reads an uninitialised element", range)?;
    }
    Ok(())
}

/// Reports a load, and says where its value comes from.
#[cold]
#[inline(never)]
fn uninitialised(caller: Caller, deed: &str, range: Range<u32>) -> Judged<()> {
    let line = |site: &Site| {
        let place = caller.program().locate(site).into_iter().next();
        place
            .map(|at| format!(" at {}:{}", at.file.file_name().unwrap_or_default().display(), at.line))
            .unwrap_or_default()
    };
    let core = caller.core()?;
    let story = core.origins.explain(&core.memory, core.memory.first(range.clone(), false).min(range.end - 1), line);
    drop(core);
    caller.report(
        Rule::UninitialisedRead,
        &if story.is_empty() { deed.into() } else { format!("{deed}: {}", story.join("; ")) },
    );
    Ok(())
}

pub(super) fn set_value(caller: Caller, &[tensor, at, bytes, from, ..]: &Arguments) -> Judged<()> {
    if tensor == 0 {
        if !caller.is_on_stack(at, bytes) {
            sync::before_scalar(caller, at, bytes, true, Spelling::Element);
            access::store(caller, at, bytes, natural_alignment(bytes))?;
        }
        caller.copy(at, from, bytes);
    } else if let Some(place) = element(caller, "SetValue", tensor, at)? {
        let range = touch(caller, "SetValue", Spelling::Element, Role::Write, place, bytes)?;
        caller.core()?.memory.edit(range, true).copy_from_slice(caller.bytes(from, bytes));
    }
    Ok(())
}

fn natural_alignment(bytes: u64) -> u64 {
    if matches!(bytes, 2 | 4 | 8) { bytes } else { 1 }
}

/// `operator()`. Answers the element's pointer, through which the kernel then loads or stores.
pub(super) fn lend(caller: Caller, &[tensor, at, bytes, ..]: &Arguments) -> Judged<u64> {
    if tensor == 0 && caller.me().core.is_none() {
        return Ok(at);
    }
    let (pointer, buffer) = if tensor == 0 {
        (at, Buffer::default())
    } else {
        let place =
            element(caller, "an element", tensor, at)?.unwrap_or(Place::raw(Bank::Unified, Bank::Unified.start()));
        let core = caller.core()?;
        (core.memory.pointer(core.span("an element", &place, bytes)?.start), place.buffer)
    };
    caller.core()?.state.lent.add(pointer, buffer);
    Ok(pointer)
}

/// Whether a load or store goes through the reference that `operator()` returned, or through a pointer.
#[inline]
pub(super) fn spelling(caller: Caller, pointer: u64) -> Spelling {
    let is_lent = caller.core_in_use().is_some_and(|core| core.state.lent.find(pointer).is_some());
    if is_lent { Spelling::Element } else { Spelling::Pointer }
}

/// The load or store that the kernel is about to make at an address of its local memory. `load` is `None` for a store.
pub(super) fn through_pointer(caller: Caller, at: u32, bytes: u64, load: Option<Access>) -> Judged<()> {
    let core = caller.core()?;
    let (lent, kind) = (core.state.lent.find(core.memory.pointer(at)), core.kind);
    drop(core);
    // An AIV's pointer that strays past the Unified Buffer finds no other memory there.
    let bank = Some(Bank::at(at).max(Bank::Unified)).filter(|bank| bank.is_on(kind)).unwrap_or(Bank::Unified);
    let place = Place::raw(bank, at);
    let (name, spelling) =
        if lent.is_some() { ("an element", Spelling::Element) } else { ("a pointer", Spelling::Pointer) };
    if at < bank.start() {
        return broken!(OutOfBounds, "a pointer lies {} bytes before {bank}", bank.start() - at);
    }
    let role = if load.is_some() { Role::Read } else { Role::Write };
    let range = touch(caller, name, spelling, role, Place { buffer: lent.unwrap_or(place.buffer), ..place }, bytes)?;
    if load.is_none() {
        let memory = &mut caller.core()?.memory;
        memory.edit(range.clone(), true);
        memory.lend(range);
    } else if !cores::before_load(caller, range.clone())? {
        let has_data = caller.core()?.memory.stretches(range.clone()).any(|(_, is_defined)| is_defined);
        if load == Some(Access::Bulk) && has_data {
            // A copy may take padding along, but not a product that was skipped.
            if caller.me().skip_products {
                caller.ask(Request::Unknown);
            }
            return Ok(());
        }
        uninitialised(caller, "an uninitialised value is loaded from local memory", range)?;
    }
    Ok(())
}

/// A scalar's conversion, which host code may ask for too. `mode` is a `RoundMode`.
pub(super) fn convert(caller: Caller, &[value, from, to, mode, ..]: &Arguments) -> Judged<u64> {
    let (from, to) = (intact(Type::from_raw(from))?, intact(Type::from_raw(to))?);
    let bits = Element::from_bytes(caller.bytes(value, from.bytes())).bits;
    let rounding = intact(Rounding::ALL.get(mode.saturating_sub(1) as usize))?;
    Ok(Number::decode(bits, from).cast(to, *rounding, Overflow::default()))
}

//! Serves what orders a core's pipes, and the barriers and flags between cores.

use std::cell::RefMut;

use hccl_sched_core::{Platform, Rule, Severity};
use hccl_sched_sim::guest::Request;
use hccl_sched_sim::guest::pipes::{Conflict, Excuse, Issue, Nature, Touch, Work};

use super::actor::Caller;
use super::pipe;
use crate::abi::{Arguments, EventCall, Service};
use crate::fault::{Judged, broken, intact};
use crate::local::{
    Bank, Core, Event, Inside, Instruction, Mutexes, Order, Pipe, Role, Spelling, Token, event_id, generation,
};

/// Judges an instruction against those that its core has not waited for, and adds it to them. [`tell`] must follow.
#[inline]
pub(super) fn issue(
    caller: Caller,
    instruction @ &Instruction { name, pipe, inside, spelling, footprints }: &Instruction,
) -> Judged<()> {
    let nature = match spelling {
        Spelling::Element => Nature::Element,
        Spelling::Call if name == "Duplicate" => Nature::Fill,
        _ => Nature::Plain,
    };
    // The library's own scratch lies outside the kernel's buffers.
    let touches = footprints.iter().filter(|print| print.role != Role::Reserved).map(|print| {
        (Touch { work: Work { name, pipe, nature }, run: print.run, writes: print.role != Role::Read }, print.role)
    });
    let mut core = caller.core()?;
    let (Core { pipes, origins, memory, .. }, mut conflicts) = (&mut *core, Vec::new());
    // A call of several steps writes its result after its barrier.
    let is_late = |role| inside == Inside::Barrier && role == Role::Write;
    for late in [false, true] {
        if late && inside == Inside::Barrier {
            pipes.order(pipe, pipe);
        }
        for (touch, _) in touches.clone().filter(|&(_, role)| is_late(role) == late) {
            if pipes.judge(touch).is_some() {
                conflicts.extend(pipes.conflicts(touch));
            }
        }
    }
    if touches.clone().any(|(touch, _)| pipe != Pipe::S || touch.writes) {
        let site = caller.site();
        if pipe != Pipe::S {
            origins.note(memory, instruction, &site);
        }
        if let Some(kept) = &mut *caller.program().touches.borrow_mut() {
            kept.extend(touches.clone().map(|(touch, _)| (touch, site)));
        }
        touches.for_each(|(touch, _)| pipes.record(touch, &site));
    }
    if inside == Inside::Drain {
        pipes.order(pipe, Pipe::S);
    }
    drop(core);
    if !conflicts.is_empty() {
        report(caller, conflicts);
    }
    Ok(())
}

/// Has the engine report the first conflict that no other core's answer excuses. An error comes before a warning.
#[cold]
fn report(caller: Caller, mut conflicts: Vec<(Conflict, Option<Excuse>)>) {
    conflicts.sort_by_key(|(conflict, excuse)| (conflict.is_warning(), excuse.is_some()));
    for (conflict, excuse) in &conflicts {
        let (bank, excuse) = (Bank::at(conflict.address), excuse.as_ref());
        if caller.ask(Request::PipeRace { conflict, excuse, memory: &bank.to_string(), start: bank.start() }) == 0 {
            return;
        }
    }
}

/// Lets the engine know what the scalar unit has waited for.
#[inline]
pub(super) fn tell(caller: Caller) {
    if let Some(lag) = caller.core_in_use().and_then(|mut core| core.pipes.news()) {
        caller.ask(Request::Waited(lag));
    }
}

/// Before a scalar access to device memory.
#[inline]
pub(super) fn before_scalar(caller: Caller, address: u64, bytes: u64, writes: bool, spelling: Spelling) {
    let Some(mut core) = caller.core_in_use() else { return };
    if !writes {
        core.pipes.stall();
    }
    if spelling == Spelling::Element && core.pipes.guards_elements() {
        drop(core);
        let copies = caller.ask(Request::Conflicts { address, bytes, writes });
        caller.core_in_use().iter_mut().for_each(|core| core.pipes.await_copies(copies));
        tell(caller);
    }
}

/// Every ordering within a core comes here, from events, barriers and queues alike. As in the vendor's library, one
/// that names a pipe which this kind of core lacks does nothing.
fn apply(caller: Caller, order: Order) -> Judged<()> {
    let kind = caller.core_id()?.kind;
    match order {
        Order::Set(event, _) | Order::Wait(event, _) | Order::Now(event)
            if !event.from.is_on(kind) || !event.to.is_on(kind) => {}
        Order::Set(event, token) | Order::Wait(event, token) => {
            let core = &mut *caller.core()?;
            core.state.events.apply(order, || caller.site())?;
            match order {
                Order::Set(..) => core.pipes.set(event.from, token.key(event)),
                _ => core.pipes.wait(event.to, token.key(event)),
            }
        }
        Order::Now(event) => caller.core_in_use().iter_mut().for_each(|core| core.pipes.order(event.from, event.to)),
        Order::Drain => caller.core_in_use().iter_mut().for_each(|core| core.pipes.drain()),
        Order::DataSync(true) => _ = caller.ask(Request::DataSync),
        Order::DataSync(false) => {}
    }
    Ok(())
}

pub(super) fn order(caller: Caller, order: Order) -> Judged<()> {
    order_all(caller, [order])
}

pub(super) fn order_all(caller: Caller, orders: impl IntoIterator<Item = Order>) -> Judged<()> {
    orders.into_iter().try_for_each(|order| apply(caller, order)).map(|()| tell(caller))
}

fn mutexes<'a>(caller: Caller<'a>) -> Judged<RefMut<'a, Mutexes>> {
    match caller.me().platform {
        Platform::Ascend950 => Ok(RefMut::map(caller.core()?, |core| &mut core.state.mutexes)),
        platform => broken!(UnsupportedCall, "{platform} has no Mutex"),
    }
}

pub(super) fn event(caller: Caller, &[call, which, id, ..]: &Arguments) -> Judged<u64> {
    let (event, token) = (|| Event::from_raw(which), || event_id(id).map(Token::Id));
    let kind = caller.core_id()?.kind;
    match intact(EventCall::from_raw(call))? {
        EventCall::SetEvent => order(caller, Order::Set(event()?, token()?))?,
        EventCall::WaitEvent => order(caller, Order::Wait(event()?, token()?))?,
        EventCall::PipeBarrier => order(caller, Order::barrier(Pipe::from_raw(which)))?,
        // `MemDsbT::ALL` and `DDR`.
        EventCall::DataSync => order(caller, Order::DataSync(which <= 1))?,
        EventCall::FetchEvent => return caller.core()?.state.events.first_free(event()?).map(u64::from),
        EventCall::AllocEvent => return caller.core()?.state.events.allocate(event()?).map(u64::from),
        EventCall::ReleaseEvent => caller.core()?.state.events.release(event()?, event_id(id)?),
        EventCall::Lock | EventCall::Unlock if Pipe::from_raw(which).is_some_and(|pipe| !pipe.is_on(kind)) => {}
        call @ (EventCall::Lock | EventCall::Unlock) => {
            let handover = mutexes(caller)?.turn(id, Pipe::from_raw(which), call == EventCall::Lock)?;
            handover.into_iter().try_for_each(|handover| order(caller, handover))?;
        }
        EventCall::AllocMutex => return mutexes(caller)?.allocate(),
        EventCall::ReleaseMutex => mutexes(caller)?.release(id)?,
    }
    Ok(0)
}

/// Places a signal behind one pipe's work, or behind all work for `PIPE_ALL`.
fn signal(caller: Caller, pipe: Option<Pipe>, own_flag: Option<u16>) -> Judged<Option<Issue>> {
    if pipe.is_none() {
        order(caller, Order::Drain)?;
    }
    Ok(caller.core_in_use().map(|mut core| core.pipes.signal(pipe.unwrap_or(Pipe::S), own_flag)))
}

/// The pipe that a wait for other cores holds. Only the 950 lets the scalar unit run on.
fn held(caller: Caller, pipe: Option<Pipe>) -> Judged<Pipe> {
    let kind = caller.core_id()?.kind;
    match pipe.filter(|&pipe| pipe != Pipe::S && pipe.is_on(kind) && generation(caller.me().platform) == 1) {
        Some(pipe) => caller.core().map(|_| pipe),
        None => Ok(Pipe::S),
    }
}

fn wait(caller: Caller, request: Request, holds: Pipe, flag: u16) {
    caller.ask(request);
    caller.core_in_use().iter_mut().for_each(|core| core.pipes.hold(holds, flag));
    tell(caller);
}

pub(super) fn between_cores(caller: Caller, service: Service, &[a, b, c, ..]: &Arguments) -> Judged<u64> {
    /// No flag has this id.
    const BARRIER: u16 = u16::MAX;
    let (kind, mode, id) = (caller.core_id()?.kind, a as u8, b as u16);
    match service {
        Service::SyncAll => {
            let trigger = Pipe::from_raw(b).filter(|_| generation(caller.me().platform) == 1);
            let (holds, after) = (held(caller, Pipe::from_raw(c))?, signal(caller, trigger, Some(BARRIER))?);
            wait(caller, Request::SyncAll { aiv_only: a != 0, after, holds }, holds, BARRIER);
        }
        Service::SoftSyncAll => {
            order(caller, Order::Drain)?;
            caller.ask(Request::SoftSyncAll { workspace: a, cores: b as u32 });
        }
        Service::SetFlag => {
            let pipe = Pipe::from_raw(c).filter(|&pipe| pipe != Pipe::S || mode == 4);
            if pipe.is_none() {
                let message = "CrossCoreSetFlag supports neither PIPE_ALL nor, outside mode 4, PIPE_S; the model takes \
                               this one to wait for all pipes";
                caller.ask(Request::Finding { rule: Rule::FlagMisuse, severity: Severity::Warning, message });
            }
            // In modes 0 and 1 the setter is among those who wait.
            let pipe = pipe.map(|pipe| if pipe.is_on(kind) { pipe } else { Pipe::S });
            let after = signal(caller, pipe, (mode <= 1).then_some(id))?;
            caller.ask(Request::SetFlag { mode, id, after });
        }
        _ => {
            let holds = held(caller, Pipe::from_raw(c))?;
            wait(caller, Request::WaitFlag { mode, id, holds }, holds, id);
        }
    }
    Ok(0)
}

/// When a kernel returns.
pub(super) fn end(caller: Caller) -> Judged<()> {
    pipe::settle(caller)?;
    if let Some((site, message)) = caller.core_in_use().and_then(|core| core.state.events.unpaired()) {
        caller
            .ask_at(&site, Request::Finding { rule: Rule::FlagMisuse, severity: Severity::Warning, message: &message });
    }
    if let Some((Work { name, pipe, .. }, site)) = caller.core_in_use().and_then(|core| core.pipes.unfinished()) {
        let message = &format!(
            "the kernel returns while {name} may still run on {pipe}: without a TPipe, it must end with \
             `PipeBarrier<PIPE_ALL>()`"
        );
        caller.ask_at(&site, Request::Finding { rule: Rule::PipeRace, severity: Severity::Warning, message });
    }
    Ok(())
}

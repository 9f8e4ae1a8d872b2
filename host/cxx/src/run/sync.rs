//! Serves what orders a core's pipes, and the barriers and flags between cores.

use hccl_sched_core::{Rule, Severity};
use hccl_sched_sim::guest::Request;

use super::actor::Caller;
use super::pipe;
use crate::abi::{Arguments, EventCall, Service};
use crate::fault::{Judged, intact};
use crate::local::{Event, Order, Pipe, Token, event_id};

/// Every ordering within a core comes here, from events, barriers and queues alike. As in the vendor's library, one
/// that names a pipe which this kind of core lacks does nothing.
pub(super) fn order(caller: Caller, order: Order) -> Judged<()> {
    let kind = caller.core_id()?.kind;
    match order {
        Order::Set(event, _) | Order::Wait(event, _) if event.from.is_on(kind) && event.to.is_on(kind) => {
            caller.core()?.state.events.apply(order, || caller.site())
        }
        _ => Ok(()),
    }
}

pub(super) fn event(caller: Caller, &[call, which, id, ..]: &Arguments) -> Judged<u64> {
    let (event, token) = (|| Event::from_raw(which), || event_id(id).map(Token::Id));
    match intact(EventCall::from_raw(call))? {
        EventCall::SetEvent => order(caller, Order::Set(event()?, token()?))?,
        EventCall::WaitEvent => order(caller, Order::Wait(event()?, token()?))?,
        EventCall::PipeBarrier => order(caller, Order::barrier(Pipe::from_raw(which)))?,
        // `MemDsbT::ALL` and `DDR`.
        EventCall::DataSync => order(caller, Order::DataSync(which <= 1))?,
        EventCall::FetchEvent => return caller.core()?.state.events.first_free(event()?).map(u64::from),
        EventCall::AllocEvent => return caller.core()?.state.events.allocate(event()?).map(u64::from),
        EventCall::ReleaseEvent => caller.core()?.state.events.release(event()?, event_id(id)?),
    }
    Ok(0)
}

/// A pipe of `None` is `PIPE_ALL`.
pub(super) fn between_cores(caller: Caller, service: Service, &[a, b, c, ..]: &Arguments) -> Judged<u64> {
    caller.core_id()?;
    let (_before, _after, request) = match service {
        Service::SyncAll => (Pipe::from_raw(b), Pipe::from_raw(c), Request::SyncAll { aiv_only: a != 0 }),
        Service::SoftSyncAll => (None, None, Request::SoftSyncAll { workspace: a, cores: b as u32 }),
        Service::SetFlag => (Pipe::from_raw(c), None, Request::SetFlag { mode: a as u8, id: b as u16 }),
        _ => (None, Pipe::from_raw(c), Request::WaitFlag { mode: a as u8, id: b as u16 }),
    };
    Ok(caller.ask(request))
}

/// When a kernel returns.
pub(super) fn end(caller: Caller) -> Judged<()> {
    pipe::settle(caller)?;
    if let Some((site, message)) = caller.core_in_use().and_then(|core| core.state.events.unpaired()) {
        caller
            .ask_at(&site, Request::Finding { rule: Rule::FlagMisuse, severity: Severity::Warning, message: &message });
    }
    Ok(())
}

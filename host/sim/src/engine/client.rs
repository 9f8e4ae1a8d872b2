//! A core's calls on its `Hccl` objects.

use hccl_sched_core::driver::{self, Caller, Entry};
use hccl_sched_core::ledger::{Breach, Ledger};
use hccl_sched_core::{Call, Client, CoreId, Poll, Rule, ServerConfig, ServerType, Violation, context};

use super::actor::Wait;
use super::serve::is_getter;
use super::{Execution, Served, Stop};
use crate::diagnose::{Detail, StepKind};
use crate::hccl::{Endpoint, Mark, Object, Port, SignalLog};
use crate::memory::{Role, Via};
use crate::order::ActorId;
use crate::wait::{Key, Target};

const MAX_OBJECTS: usize = 4096;
const UNKNOWN_OBJECT: &str = "an Hccl object is used that this core has not constructed";

/// A client's error whose cause may lie in what other cores have yet to do.
pub(super) struct Unexplained {
    object: usize,
    violation: Violation,
    mark: Mark,
}

fn step_kind(call: &Call) -> StepKind {
    match call {
        _ if call.op().is_some() => StepKind::Prepare,
        Call::Commit { .. } => StepKind::Commit,
        Call::Wait { .. } | Call::Iterate { sync: true, .. } => StepKind::Wait,
        Call::Finalize { .. } => StepKind::Finalize,
        _ => StepKind::Other,
    }
}

/// A core in one of its calls.
struct CoreCall<'e, 'a> {
    engine: &'e mut Execution<'a>,
    id: ActorId,
    object: usize,
    /// The object's group. An Init has one only after its attempt, and is `joining` it until then.
    group: Option<u8>,
    joining: Option<u8>,
    is_erased: bool,
}

impl Caller for CoreCall<'_, '_> {
    type Stop = Stop;

    fn book(&mut self, entry: Entry, call: &Call) -> Result<(), Stop> {
        let Self { ref mut engine, id, object, .. } = *self;
        let Some(group) = self.group.filter(|_| !is_getter(call)) else { return Ok(()) };
        engine.actors[id].objects[object].begun = entry == Entry::Begin;
        engine
            .book(id, object, group, |ledger, client, mark, ordered| entry.book(ledger, client, call, mark, ordered))?;
        // The laps of a loop around Query must not count, since their number varies.
        engine.actors[id].calls += u32::from(entry == Entry::Record && !matches!(call, Call::Query { .. }));
        Ok(())
    }

    fn attempt(&mut self, call: &Call) -> Result<Poll<i64>, Stop> {
        let polled = self.engine.attempt(self.id, self.object, call, self.joining)?;
        self.group = self.joining.or(self.group);
        let (Poll::Ready(result), Some(group), false) = (polled, self.group, is_getter(call)) else {
            return Ok(polled);
        };
        let (result, is_erased) = self.engine.complete_call(self.id, self.object, group, call, result);
        self.is_erased = is_erased;
        Ok(Poll::Ready(result))
    }
}

impl Execution<'_> {
    pub(super) fn new_client(&mut self, id: ActorId, core: CoreId, server: ServerType, config: ServerConfig) -> Served {
        let client = Client::new(self.machine.platform, server, self.machine.revision, core, config);
        self.add_object(id, Object { client, server, group: None, bare: false, begun: false })
    }

    pub(super) fn copy_client(&mut self, id: ActorId, object: usize) -> Served {
        let copy = self.actors[id].objects.get(object).cloned().ok_or_else(|| self.refuse(id, UNKNOWN_OBJECT))?;
        self.add_object(id, copy)
    }

    fn add_object(&mut self, id: ActorId, object: Object) -> Served {
        let objects = &mut self.actors[id].objects;
        if objects.len() == MAX_OBJECTS {
            return Err(self.refuse(id, format!("a core may construct {MAX_OBJECTS} Hccl objects in one launch")));
        }
        objects.push(object);
        Ok(objects.len() as u64 - 1)
    }

    pub(super) fn call(&mut self, id: ActorId, object: usize, call: &Call) -> Served {
        let Some(&Object { group, begun, .. }) = self.actors[id].objects.get(object) else {
            return Err(self.refuse(id, UNKNOWN_OBJECT));
        };
        let (platform, fewest) = (self.machine.platform, self.machine.platform.min_ranks());
        if self.machine.ranks < fewest {
            return Err(self.refuse(id, format!("a kernel that uses Hccl on {platform} needs at least {fewest} ranks")));
        }
        let (booked, mut call) = (!is_getter(call), *call);
        if booked && self.script.hold.take_if(|hold| hold.actor == id && hold.call == self.actors[id].calls).is_some() {
            return Err(Stop::Retry(Wait::Held));
        }
        let joining = self.prepare_arguments(id, object, &mut call, begun)?;
        let mut caller = CoreCall { engine: self, id, object, group, joining, is_erased: false };
        let polled = driver::call(&mut caller, &call, begun)?;
        let CoreCall { group, is_erased, .. } = caller;
        match (polled, group) {
            (_, None) => Ok(0),
            (Poll::Pending(awaiting), Some(group)) => Err(Stop::Retry(self.await_words(id, group, awaiting))),
            (Poll::Ready(_), _) if is_erased => self.look_for_spin(id),
            (Poll::Ready(result), _) => Ok(result as u64),
        }
    }

    /// Has the client make a call once, and applies what follows. `joining` is the group of an Init.
    fn attempt(&mut self, id: ActorId, object: usize, call: &Call, joining: Option<u8>) -> Result<Poll<i64>, Stop> {
        let (group, booked) = (self.actors[id].objects[object].group, !is_getter(call));
        let actor = &mut self.actors[id];
        let (mut port, mut log) = (Port::new(self.memory.arena, actor.stack()), SignalLog::default());
        port.read = actor.waiter.as_ref().filter(|waiter| waiter.has_variants()).map(|_| Vec::new());
        let polled = actor.objects[object].client.call(&mut port, &mut log, call);
        let Port { wrote, fault, read, .. } = port;
        actor.waiter.iter_mut().zip(read).for_each(|(waiter, read)| waiter.tape_reads(read));
        if let Some(address) = fault {
            self.error(Rule::KernelCrash, id, self.actors[id].site, |_| {
                Detail::new(format!(
                    "{} is given a pointer that leads to the invalid address {address:#x}",
                    call.name()
                ))
                .here(format!("called on {id}"))
            });
            return Err(Stop::Halt);
        }
        for &warning in &log.warnings {
            self.explain(Unexplained { object, violation: warning, mark: self.mark(id) });
        }
        let polled = polled.or_else(|violation| {
            let client = &self.actors[id].objects[object].client;
            // Iterate goes on after its Wait has failed, which the client does not model.
            let warning = client.harmless_without_race(violation).filter(|_| matches!(call, Call::Wait { .. }));
            let result = client.survives(&violation);
            warning.into_iter().for_each(|warning| self.violation(id, warning));
            let result = result.filter(|_| warning.is_some() || self.settings.allowed.contains(&violation.rule));
            result.map(Poll::Ready).ok_or_else(|| self.client_error(id, object, violation))
        })?;
        let Some(group) = joining.or(group) else { return Ok(polled) };
        if joining.is_some() {
            self.open_endpoint(id, group, self.actors[id].objects[object].server)?;
            self.join_group(id, object, group, matches!(call, Call::Init { tiling: 0, .. }));
        }
        if wrote {
            self.data_sync(id)?;
        }
        let is_step =
            booked && !matches!(call, Call::Query { .. }) && (matches!(polled, Poll::Ready(_)) || log.releases());
        self.order(id, group, &log, |this| {
            if is_step {
                this.record(id, step_kind(call), || call.to_string());
            }
        });
        if wrote {
            self.wake_sleepers(id.stream(), group);
        }
        Ok(polled)
    }

    fn join_group(&mut self, id: ActorId, object: usize, group: u8, bare: bool) {
        let objects = &mut self.actors[id].objects;
        let mixed = objects.iter().any(|other| other.group.is_some_and(|its| its != group) && other.bare != bare);
        (objects[object].group, objects[object].bare) = (Some(group), bare);
        if mixed {
            self.error(Rule::MixedInitApi, id, self.actors[id].site, |_| {
                Detail::new("one communicator is initialised with a tiling, and the other without")
                    .here(format!("called on {id}"))
            });
        }
    }

    /// The result of a call that has returned, and whether it is a Query of a signal that has been erased.
    fn complete_call(&mut self, id: ActorId, object: usize, group: u8, call: &Call, mut result: i64) -> (i64, bool) {
        let mut erased = false;
        if let Call::Query { handle } = *call
            && let Some(target) = self.counter(id, object, handle)
        {
            erased = result == 0 && self.polls.turns.contains_key(&target);
            result = if erased { 0 } else { self.observe(id, Key { site: self.actors[id].site, target })[0].into() };
        }
        let actor = &self.actors[id];
        let prepared = (call.op().is_some() && actor.objects[object].is_worker()).then_some(actor.site);
        self.endpoint(id.stream(), group).prepares.extend(prepared);
        (result, erased)
    }

    /// What Query reads for this handle.
    pub(super) fn counter(&self, id: ActorId, object: usize, handle: i8) -> Option<Target> {
        let Object { client, group, .. } = self.actors[id].objects.get(object)?;
        let (launch, slot) = (self.streams[id.stream()].log.id.number, client.query_slot(handle)?.0.into());
        Some(Target::Query { rank: id.rank, launch, group: (*group)?, slot })
    }

    /// Tells the ledger of a Query that only another path of the core makes.
    pub(super) fn book_query(&mut self, id: ActorId, object: usize, handle: i8) {
        let Some(group) = self.actors[id].objects[object].group else { return };
        let call = Call::Query { handle };
        let _ = self.book(id, object, group, |ledger, client, mark, ordered| {
            ledger.begin(client, &call, mark, ordered).or_else(|| ledger.record(client, &call, mark, ordered))
        });
    }

    /// Judges the pointers of a call that the client would follow blindly. For an Init, returns its group.
    fn prepare_arguments(
        &mut self,
        id: ActorId,
        object: usize,
        call: &mut Call,
        begun: bool,
    ) -> Result<Option<u8>, Stop> {
        let on_device = |address: &u64| self.memory.arena.range().contains(address);
        match call {
            Call::InitV2 { context, tiling } | Call::Init { context, tiling } if *context != 0 => {
                let Some(group) = (0..2).find(|&group| self.seat(id.stream(), group).regions.context == *context)
                else {
                    self.error(Rule::BadInit, id, self.actors[id].site, |_| {
                        Detail::new("the context is not one that GetHcclContext returns on this rank")
                            .here(format!("called on {id}"))
                    });
                    return Err(Stop::Halt);
                };
                *context = context::for_server(self.machine.platform, self.actors[id].objects[object].server, *context);
                if let Some((buffer, _)) =
                    self.memory.find(*tiling, 1).filter(|(buffer, _)| self.memory[*buffer].role == Role::Tiling)
                {
                    self.launch_of(id).tiling = Some(buffer);
                }
                return Ok(Some(group));
            }
            Call::AlltoAllV { send_counts, send_displs, recv_counts, recv_displs, .. }
                if !begun && self.actors[id].objects[object].is_worker() =>
            {
                let arrays: Vec<_> =
                    [*send_counts, *send_displs, *recv_counts, *recv_displs].into_iter().filter(on_device).collect();
                let group = self.actors[id].objects[object].group.unwrap_or_default();
                let ranks = self.communicator(id.stream(), group).members.len() as u64;
                for array in arrays {
                    if let Some(place) = self.place(id, array, 8 * ranks, false)? {
                        self.read_values(id, &place, Via::Scalar);
                        self.load_through_cache(id, &place);
                    }
                }
            }
            Call::Iterate { slices, .. } if on_device(slices) => {
                return Err(
                    self.refuse(id, "Iterate's array lies in device memory: the model takes one on the core's stack")
                );
            }
            _ => {}
        }
        Ok(None)
    }

    fn book(
        &mut self,
        id: ActorId,
        object: usize,
        group: u8,
        entry: impl FnOnce(&mut Ledger<Mark, 96>, &Client, Mark, &dyn Fn(Mark, Mark) -> bool) -> Option<Breach<Mark>>,
    ) -> Result<(), Stop> {
        let (mark, actor) = (self.mark(id), &self.actors[id]);
        let Some(endpoint) = &mut self.streams[id.stream()].endpoints[usize::from(group)] else { return Ok(()) };
        let breach = entry(&mut endpoint.ledger, &actor.objects[object].client, mark, &|earlier, _| {
            actor.clock.knows(earlier.moment)
        });
        breach.map_or(Ok(()), |breach| self.breach(breach))
    }

    fn client_error(&mut self, id: ActorId, object: usize, violation: Violation) -> Stop {
        let unexplained = Unexplained { object, violation, mark: self.mark(id) };
        if matches!(violation.rule, Rule::InvalidHandle | Rule::EmptyFinalize) {
            self.unexplained.push(unexplained);
        } else {
            self.explain(unexplained);
        }
        Stop::Halt
    }

    /// Reports a client's error or warning, or the fault of which it is a consequence.
    pub(super) fn explain(&mut self, Unexplained { object, violation, mark }: Unexplained) {
        let id = mark.moment.actor;
        let Object { client, group, .. } = &self.actors[id].objects[object];
        let Some(Endpoint { ledger, .. }) = group.and_then(|group| self.find_endpoint(id.stream(), group)) else {
            return self.violation(id, violation);
        };
        let breach = ledger
            .unsettled()
            .filter(|_| violation.is_error())
            .unwrap_or_else(|| ledger.refine(client, violation, mark));
        // The caller has decided whether the core goes on.
        let _ = self.breach(breach);
    }
}

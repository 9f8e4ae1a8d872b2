//! Opens the endpoints of a launch, and applies what their clients, servers and ledgers say.

use hccl_sched_core::ledger::Breach;
use hccl_sched_core::{Awaiting, Rule, ServerType, context};

use super::actor::Wait;
use super::{Execution, Hold, Stop};
use crate::device::Streams;
use crate::diagnose::{Detail, Dump, describe_breach};
use crate::hccl::{Endpoint, Exchange, Mark, SignalLog};
use crate::order::{ActorId, Stream, Who};

pub(super) fn opened(streams: &mut Streams, stream: Stream, group: u8) -> &mut Endpoint {
    streams[stream].endpoints[usize::from(group)]
        .as_mut()
        .expect("an endpoint is opened before its clients and server run")
}

impl Execution<'_> {
    pub(super) fn endpoint(&mut self, stream: Stream, group: u8) -> &mut Endpoint {
        opened(&mut self.streams, stream, group)
    }

    pub(super) fn find_endpoint(&self, stream: Stream, group: u8) -> Option<&Endpoint> {
        self.streams[stream].endpoints.get(usize::from(group))?.as_deref()
    }

    /// Starts a group's server when the first core turns to it. Only then is its type known, and a kernel that only
    /// uses the windows has no server to finalize.
    pub(super) fn open_endpoint(&mut self, id: ActorId, group: u8, kind: ServerType) -> Result<(), Stop> {
        if let Some(other) = self.find_endpoint(id.stream(), group).map(|endpoint| endpoint.kind) {
            if other == kind {
                return Ok(());
            }
            self.error(Rule::DoubleInit, id, self.actors[id].site, |_| {
                Detail::new(format!("one communicator is used with both the {other} and the {kind} server"))
                    .here(format!("called on {id}"))
            });
            return Err(Stop::Halt);
        }
        let (platform, launch) = (self.machine.platform, &self.streams[id.stream()]);
        let tiling = launch.tiling.map_or(self.memory.arena.range().start..self.memory.arena.range().start, |buffer| {
            self.memory[buffer].range.clone()
        });
        let context = context::for_server(platform, kind, self.seat(id.stream(), group).regions.context);
        let used_before = self.seat(id.stream(), group).has_run_ccu;
        let server = Endpoint::start_server(self.memory.arena, platform, kind, context, tiling, group);
        let server = server.map_err(|violation| self.halt(id, violation))?;
        if server.is_some() {
            self.claim_server(id, group)?;
        }
        let queues = server.as_ref().map_or(0, hccl_sched_core::Server::queues);
        self.entangled |= self.membership_in(id.stream(), group).communicator != 0;
        let launch = self.launch_of(id);
        launch.actors += u32::from(queues);
        launch.endpoints[usize::from(group)] = Some(Box::new(Endpoint::new(kind, server, used_before)));
        (0..queues).for_each(|queue| self.join_launch(Who::Server { group, queue }.on(id.stream())));
        Ok(())
    }

    /// Applies the orderings of a step. `record` is called between those that it gains and those that it gives.
    pub(super) fn order(&mut self, id: ActorId, group: u8, log: &SignalLog, record: impl FnOnce(&mut Self)) {
        let (actor, endpoint) = (&mut self.actors[id], &mut self.streams[id.stream()].endpoints[usize::from(group)]);
        let Exchange { acquired, released } =
            endpoint.as_mut().map(|it| it.exchange(&mut actor.clock, &mut actor.site, log)).unwrap_or_default();
        acquired.into_iter().for_each(|moment| self.record_acquire(id, moment));
        record(self);
        released.into_iter().for_each(|moment| self.record_release(moment, 1));
    }

    pub(super) fn await_words(&mut self, id: ActorId, group: u8, awaiting: Awaiting) -> Wait {
        opened(&mut self.streams, id.stream(), group).sleep(self.memory.arena, id, awaiting);
        Wait::Word(group, awaiting)
    }

    /// Wakes those whose words have changed.
    pub(super) fn wake_sleepers(&mut self, stream: Stream, group: u8) {
        let woken = opened(&mut self.streams, stream, group).take_woken(self.memory.arena);
        woken.into_iter().for_each(|id| self.wake(id));
    }

    pub(super) fn mark(&self, id: ActorId) -> Mark {
        let actor = &self.actors[id];
        Mark { moment: actor.clock.now, site: actor.site, call: actor.calls }
    }

    /// Reports what the ledger has found. An error stops the caller, unless it is one that should be seen to hang.
    pub(super) fn breach(&mut self, breach: Breach<Mark>) -> Result<(), Stop> {
        let Breach { violation, here, other, .. } = breach;
        let (actor, early) = (here.moment.actor, violation.rule == Rule::EarlyFinalize);
        let describe = |_: &Self| describe_breach(&breach);
        self.report(violation.rule, violation.severity, actor, here.site, describe);
        if let Some(follower) = other.filter(|_| early) {
            self.report(violation.rule, violation.severity, follower.moment.actor, here.site, describe);
            let hold = Hold { actor: follower.moment.actor, call: follower.call };
            self.witness = self.witness.or(violation.is_error().then_some(hold));
        }
        if violation.is_error() && !early { Err(Stop::Halt) } else { Ok(()) }
    }

    /// Judges the communicators of a launch whose cores have all returned.
    pub(super) fn close_ledgers(&mut self, stream: Stream) {
        for group in 0..2 {
            if let Some(breach) = self.find_endpoint(stream, group).and_then(|endpoint| endpoint.ledger.close()) {
                // No core is left to stop.
                let _ = self.breach(breach);
            }
        }
    }

    pub(super) fn dumps(&self) -> Vec<Dump> {
        let dump = |(rank, group): (u16, u8)| {
            let opened = Stream::both(rank).into_iter().filter(|&stream| self.find_endpoint(stream, group).is_some());
            let stream = opened.max_by_key(|&stream| self.streams[stream].log.id.number)?;
            let (endpoint, regions) = (self.find_endpoint(stream, group)?, self.seat(stream, group).regions);
            Some(Dump {
                rank: rank.into(),
                group,
                server: endpoint.kind,
                bytes: endpoint.dump(self.memory.arena, regions),
            })
        };
        (0..self.machine.ranks as u16).flat_map(|rank| [(rank, 0), (rank, 1)]).filter_map(dump).collect()
    }
}
